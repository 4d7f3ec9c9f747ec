import itertools
import warnings

import numpy as np
import pytest
from hypothesis import given, settings

from mrfstudio import SettingError
from mrfstudio.fields.graph.examples import ising_grid, twin_field, wet_grass
from mrfstudio.fields.graph.field import Clique, GraphField, Variable
from mrfstudio.files.graph import read_graph
from mrfstudio.restore.infer import StoppedError, infer
from tests.graph_models import enumerated, fields, flat, share_within, spin_glass

UAI = ("CSP_12", "Grids_12", "ObjectDetection_74", "Promedus_24", "Segmentation_11")


def published(data, name):
    field = read_graph(data / "graphs" / f"{name}.uai", data / "graphs" / f"{name}.uai.evid")
    numbers = np.array((data / "graphs" / f"{name}.uai.MAR").read_text().split()[2:], float)
    marginals = [part[1:] for part in np.split(numbers, np.cumsum(np.add(field.sizes, 1))[:-1])]
    return field, marginals, float((data / "graphs" / f"{name}.uai.PR").read_text().split()[1])


def test_a_small_model_is_answered_exactly():
    answer = infer(wet_grass(), {"Wet": "yes"})
    assert answer.method == "exact"
    assert answer.marginal("Rain")["yes"] == pytest.approx(0.4581 / 0.65)
    assert answer.log10_z == pytest.approx(np.log10(0.65))


def test_a_tangled_model_is_sampled():
    count, coupling = 40, 0.02
    cliques = [Clique(pair, coupling * np.eye(2)) for pair in itertools.combinations(range(count), 2)]
    cliques += [Clique((v,), [0, 0.3]) for v in range(count)]
    answer = infer(GraphField([Variable(f"x{v}") for v in range(count)], cliques), effort=0.2)
    # The energy depends only on how many variables are 1.
    ones = np.arange(count + 1)
    ways = np.cumprod([1, *((count - ones[:-1]) / ones[1:])])
    weights = ways * np.exp(0.3 * ones + coupling * (count * (count - 1) / 2 - ones * (count - ones)))
    p = weights @ ones / weights.sum() / count
    assert (answer.method, answer.converged, answer.log_z_reliable) == ("gibbs", True, True)
    assert share_within(answer, [[1 - p, p]] * count, 0) == 1
    assert abs(answer.log_z - np.log(weights.sum())) < 4 * answer.log_z_error < 0.3


@settings(max_examples=25)
@given(fields)
def test_sampling_is_right_or_says_that_it_is_not(field):
    answer = infer(field, method="sample", scan="systematic", effort=0.02)
    assert not answer.converged or share_within(answer, enumerated(field)[0], 0.005) == 1


def test_trapped_chains_are_tempered_or_reported():
    field = twin_field(1)
    plain = infer(field, method="gibbs", scan="systematic", effort=0.01)
    assert not plain.converged
    assert "disagree" in plain.verdict
    answer = infer(field, method="sample", scan="systematic", effort=0.2)
    assert (answer.method, answer.converged) == ("tempering", True)
    assert answer.marginals[0] == pytest.approx([0.45, 0.45, 0.05, 0.05], abs=0.02)
    assert abs(answer.log_z) < 4 * answer.log_z_error


def test_slow_variables_are_drawn_together():
    field = spin_glass(7, 10.0)
    answer = infer(field, method="gibbs", effort=0.3)
    assert answer.converged
    assert share_within(answer, infer(field).marginals, 0.005) == 1


def test_a_narrow_mode_is_not_passed_over_in_silence():
    """The hub is 1 in a twentieth of the mass, but only while all 39 leaves are 0."""
    cliques = [Clique.from_weights((0, leaf), [[0.5, 0.5], [0.999, 0.001]]) for leaf in range(1, 40)]
    field = GraphField([Variable(f"x{v}") for v in range(40)], [*cliques, Clique((0,), [0, -3])])
    assert not infer(field, method="gibbs", scan="systematic", effort=0.02).converged


def test_log_z_is_doubted_when_annealing_misses_what_gibbs_found():
    h = np.zeros((2,) * 16)
    h[(0, 1) * 8] = 11
    answer = infer(
        GraphField([Variable(f"x{v}") for v in range(16)], [Clique(range(16), h)]),
        method="gibbs",
        effort=0.05,
    )
    assert not answer.log_z_reliable or abs(answer.log_z - np.log(np.exp(h).sum())) < 4 * answer.log_z_error


def test_a_seed_fixes_the_answer():
    first, again, other = (infer(ising_grid(), method="sample", seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(flat(first.marginals), flat(again.marginals))
    assert first.log_z == again.log_z != other.log_z


@pytest.mark.parametrize("method", ["exact", "sample"])
def test_a_contradiction_is_refused(method):
    cliques = [Clique.from_weights(pair, 1 - np.eye(2)) for pair in ((0, 1), (1, 2), (0, 2))]
    with pytest.raises(SettingError, match="probability"):
        infer(GraphField([Variable(name) for name in "ABC"], cliques), method=method, effort=0.01)


@pytest.mark.parametrize("method", ["exact", "sample", "tempering"])
def test_everything_may_be_observed(method):
    answer = infer(wet_grass(), {0: 1, 1: 0, 2: 1, 3: 1}, method=method, effort=0.01)
    assert flat(answer.marginals).tolist() == [0, 1, 1, 0, 0, 1, 0, 1]
    assert answer.log_z == pytest.approx(np.log(0.5 * 0.9 * 0.8 * 0.9))


def test_progress_can_stop_it():
    with pytest.raises(StoppedError):
        infer(ising_grid(), method="sample", progress=lambda stage, share: True)


@pytest.mark.parametrize("name", UAI)
def test_published_answers(data, name):
    field, marginals, log10_z = published(data, name)
    exact = infer(field)
    assert exact.method == "exact"
    assert flat(exact.marginals) == pytest.approx(flat(marginals), abs=1e-6)
    assert exact.log10_z == pytest.approx(log10_z, rel=2e-6, abs=5e-5)
    sampled = infer(field, method="sample")
    assert sampled.converged
    assert flat(sampled.marginals) == pytest.approx(flat(marginals), abs=0.02)
    assert share_within(sampled, marginals, 0.005) >= 0.99


@pytest.mark.parametrize(
    ("name", "evidence"),
    [("asia", {"xray": "yes"}), ("cancer", {"Dyspnoea": "True"}), ("alarm", {"BP": "LOW", "CVP": "HIGH"})],
)
def test_bayesian_networks_match_pgmpy(data, name, evidence):
    path = data / "graphs" / f"{name}.bif"
    answer = infer(path, evidence)
    with warnings.catch_warnings(action="ignore"):  # pgmpy warns of its own deprecations.
        from pgmpy.inference import VariableElimination
        from pgmpy.readwrite import BIFReader

        peer = VariableElimination(BIFReader(str(path)).get_model())
        for variable in set(answer.field.names) - set(evidence):
            theirs = peer.query([variable], evidence, show_progress=False)
            expected = dict(zip(theirs.state_names[variable], theirs.values, strict=True))
            assert answer.marginal(variable) == pytest.approx(expected, abs=1e-6)
    sampled = infer(path, evidence, method="sample")
    assert sampled.converged
    assert share_within(sampled, answer.marginals, 0.005) >= 0.99
