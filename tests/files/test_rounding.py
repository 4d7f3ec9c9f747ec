import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrfstudio.files import Image, read, write
from mrfstudio.files.rounding import whole_numbers

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]


def saved(path, result, stored="uint8", axes="YX", **options):
    result = np.asarray(result, float)
    outcome = write(path, result, Image(np.zeros(result.shape, stored), axes), **options)
    pixels = read(path).data
    assert pixels.dtype == outcome.dtype
    return pixels, " ".join(outcome.notes)


@given(st.floats(allow_nan=False, width=32) | st.integers(-(2**63), 2**63 - 1), st.sampled_from(INTEGERS))
def test_integers_are_rounded_and_clipped_never_wrapped(value, dtype):
    array, limits = np.array([value], np.float32 if isinstance(value, float) else np.int64), np.iinfo(dtype)
    exact = round(min(max(value, limits.min), limits.max))
    assert abs(int(whole_numbers(array, dtype)[0]) - exact) <= (2048 if abs(exact) > 2**62 else 0)


@pytest.mark.parametrize(
    ("value", "dtype"), [(100.49, np.uint8), (90.49, np.float32), (0, np.uint8), (0.3, np.float32)]
)
def test_the_type_is_kept_unless_the_mean_would_move_by_half_a_percent(tmp_path, value, dtype):
    pixels, notes = saved(tmp_path / "a.tif", np.full((4, 4), value))
    assert pixels.dtype == dtype
    assert ("Saved as float32" in notes) == (dtype == np.float32)


@pytest.mark.parametrize("axes", ["CYX", "YXS"])
def test_one_dim_channel_is_enough(tmp_path, axes):
    result = np.full((3, 3, 3), 200.0)
    np.moveaxis(result, 0 if axes == "CYX" else -1, 0)[1] = 0.25
    np.testing.assert_array_equal(saved(tmp_path / "a.tif", result, axes=axes)[0], result)


def test_an_all_zero_plane_changes_nothing(tmp_path, noise):
    stack = noise((3, 8, 8), "uint16")
    stack[1] = 0
    np.testing.assert_array_equal(saved(tmp_path / "a.tif", stack, "uint16", "CYX")[0], stack, strict=True)


def test_a_dark_result_that_dips_below_zero(tmp_path):
    assert saved(tmp_path / "slight.tif", [[-0.7, 500]], "uint16")[0].tolist() == [[0, 500]]
    pixels, notes = saved(tmp_path / "deep.tif", [[-2, 5]], "uint16")
    assert (pixels.tolist(), "clipping" in notes) == ([[-2, 5]], True)
    for name, options in {"a.png": {}, "asked.tif": {"dtype": "uint16"}}.items():
        pixels, notes = saved(tmp_path / name, [[-2, 5]], "uint16", **options)
        assert (pixels.tolist(), "66.7 %" in notes) == ([[0, 5]], True)


def test_png_keeps_dim_brightness_everywhere_by_dithering(tmp_path):
    result = np.tile(np.linspace(0, 0.45, 256), (256, 1))
    pixels, notes = saved(tmp_path / "a.png", result)
    blocks = (pixels - result).reshape(8, 32, 8, 32).mean(axis=(1, 3))
    assert np.abs(blocks).max() < 0.01
    assert ("dithered" in notes, ".tif" in notes) == (True, True)
    assert not saved(tmp_path / "b.png", result, dtype="uint8")[0].any()


def test_a_segmentation_is_never_dithered(tmp_path):
    labels = np.tile([2.4, 10.4], (16, 8))
    np.testing.assert_array_equal(saved(tmp_path / "a.png", labels)[0], np.rint(labels))


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.zarr"])
@pytest.mark.parametrize("stored", ["uint8", "float32"])
def test_nan_and_infinity_survive(tmp_path, name, stored):
    result = [[np.nan, np.inf], [-np.inf, 7]]
    np.testing.assert_array_equal(saved(tmp_path / name, result, stored)[0], result)


def test_nan_in_a_type_that_was_asked_for(tmp_path):
    pixels, notes = saved(tmp_path / "a.png", [[np.nan, np.inf, -np.inf]], "float32", dtype="uint8")
    assert (pixels.tolist(), "NaN was saved as 0" in notes) == ([[0, 255, 0]], True)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp"])
def test_true_is_saved_as_white(tmp_path, name):
    assert saved(tmp_path / name, [[0, 1]], bool)[0].tolist() == [[0, 255]]
    assert read(tmp_path / name).carried.one_bit
