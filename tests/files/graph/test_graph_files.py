import gzip
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrfstudio import FileError
from mrfstudio.fields.graph.examples import triple_clique, wet_grass
from mrfstudio.files.graph import read_evidence, read_graph, write_uai
from tests.damage import corrupted, damaged, unless_refused
from tests.graph_models import fields

UAI = "MARKOV\n2\n2 3\n2\n1 0\n2 0 1\n\n2\n1 3\n\n6\n1 2 3\n4 5 0\n"
UAI_JOINT = np.array([[1, 2, 3], [12, 15, 0]]) / 33
BIF = """network garden {
}
variable rain {
  type discrete [ 2 ] { yes, no };
}
variable grass {
  type discrete [ 3 ] { dry, damp, wet };
}
probability ( rain ) {
  table 0.2, 0.8;
}
probability ( grass | rain ) {
  (yes) 0.1, 0.3, 0.6;
  (no) 0.7, 0.2, 0.1;
}
"""
BIF_JOINT = np.array([[0.02, 0.06, 0.12], [0.56, 0.16, 0.08]])
ROWS = "(yes) 0.1, 0.3, 0.6;\n  (no) 0.7, 0.2, 0.1;"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")

    def save(text, name="model.txt"):
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return folder / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        UAI,
        "\ufeff" + UAI.replace("\n", "\r\n"),
        UAI.replace("\n", "\r"),
        UAI.replace("\n", "\t").lower(),
        "# made {by} hand\n" + UAI.replace("1 3\n", "1. +3E0 // the prior\n").replace(" ", "\xa0"),
        UAI.replace("1 3\n", "1e-400 3e-400\n"),
        UAI.replace("1 3\n", "1e999 3e999\n").replace("5 0", "5 -0.0"),
        UAI.replace("MARKOV", "BAYES"),
    ],
)
def test_uai_as_people_save_it(saved, text):
    assert read_graph(saved(text)).joint() == pytest.approx(UAI_JOINT)


@pytest.mark.parametrize(
    "text",
    [
        BIF,
        "\ufeff" + BIF.replace("\n", "\r\n"),
        BIF.replace("\n", "").replace(", ", ",").replace("( ", "(").replace("[ 2 ]", "[2]"),
        BIF.replace(",", ""),
        BIF.replace(ROWS, "(no) 0.7, 0.2, 0.1; (yes) 0.1, 0.3, 0.6"),
        BIF.replace(ROWS, "table 0.1 0.7 0.3 0.2 0.6 0.1;"),
        BIF.replace(ROWS, "default 0.7, 0.2, 0.1; (yes) 0.1, 0.3, 0.6;"),
        "// a {comment}\n/* and\nanother */"
        + BIF.replace("  type", '  property "at (1; 2)"; // here\n  type'),
        re.sub(r"(rain|grass|yes|no)\b", r'"\1"', BIF).replace("|", ""),
        BIF.replace("yes", "a lot").replace("no", "<5/day").replace("rain", "Régen"),
        BIF.upper(),
        BIF[BIF.index("probability") :] + BIF[: BIF.index("probability")],
    ],
)
def test_bif_as_people_save_it(saved, text):
    field = read_graph(saved(text))
    assert field.directed
    assert field.joint() == pytest.approx(BIF_JOINT)


