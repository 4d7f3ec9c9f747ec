import numpy as np
import pytest

from mrfstudio import Schedule, denoise
from mrfstudio.restore.job import FELL_SHORT
from tests.reference import enumerate_posterior

Y = np.random.default_rng(0).normal(100, 20, (6, 6))
SMOOTH = {"model": "quadratic", "alpha": 0.004, "beta": 0.002, "estimate": "mean"}


def test_the_reported_error_matches_the_scatter_of_repeated_runs():
    runs = [denoise(Y, seed=seed, schedule=Schedule.constant(1, 2000), **SMOOTH) for seed in range(100)]
    found = [run.convergence.diagnoses["Energy"] for run in runs]
    assert np.std([d.mean for d in found]) == pytest.approx(
        np.mean([d.standard_error for d in found]), rel=0.25
    )


def test_chains_are_pooled_and_recorded():
    y = np.array([[1, 0, 1], [1, 1, 0]])
    model = {"model": "ising", "alpha": 0.5, "beta": 0.9}
    states, energies, chances = enumerate_posterior([0, 1], y, **model)
    result = denoise(y, chains=3, estimate="mean", schedule=Schedule.stages([(10, 3), (1000, 1)]), **model)
    np.testing.assert_allclose(result.image.ravel(), chances @ states, atol=0.05)
    found = result.convergence
    assert (found.first_sweep, found.series["Energy"].shape, found.converged) == (10, (3, 1000), True)
    assert (
        abs(found.diagnoses["Energy"].mean - chances @ energies)
        < 4 * found.diagnoses["Energy"].standard_error
    )
    assert found.diagnoses["Pixel x 1, y 0"].mean == pytest.approx(result.image[0, 1])


def test_until_runs_on_to_the_error_asked_for_and_replays():
    result = denoise(Y, until=0.5, schedule=Schedule.constant(1, 100), **SMOOTH)
    assert len(result.trace) > 300
    assert 0.3 < result.convergence.pixel_error <= 0.5
    np.testing.assert_array_equal(denoise(Y, recipe=result.resolved).image, result.image)


def test_a_cold_chain_is_called_frozen_and_not_run_for_ever():
    result = denoise(Y > 0, model="ising", alpha=1, beta=1, until=0.01, schedule=Schedule.constant(0.05, 100))
    assert result.convergence.verdict.startswith("Frozen")
    assert (len(result.trace), FELL_SHORT in result.notes) == (100, True)


def test_chains_in_different_modes_disagree():
    y = np.ones((12, 12), bool)
    result = denoise(
        y, model="ising", alpha=2, beta=0, chains=6, estimate="mean", schedule=Schedule.constant(1, 300)
    )
    assert not result.convergence.converged


def test_annealing_has_no_diagnostics_and_keeps_its_best_chain():
    settings = {
        "model": "line",
        "alpha": 0.01,
        "beta": 0.001,
        "cap": 200,
        "schedule": Schedule.geometric(1, 0.1, 5),
    }
    one, several = denoise(Y, **settings), denoise(Y, chains=8, **settings)
    assert one.convergence is None
    assert several.energy < one.energy
