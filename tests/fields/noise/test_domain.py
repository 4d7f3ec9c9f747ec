import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from mrfstudio.fields.noise.domain import OPPONENT, Stabilised
from mrfstudio.fields.noise.model import Noise


def camera(gain, read, centre=120):
    return Noise.gaussian(0, centre).replace(gain=gain, offset=100, read=read)


def exposures(rng, photons, gain, read):
    return 100 + gain * rng.poisson(photons, (1, 1, 500, 500)) + rng.normal(0, read, (1, 1, 500, 500))


def test_gaussian_noise_is_only_centred():
    pixels = (2_000_000_000 + np.arange(12, dtype=np.int32)).reshape(1, 1, 3, 4)
    domain = Stabilised([Noise.gaussian(2, centre=2e9)])
    values, missing = domain.forward(pixels)
    assert (values.ravel().tolist(), missing, domain.sigma) == (list(range(12)), None, (2,))
    assert np.array_equal(domain.finish(values, pixels), pixels)


@pytest.mark.parametrize("photons", [5, 50, 1e6])
def test_noise_is_even_at_any_brightness(rng, photons):
    domain = Stabilised([camera(2, 3)])
    assert domain.forward(exposures(rng, photons, 2, 3))[0].std(dtype=float) == pytest.approx(
        domain.sigma[0], rel=0.03
    )


@pytest.mark.parametrize("read", [0, 1])
@pytest.mark.parametrize("photons", [0.05, 0.5, 3, 19, 21, 5000])
def test_the_inverse_is_unbiased(rng, photons, read):
    domain = Stabilised([camera(2, read)])
    pixels = exposures(rng, photons, 2, read)
    mean = domain.forward(pixels)[0].mean(axis=(2, 3), keepdims=True, dtype=float)
    assert domain.inverse(mean).item() - 100 == pytest.approx(pixels.mean() - 100, rel=0.005, abs=0.003)


def test_slope_is_the_derivative_of_the_inverse():
    domain = Stabilised([camera(2, 3)])
    values = np.linspace(-20, 300, 50).reshape(1, 1, 1, -1)
    derivative = (domain.inverse(values + 0.5) - domain.inverse(values - 0.5)) / 1
    assert domain.slope(values) == pytest.approx(derivative, rel=0.1)


def test_light_is_kept_when_the_counts_are_not_poisson(rng):
    rate = np.repeat([0.05, 1.0], 256) * np.ones((1, 1, 256, 1))
    pixels = 100 + rng.gamma(rng.poisson(rate), 10)  # a photomultiplier's pulses vary in height
    domain = Stabilised([camera(20, 0, centre=105)])
    smoothed = ndimage.gaussian_filter(domain.forward(pixels)[0], 4)
    for half in (np.s_[..., :200], np.s_[..., 312:]):
        light = pixels[half].mean() - 100
        assert domain.inverse(smoothed)[half].mean() - 100 != pytest.approx(light, rel=0.03)
        assert domain.finish(smoothed, pixels)[half].mean(dtype=float) - 100 == pytest.approx(light, rel=0.01)


def test_saturated_regions_stay_saturated(rng):
    pixels = rng.normal(200, 10, (1, 1, 40, 40))
    pixels[..., 10:30, 10:30] = 255
    domain = Stabilised([Noise.gaussian(10).replace(ceiling=255)])
    result = domain.finish(ndimage.gaussian_filter(domain.forward(pixels)[0], 2), pixels)
    assert np.array_equal(result == 255, pixels == 255)


def test_colour_is_rotated_and_comes_back(rng):
    sigmas = np.reshape([4, 8, 16], (3, 1, 1, 1))
    pixels = rng.normal(size=(3, 1, 200, 200)) * sigmas
    domain = Stabilised([Noise.gaussian(sigma) for sigma in sigmas.ravel()], colour=True)
    values, _ = domain.forward(pixels)
    assert np.cov(values.reshape(3, -1)) / domain.sigma[0] ** 2 == pytest.approx(np.eye(3), abs=0.03)
    assert domain.inverse(values) == pytest.approx(pixels, abs=1e-4)
    assert domain.deviation(values, np.full(values.shape, domain.sigma[0])) == pytest.approx(
        sigmas * np.ones(values.shape)
    )


def test_a_value_missing_from_one_colour_does_not_leak():
    pixels = np.reshape([10.0, 20, 60], (3, 1, 1, 1)) * np.ones((9, 9))
    missing = np.zeros(pixels.shape, bool)
    missing[0, 0, 4, 4] = missing[:, 0, 1, 1] = True
    values, holes = Stabilised([Noise.gaussian(1)] * 3, colour=True).forward(
        np.where(missing, 1e6, pixels), missing
    )
    assert values[:, 0, 4, 4] == pytest.approx(OPPONENT @ [10, 20, 60], abs=1e-4)
    assert np.argwhere(holes).tolist() == [[c, 0, 1, 1] for c in range(3)]


@given(st.lists(st.floats(-1, 1), min_size=8, max_size=8))
def test_any_correlation_is_made_positive_definite(lags):
    (correlation,) = Stabilised(
        [Noise.gaussian(1).replace(correlation=np.reshape([1, *lags], (3, 3)).tolist())]
    ).correlation
    assert correlation[2, 2] == 1
    assert np.fft.fft2(np.roll(np.pad(correlation, (0, 59)), (-2, -2), (0, 1))).real.min() > 0


@pytest.mark.parametrize("noise", [Noise.gaussian(6, 120), camera(2, 3)], ids=["linear", "photons"])
def test_bands_leave_no_seam(noise, monkeypatch):
    rng, shape = np.random.default_rng(0), (1, 2, 900, 40)
    light = 20 * np.exp(8 * ndimage.gaussian_filter(rng.normal(size=shape), 3))
    pixels = np.minimum(100 + 2 * rng.poisson(light) + 500 * (rng.random(shape) < 0.003), 400)
    missing = rng.random(shape) < 0.02
    domain, outcomes = Stabilised([noise.replace(ceiling=400, fill_hot=True)]), []
    for size in (1, 1 << 30):
        monkeypatch.setattr("mrfstudio.fields.noise.domain._BAND_PIXELS", size)
        values, holes = domain.forward(pixels, missing)
        smooth = ndimage.uniform_filter(values, (1, 1, 3, 3))
        outcomes.append((values, holes, domain.finish(smooth, pixels, missing)))
    assert outcomes[0][1].sum() > missing.sum()
    for banded, whole in zip(*outcomes, strict=True):
        np.testing.assert_allclose(banded, whole, atol=1e-3)