def test_compressed_files(saved):
    assert read_graph(saved(gzip.compress(BIF.encode()), "a.bif.gz")).joint() == pytest.approx(BIF_JOINT)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: The file ends before the word MARKOV"),
        (UAI.replace("MARKOV", "MARKOW"), "line 1: .* starts with MARKOV"),
        (UAI.replace("2 0 1", "2 1 2"), "line 6: Expected a variable of table 1"),
        (UAI.replace("2 0 1", "2 1 1"), "line 6: Table 1 names a variable twice"),
        (UAI.replace("\n6\n", "\n5\n"), "line 11: Table 1 should have 6 entries"),
        (UAI.replace("4 5", "4 -5"), "line 13: .* -5 is negative"),
        (UAI.replace("4 5", "4 0,5"), "line 13: .* with a point"),
        (UAI.replace("4 5", "4 nan"), "line 13: .* not a number"),
        (UAI[:-3], "line 13: The file ends after 5 of the 6"),
        (UAI + "7\n", "line 14: '7' comes after the last table"),
        (UAI.encode("utf-16"), "line 1: .* UTF-8"),
        ("MARKOV\n999999999999\n", "line 2: Expected the number of variables"),
        ("MARKOV 3\n9000 9000 9000 1\n3 0 1 2\n", "line 3: Table 0 is too large to hold"),
        (BIF.replace("[ 3 ]", "[ 4 ]"), "line 7: grass is said to have 4 states"),
        (BIF.replace("| rain", "| snow"), "line 12: No variable is called 'snow'"),
        (BIF.replace("(no)", "(maybe)"), "line 14: .* rain has no state 'maybe'"),
        (BIF.replace("(no)", "(1)"), "line 14: .* rain has no state '1'"),
        (BIF.replace("(no)", "(yes)"), "line 14: .* given twice"),
        (BIF.replace("0.7", "0.4"), "line 14: .* add up to 0.7"),
        (BIF.replace("0.2, 0.8", "0,2, 0,8"), "line 10: .* Expected 2 probabilities"),
        (BIF.replace("0.6;", "0.6"), "line 14: A ';' is missing"),
        (BIF.replace("  (no) 0.7, 0.2, 0.1;\n", ""), r"line 12: .* no row for \(no\)"),
        (BIF[: BIF.index("probability ( grass")], "line 6: grass has no table"),
        (BIF.replace("( rain )", "( rain | grass )").replace("table", "default"), "line 9: .* cycle"),
        (BIF.replace("rain", "Régen").encode("cp1252"), "line 3: .* UTF-8"),
    ],
)
def test_a_malformed_file_gets_its_line_and_cause(saved, text, message):
    with pytest.raises(FileError, match=message):
        read_graph(saved(text))


def test_a_huge_bif_table_is_refused_before_it_is_made(saved):
    names = [f"v{number}" for number in range(40)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}\n" for name in names)
    with pytest.raises(FileError, match=r"line 41: .* too large to hold"):
        read_graph(saved(text + f"probability (v0 | {', '.join(names[1:])}) {{ default 0.5, 0.5; }}"))


@pytest.mark.parametrize(
    "text",
    ["2 0 1 1 2", "1\n2 0 1 1 2\n", "2\r\n1 2\r\n0 1\r\n", "rain = no # today\n\ngrass=wet", "0=1, 1=2"],
)
def test_evidence_in_each_form(saved, text):
    assert read_evidence(saved(text, "seen"), read_graph(saved(BIF))) == {0: 1, 1: 2}


@pytest.mark.parametrize("text", ["", "0", "1\n0\n"])
def test_no_evidence(saved, text):
    assert read_evidence(saved(text, "seen"), read_graph(saved(BIF))) == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2\n0 1\n", "line 1: The file announces 2"),
        ("1\n0 2\n", "line 2: Expected the state of variable 0"),
        ("2\n0 1\n0 0", "line 3: rain is observed twice"),
        ("rain=no\nsnow=yes", "line 2: There is no variable 'snow'"),
    ],
)
def test_bad_evidence(saved, text, message):
    with pytest.raises(FileError, match=message):
        read_evidence(saved(text, "seen"), read_graph(saved(BIF)))


@given(fields)
def test_uai_is_read_as_it_was_written(saved, field):
    path = saved("", "out.uai")
    again = read_graph(*write_uai(field, path, overwrite=True))
    assert (again.sizes, again.evidence) == (field.sizes, field.evidence)
    for read, written in zip(again.cliques, field.cliques, strict=True):
        assert read.scope == written.scope
        np.testing.assert_allclose(read.h, written.h, atol=1e-12)


def test_writing_keeps_directions_and_spares_other_files(tmp_path):
    write_uai(wet_grass(), tmp_path / "a.uai")
    assert read_graph(tmp_path / "a.uai").directed
    (tmp_path / "b.uai.evid").write_text("mine")
    for name in ("a.uai", "b.uai"):
        with pytest.raises(FileError, match="already exists"):
            write_uai(triple_clique(), tmp_path / name)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.uai", "b.uai.evid"]


