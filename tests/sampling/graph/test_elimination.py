import itertools

import numpy as np
import pytest
from hypothesis import given

from mrfstudio import SettingError
from mrfstudio.fields.graph.examples import ising_grid, twin_field
from mrfstudio.fields.graph.field import Clique, GraphField, Variable
from mrfstudio.sampling.graph.elimination import exact_marginals, most_probable
from mrfstudio.sampling.graph.ordering import elimination_order
from tests.graph_models import enumerated, fields, flat


@given(fields)
def test_elimination_matches_enumeration(field):
    for temperature in (1, 2.5):
        marginals, log_z, lowest = enumerated(field, temperature)
        exact = exact_marginals(field, temperature)
        assert flat(exact.marginals) == pytest.approx(flat(marginals), abs=1e-10)
        assert exact.log_z == pytest.approx(log_z)
    assert field.energy(most_probable(field)) == pytest.approx(lowest)


def test_a_long_chain_neither_overflows_nor_costs_much():
    field = ising_grid(1, 3000, coupling=2.0, pull=0.0)
    assert exact_marginals(field).log_z == pytest.approx(np.log(2) + 2999 * np.log(1 + np.e**2))


def test_a_hub_goes_last():
    cliques = [Clique((0, leaf), np.eye(2)) for leaf in range(1, 500)]
    assert elimination_order(GraphField([Variable(f"x{v}") for v in range(500)], cliques)).work < 2000


def test_impossible_evidence_is_refused():
    with pytest.raises(SettingError, match="observed values have probability zero"):
        exact_marginals(twin_field(0).observe({"X": 0, "Y": 3}))


def test_tables_too_large_are_refused_before_they_are_made():
    cliques = [Clique(pair, np.eye(2)) for pair in itertools.combinations(range(45), 2)]
    with pytest.raises(SettingError, match="too large to hold"):
        exact_marginals(GraphField([Variable(f"x{v}") for v in range(45)], cliques))
