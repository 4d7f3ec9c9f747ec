import numpy as np
import pytest
from scipy.signal import lfilter

from mrfstudio.sampling.diagnostics import diagnose


def autoregressive(rho, shape, seed=0):
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], np.random.default_rng(seed).normal(size=shape))


@pytest.mark.parametrize("rho", [0, 0.5, 0.9])
def test_tau_matches_an_autoregressive_series(rho):
    found = diagnose(autoregressive(rho, (4, 50_000)))
    assert found.tau == pytest.approx((1 + rho) / (1 - rho), rel=0.1)
    assert found.standard_error / found.independent_error == pytest.approx(np.sqrt(found.tau))
    np.testing.assert_allclose(found.autocorrelation[:5], rho ** np.arange(5), atol=0.02)
    assert found.converged


def test_burn_in_is_found():
    found = diagnose(autoregressive(0.3, (2, 2000)) + 30 * np.exp(-np.arange(2000) / 50))
    assert 130 < found.burn_in < 500
    assert abs(found.mean) < 4 * found.standard_error


def test_a_frozen_chain_is_called_frozen():
    found = diagnose(np.full(500, 3.0))
    assert (found.frozen, found.converged, found.ess) == (True, False, 0)
    assert found.verdict.startswith("Frozen")


def test_chains_that_disagree_have_not_converged():
    found = diagnose(autoregressive(0, (2, 1000)) + np.array([[0], [2]]))
    assert not found.converged
    assert "disagree" in found.verdict


def test_a_few_draws_are_not_judged():
    assert diagnose(np.arange(3.0)).verdict == "Too few sweeps to judge."
