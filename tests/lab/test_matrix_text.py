import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrfstudio import SettingError
from mrfstudio.lab.matrix_text import MAX_STATES, read_matrix, read_numbers

P = np.array([[0.75, 0.25], [0.5, 0.5]])
BARE = [
    "0.75\t0.25\r\n0.5\t0.5\r\n",
    "\ufeff0.75,0.25\n\n0.5,0.5\n,\n",
    "0,75;0,25\n0,5;0,5",
    "0,75 0,25\n0,5 0,5",
    "0,75, 0,25\n0,5, 0,5",
    '"0,75","0,25"\n"0,5","0,5"',
    "3/4  1/4\n1 / 2  ½",
    "75 %\t25 %\n50%\t50%",
    "75 25\n50 50",
    "7.5E-01,2.5e-1\n.5,.5",
    "P = [0.75 0.25; 0.5 0.5];",
    "[0.75, 0.25; 0.5, 0.5]",
    "[0.75 0.25;\n 0.5 0.5]",
    "P = np.array([[0.75, 0.25],\n              [0.5 , 0.5 ]])",
    "[[0.75 0.25]\n [0.5  0.5 ]]",
    "[\n  [0.75, 0.25],\n  [0.5, 0.5],\n]",
    "{{3/4,1/4},{1/2,1/2}}",
    "\\begin{pmatrix} \\frac{3}{4} & 0.25 \\\\ 0.5 & 0.5 \\end{pmatrix}",
    "     [,1] [,2]\n[1,] 0.75 0.25\n[2,] 0.50 0.50",
    "from\\to\t1\t2\n1\t0.75\t0.25\n2\t0.5\t0.5",
    "Table 1\n\n0.75 0.25\n0.5 0.5\n# from the notes",
    "Transition matrix\n0.75 0.25\n0.5 0.5",
    "\t0.75\t0.25\t\n\t0.5\t0.5\t",
    "sep=;\n0,75;0,25;\n0,5;0,5;",
]
NAMED = [
    "Light rain,Sun,From\n0.25,0.75,Sun\n0.5,0.5,Light rain",
    "From,Sun,Light rain,Remarks\nSun,0.75,0.25,checked\nLight rain,0.5,0.5,a guess",
    'Sun\t0.75\t0.25\n"Light\nrain"\t0.5\t0.5',
    "\tSun\tLight rain\nSun\t0.75\t0.25\nLight rain\t0.5\t0.5",
    "Weather in 2020,,\n\nSun,Light rain\n0.75,0.25\n0.5,0.5",
    "Sun: 0.75 0.25\nLight rain: 0.5 0.5",
    "From;Sun;Light rain;Sum\nSun;0,75;0,25;1\nLight rain;0,5;0,5;1\nTotal;1,25;0,75;2",
    "| | Sun | Light rain |\n|---|--:|--:|\n| Sun | 0.75 | 0.25 |\n| Light rain | 0.5 | 0.5 |",
    ",Light rain,Sun\nSun,0.25,0.75\nLight rain,0.5,0.5",
    ",light rain,SUN\nSun,0.25,0.75\nLight rain,0.5,0.5",
]


@pytest.mark.parametrize("text", BARE + NAMED)
def test_the_ways_people_write_a_matrix(text):
    matrix, names = read_matrix(text)
    np.testing.assert_allclose(matrix, P)
    assert names == (("Sun", "Light rain") if text in NAMED else ("1", "2"))


@pytest.mark.parametrize(
    ("text", "reading", "expected"),
    [
        ("0 1\n1 0", "rows", [[0, 1], [1, 0]]),
        ("0,1\n1,0", "rows", [[0, 1], [1, 0]]),
        ("0 0 1\n0 .5 .5\n1 0 0", "rows", [[0, 0, 1], [0, 0.5, 0.5], [1, 0, 0]]),
        (",0,1\n0,0.75,0.25\n1,0.5,0.5", "rows", P),
        ("\t1\t\n\t\t1\n\t0.5\t0.5", "rows", [[0, 1, 0], [0, 0, 1], [0, 0.5, 0.5]]),
        ("0.33 0.33 0.33\n0.667 0.333 -\n0 0 1", "rows", [[1 / 3] * 3, [0.667, 0.333, 0], [0, 0, 1]]),
        ("0.75 0.5\n0.25 0.5", "columns", P),
        ("30 10\n7 7", "counts", P),
        ("1 2\n3 1", "counts", [[1 / 3, 2 / 3], [0.75, 0.25]]),
    ],
)
def test_tables_that_could_be_mistaken(text, reading, expected):
    np.testing.assert_allclose(read_matrix(text, reading)[0], expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows of numbers"),
        ("0.7 0.2\n0.5 0.5", "row of state 1 sums to 0.9"),
        ("A\t0,75\t0,25\nB\t0,6\t0,5", "row of state B sums to 1.1"),
        ("0.75 0.5\n0.25 0.5", "columns sum to 1"),
        ("0.75,0.25\n\n0.5,O.5", "Line 3: “O.5” is not a number"),
        ("0.75\t0.25\n#DIV/0!\t0.5", "Line 2: “#DIV/0!” is not a number"),
        ("1.5 −0.5\n0.5 0.5", "Line 1: -0.5 cannot be"),
        ("1/0 0\n0.5 0.5", "1/0 cannot be"),
        ("0.5 0.25 0.25\n0.5 0.5 0", "2 rows of 3"),
        ("1 0 0\n0.5 0.5\n0 0 1", "Line 2 has 2 entries"),
        ("1 0\n" * (MAX_STATES + 1), f"at most {MAX_STATES} states"),
        ("1 " * 300_000, "at most 500,000 characters"),
    ],
    ids=range(12),
)
def test_a_refusal_names_the_cause(text, cause):
    with pytest.raises(SettingError, match=cause):
        read_matrix(text)


def test_a_count_with_a_comma_is_not_guessed_at():
    with pytest.raises(SettingError, match="1,200"):
        read_matrix("1,200\t400\n7\t7", "counts")


@pytest.mark.parametrize(
    "text", ["1/2, 1/4, 1/4", "0,5; 0,25; 0,25", "[.5 .25 .25]", "0,5 0,25 0,25", "0.5,0.25,0.25"]
)
def test_one_row(text):
    assert read_numbers(text) == (0.5, 0.25, 0.25)


@given(
    st.integers(2, 6),
    st.integers(0, 999),
    st.sampled_from([("\t", "."), ("\t", ","), (",", "."), (";", ","), ("  ", "."), (" ", ","), (", ", ".")]),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["\n", "\r\n", "\n\n", "\r"]),
)
def test_any_table_reads_back(size, seed, marks, header, labels, end):
    matrix = np.random.default_rng(seed).multinomial(8, np.ones(size) / size, size) / 8
    names = [f"s{place}" for place in range(size)]
    rows = [[names[i]] * labels + [f"{p:g}".replace(".", marks[1]) for p in matrix[i]] for i in range(size)]
    found, called = read_matrix(end.join(map(marks[0].join, [[""] * labels + names] * header + rows)))
    np.testing.assert_allclose(found, matrix)
    assert (list(called) == names) == (header or labels)


@given(
    st.text('01.5,;\t\n /%[]a"|-', max_size=24) | st.text(max_size=20), st.sampled_from(["rows", "counts"])
)
def test_any_text_is_a_chain_or_refused(text, reading):
    try:
        matrix, names = read_matrix(text, reading)
    except SettingError:
        return
    assert matrix.shape == (len(names), len(names))
    np.testing.assert_allclose(matrix.sum(1), 1)