@settings(max_examples=max(400, settings.default.max_examples))
@given(damaged(UAI) | damaged(BIF) | st.binary(), damaged("2 0 1 1 2") | damaged("0=1\n1=2") | st.just(""))
def test_any_file_gives_a_model_or_one_line_that_names_a_line(saved, text, evidence):
    try:
        field = read_graph(saved(text), saved(evidence, "seen"))
    except FileError as error:
        message = str(error)
    else:
        assert all(state < field.sizes[variable] for variable, state in field.evidence.items())
        assert not field.directed or sum(np.exp(-field.energy(x)) for x in np.ndindex(field.sizes)) > 0.999
        return
    assert re.fullmatch(r".*, line \d+: [^\n]+", message)


@st.composite
def networks(draw):
    """For each variable: its parents, in any order, and its table, in which it comes last."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    sizes = draw(st.lists(st.integers(1, 4), min_size=1, max_size=5))
    parents = [random.permutation(child)[: random.integers(4)].tolist() for child in range(len(sizes))]
    return [
        (own, random.dirichlet(np.ones(size), [sizes[parent] for parent in own]))
        for own, size in zip(parents, sizes, strict=True)
    ]


def as_uai(network, _random):
    scopes = [f"{len(own) + 1} {spaced([*own, child])}" for child, (own, _) in enumerate(network)]
    tables = [f"{table.size} {spaced(table.flat)}" for _, table in network]
    sizes = spaced(table.shape[-1] for _, table in network)
    return "\n".join(["BAYES", str(len(network)), sizes, str(len(network)), *scopes, *tables])


def as_bif(network, random):
    """Blocks and rows come in any order, and a table in any of its three forms."""
    variables, blocks = [], []
    for child, (own, table) in enumerate(network):
        states = spaced((f"s{state}" for state in range(table.shape[-1])), ", ")
        variables.append(f"variable v{child} {{ type discrete [ {table.shape[-1]} ] {{ {states} }}; }}")
        keys = random.sample(list(np.ndindex(table.shape[:-1])), table[..., 0].size)
        rows = [f"({spaced((f's{at}' for at in key), ', ')}) {spaced(table[key], ', ')};" for key in keys]
        default = [f"default {spaced(table[keys[0]])};", *rows[1:]]
        whole = [f"table {spaced(np.moveaxis(table, -1, 0).flat)};"]
        given = " | " * bool(own) + spaced((f"v{parent}" for parent in own), ", ")
        body = spaced(random.choice([rows, default, whole]) if own else whole, "\n")
        blocks.append(f"probability ( v{child}{given} ) {{ {body} }}")
    return "\n".join([*variables, *random.sample(blocks, len(blocks))])


def spaced(values, gap=" "):
    return gap.join(map(str, values))


@given(networks(), st.sampled_from([as_uai, as_bif]), st.randoms(use_true_random=True))
def test_any_network_is_read_as_the_product_of_its_tables(saved, network, written, random):
    field = read_graph(saved(written(network, random)))
    assert field.directed
    for _ in range(10):
        x = [random.randrange(table.shape[-1]) for _, table in network]
        chances = [
            table[(*(x[parent] for parent in own), x[child])] for child, (own, table) in enumerate(network)
        ]
        assert field.energy(x) == pytest.approx(-np.log(chances).sum(), abs=1e-9)


@given(st.sampled_from([UAI, BIF]), st.data())
def test_a_file_that_is_cut_short_is_never_another_model(saved, text, data):
    assert unless_refused(read_graph, saved(text[: data.draw(st.integers(0, len(text.strip()) - 1))])) is None


@given(corrupted(gzip.compress(UAI.encode(), mtime=0)))
def test_a_damaged_archive_is_refused_or_gives_the_same_model(saved, content):
    if field := unless_refused(read_graph, saved(content, "model.uai.gz")):
        weights = np.array([np.exp(-field.energy(x)) for x in np.ndindex(field.sizes)])
        np.testing.assert_allclose(weights / weights.sum(), UAI_JOINT.ravel())
