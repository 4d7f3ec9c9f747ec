import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrfstudio import SettingError
from mrfstudio.fields.graph import directed, examples, joint
from mrfstudio.fields.graph.field import Clique, GraphField, Variable
from tests.graph_models import enumerated, random_field

positive_fields = st.builds(random_field, st.integers(0, 10**6), st.integers(1, 5))


def test_neighbours_and_cliques():
    field = examples.triple_clique()
    assert field.neighbours("C") == (0, 1, 3)
    assert field.maximal_cliques() == [(0, 1, 2), (2, 3), (3, 4)]


@given(positive_fields)
def test_a_full_conditional_needs_only_the_blanket(field):
    last = [size - 1 for size in field.sizes]
    row = field.joint()[(slice(None), *last[1:])]
    assert field.full_conditional(0, {v: last[v] for v in field.neighbours(0)}) == pytest.approx(
        row / row.sum()
    )


def test_values_are_observed_by_name_or_place():
    field = examples.wet_grass()
    assert field.observe({"wet": "YES", 0: 0}).evidence == {3: 1, 0: 0}
    with pytest.raises(SettingError, match="Its states are no, yes"):
        field.observe({"Wet": "damp"})


def test_a_number_that_names_no_state_is_not_taken_for_a_place():
    with pytest.raises(SettingError, match="no state '0'"):
        Variable("die", ("1", "2", "3")).state("0")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Clique((0, 0), np.eye(2)), "twice"),
        (lambda: Clique((0,), [0, np.nan]), "lies between"),
        (lambda: Clique.from_weights((0,), [1, -1]), "never negative"),
        (lambda: GraphField([Variable("A")], [Clique((0,), [1, 2, 3])]), "shape"),
        (lambda: GraphField([Variable("A")], [Clique((1,), [1, 2])]), "1 variables"),
        (lambda: GraphField([Variable("A"), Variable("A")]), "called A"),
        (lambda: examples.ising_grid(8, 8).joint(), "too large"),
        (lambda: examples.ising_grid().full_conditional("A", {"B": 0}), "needs values for {D}"),
    ],
)
def test_refusals(make, cause):
    with pytest.raises(SettingError, match=cause):
        make()


def test_moralising_marries_parents_and_keeps_the_joint():
    model = examples.wet_grass()
    assert directed.parents(model, "Wet") == (1, 2)
    assert directed.marriages(model) == [(1, 2)]
    assert directed.moralise(model).maximal_cliques() == [(0, 1, 2), (1, 2, 3)]
    assert directed.moralise(model).joint()[1, 0, 1, 1] == pytest.approx(0.5 * 0.9 * 0.8 * 0.9)


def test_direct_samples_follow_the_model_and_its_evidence():
    model = examples.wet_grass().observe({"Wet": "yes"})
    draws = directed.sample_directly(model, 40_000)
    marginals, log_z, _ = enumerated(model)
    assert len(draws) / 40_000 == pytest.approx(np.exp(log_z), abs=0.01)
    assert draws.mean(0) == pytest.approx([marginal[1] for marginal in marginals], abs=0.012)


def test_a_cycle_is_named():
    tables = [directed.conditional_table(scope, np.eye(2)) for scope in ((0, 1), (1, 0))]
    with pytest.raises(SettingError, match=r"cycle: . → . → ."):
        directed.bayesian_network([Variable("A"), Variable("B")], tables)


@given(positive_fields)
def test_a_positive_joint_gives_back_its_graph_functions_and_itself(field):
    table = field.joint()
    edges = sorted((a, b) for a, b in field.graph().edges if min(field.sizes[a], field.sizes[b]) > 1)
    assert joint.is_positive(table)
    assert joint.markov_graph(table) == edges
    recovered = joint.hammersley_clifford(table)
    assert sorted(recovered.graph().edges) == edges
    assert recovered.joint() == pytest.approx(table)
    assert joint.joint_from_conditionals(joint.full_conditionals(table)) == pytest.approx(table)
    assert joint.twin(table) is None


def test_the_twins_differ_but_share_their_conditionals():
    first, second = examples.twin_joints()
    assert abs(first - second).max() > 0.1
    assert not joint.is_positive(first)
    np.testing.assert_allclose(joint.full_conditionals(first), joint.full_conditionals(second))
    assert joint.twin(first) == pytest.approx(second)
    assert joint.twin(second) == pytest.approx(first)
    with pytest.raises(SettingError, match="positive"):
        joint.hammersley_clifford(first)
    with pytest.raises(SettingError, match="positive"):
        joint.joint_from_conditionals(joint.full_conditionals(first))


def test_a_zero_alone_makes_no_twin():
    assert joint.twin([[1, 2], [3, 0]]) is None


def test_conditionals_of_different_joints_are_refused():
    one, other = joint.full_conditionals([[4, 1], [1, 4]]), joint.full_conditionals([[1, 4], [4, 1]])
    with pytest.raises(SettingError, match="contradict"):
        joint.joint_from_conditionals([one[0], other[1]])
