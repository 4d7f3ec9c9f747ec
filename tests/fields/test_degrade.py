import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from mrfstudio import ImageError, SettingError
from mrfstudio.fields import degrade


def test_flips_hit_at_their_rate_and_choose_evenly_among_the_other_labels():
    clean = np.full((400, 400), 10, np.uint8)
    clean[0, :2] = 20, 200
    noisy = degrade.flips(clean, 0.3)
    shares = [np.mean(noisy == label) for label in (10, 20, 200)]
    assert shares == pytest.approx([0.7, 0.15, 0.15], abs=0.004)


def test_flips_need_a_label_map():
    with pytest.raises(ImageError, match="distinct values"):
        degrade.flips(np.arange(100.0), 0.1)


def test_a_label_map_is_not_mistaken_from_a_sparse_look():
    mostly_flat = np.zeros(100_000)
    mostly_flat[1:21] = np.arange(1, 21)
    assert degrade.labels_of(mostly_flat) is None


def test_two_valued_cuts_half_way():
    assert degrade.two_valued(np.uint8([10, 100, 111, 210])).tolist() == [10, 10, 210, 210]


def test_gaussian_noise_has_its_level_and_integers_never_wrap():
    assert degrade.gaussian(np.zeros((300, 300), np.float32), 3).std() == pytest.approx(3, rel=0.01)
    bright = degrade.gaussian(np.full((100, 100), 254, np.uint8), 10)
    assert bright.min() > 200
    assert bright.max() == 255


def test_poisson_noise_keeps_the_mean_and_grows_with_brightness():
    clean = np.repeat([[100.0], [400.0]], 100_000, axis=1)
    noisy = degrade.poisson(clean, photons=40)
    assert noisy.mean(axis=1) == pytest.approx([100, 400], rel=0.005)
    assert noisy.var(axis=1) == pytest.approx([1000, 4000], rel=0.02)


def test_salt_and_pepper_use_the_extremes():
    clean = np.tile(np.arange(50, 150, dtype=np.uint8), (1000, 1))
    noisy = degrade.salt_and_pepper(clean, 0.1)
    assert set(noisy[noisy != clean]) == {50, 149}
    assert np.mean(noisy != clean) == pytest.approx(0.099, abs=0.003)


@given(
    arrays.arrays(st.sampled_from(["u1", "i2", "f4"]), arrays.array_shapes(), elements=st.integers(0, 120)),
    st.sampled_from([degrade.gaussian, degrade.poisson, degrade.salt_and_pepper]),
)
def test_noise_keeps_shape_and_type_repeats_and_leaves_the_input(clean, add):
    before = clean.copy()
    noisy = add(clean, 0.5, 7)
    assert (noisy.shape, noisy.dtype) == (clean.shape, clean.dtype)
    assert np.array_equal(noisy, add(clean, 0.5, 7))
    assert np.array_equal(clean, before)


@pytest.mark.parametrize("add", [degrade.gaussian, degrade.poisson, degrade.flips, degrade.salt_and_pepper])
@pytest.mark.parametrize("amount", [-1, np.nan])
def test_impossible_amounts_are_refused(add, amount):
    with pytest.raises(SettingError):
        add(np.eye(3), amount)
