import numpy as np
import pytest

from mrfstudio.lab.gibbs import Gibbs


@pytest.mark.parametrize("scan", ["systematic", "random", "joint"])
@pytest.mark.parametrize("sampler", ["gibbs", "metropolis"])
def test_the_chain_matches_its_closed_forms(sampler, scan):
    experiment = Gibbs(sampler=sampler, scan=scan, correlation=-0.7, stride=1.5, moves=40_000)
    outcome = experiment.run()
    diagnosis = outcome.diagnosis
    assert abs(diagnosis.mean) < 4 * diagnosis.standard_error
    np.testing.assert_allclose(np.cov(outcome.kept.T), [[1, -0.7], [-0.7, 1]], atol=0.07)
    assert outcome.accepted.mean() == pytest.approx(experiment.exact_acceptance(), abs=0.01)
    if sampler == "gibbs":
        assert diagnosis.tau == pytest.approx(experiment.exact_tau(), rel=0.12)
        exact = experiment.exact_autocorrelation(np.arange(10))
        assert diagnosis.autocorrelation[:10] == pytest.approx(exact, abs=0.04)


def test_a_move_changes_one_variable_and_more_moves_extend_the_same_path():
    short, long = (Gibbs(scan="random", moves=moves).run() for moves in (30, 90))
    assert np.array_equal(short.path, long.path[:31])
    assert np.array_equal(np.diff(long.path, axis=0) != 0, np.eye(2, dtype=bool)[long.axes])


def test_the_burn_in_covers_the_way_in_from_a_far_start():
    outcome = Gibbs(correlation=0.98, start_x=6, start_y=6, moves=2000).run()
    assert outcome.diagnosis.burn_in >= np.argmax(outcome.series < 3.5) > 0
    assert len(Gibbs(moves=100, find_burn_in=False, burn_in=20).run().kept) == 30
