import numpy as np
import pytest
from scipy import signal

from mrfstudio.fields.patch.correlation import LEAST_POWER, halved, patch_covariance, repeated


@pytest.mark.parametrize("shape", [(2, 2), (3, 3), (4, 6), (5, 2)])
def test_halving_gives_the_noise_of_block_means(shape):
    kernel = np.random.default_rng(0).random(shape)
    kernel /= np.linalg.norm(kernel)
    sigma, correlation = halved(signal.correlate(kernel, kernel))

    averaged = signal.convolve(kernel, np.full((2, 2), 0.25))
    covariance = signal.correlate(averaged, averaged)
    even_lags = covariance[shape[0] % 2 :: 2, shape[1] % 2 :: 2]
    padding = (np.subtract(correlation.shape, even_lags.shape) // 2)[:, None].repeat(2, axis=1)
    np.testing.assert_allclose(sigma**2 * correlation, np.pad(even_lags, padding), atol=1e-12)


def test_white_noise_halves_to_white_noise():
    sigma, correlation = halved(np.ones((1, 1)))
    assert (sigma, correlation.tolist()) == (0.5, [[1]])


def test_a_patch_s_covariance_follows_the_lags():
    covariance = patch_covariance(np.array([[0, 0.1, 0], [0.3, 1, 0.3], [0, 0.1, 0]]), 4)
    np.testing.assert_allclose(covariance[5, [5, 6, 9, 10, 7]], [1, 0.3, 0.1, 0, 0], atol=1e-12)


def test_an_impossible_correlation_is_made_positive():
    assert np.linalg.eigvalsh(patch_covariance(np.ones((3, 3)), 8)).min() == pytest.approx(LEAST_POWER)


def test_repeated_rows_share_their_noise():
    correlation = repeated(np.ones((1, 1)), (3, 50), 8)
    assert (np.argwhere(correlation) - 7).tolist() == [[-6, 0], [-3, 0], [0, 0], [3, 0], [6, 0]]
