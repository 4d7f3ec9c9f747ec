import numpy as np
import pytest

from mrfstudio import ImageError
from mrfstudio.files import Image


@pytest.mark.parametrize(("shape", "axes"), [((1, 1), "YX"), ((4, 5, 3), "YXS"), ((4, 5, 4), "YXS")])
def test_an_array_that_can_only_be_a_picture_needs_no_axes(shape, axes):
    assert Image.from_array(np.zeros(shape)).axes == axes


@pytest.mark.parametrize(
    ("array", "axes", "cause"),
    [
        (np.zeros((3, 8, 8)), None, "axes='ZYX'"),
        (np.zeros((0, 8)), None, "at least one row"),
        (np.zeros(8), None, "at least one row"),
        (np.zeros((2, 2), complex), None, "real numbers"),
        ("cells.tif", None, "real numbers"),
        ([[1, 2], [3]], None, "differ in length"),
        (np.zeros((3, 8, 8)), "YX", "give 3 letters"),
        (np.zeros((3, 8, 8)), "YYX", "different letters"),
        (np.zeros((3, 8, 8)), "SYX", "S must come last"),
        (np.zeros((8, 8, 5)), "YXS", "2 to 4"),
        (np.zeros((3, 8)), "CX", "no picture"),
        (np.zeros((3, 8)), 2, "letters"),
    ],
)
def test_a_bad_array_is_refused_with_its_cause(array, axes, cause):
    with pytest.raises(ImageError, match=cause):
        Image.from_array(array, axes)


def test_arrays_are_made_ordinary():
    swapped = Image.from_array(np.array([[[1, 258]]], ">u2"), "zyx")
    assert (swapped.axes, swapped.data.dtype, swapped.data.tolist()) == ("ZYX", np.uint16, [[[1, 258]]])
    masked = Image.from_array(np.ma.array([[1, 2]], mask=[[False, True]]))
    np.testing.assert_array_equal(masked.data, [[1, np.nan]])


@pytest.mark.parametrize(
    ("axes", "plane"),
    [
        ("TZCYXS", "YX"),
        ("YXC", "YX"),
        ("YXZ", "YX"),
        ("YXT", "YX"),
        ("TCZX", "ZX"),
        ("YCZX", "ZX"),
        ("CTX", "TX"),
    ],
)
def test_plane_axes(axes, plane):
    assert Image(np.zeros([3] * len(axes)), axes).plane_axes == plane


def test_rgb_becomes_three_channels_and_back(noise):
    rgb = Image.from_array(noise((4, 5, 3)))
    assert rgb.with_axes("YXC").data is rgb.data
    channels = rgb.with_axes("CYX")
    np.testing.assert_array_equal(channels.data[1], rgb.data[..., 1])
    assert channels.channel_colours == ("#ff0000", "#00ff00", "#0000ff")
    np.testing.assert_array_equal(channels.with_axes("YXS").data, rgb.data)


def test_correcting_a_guess_moves_no_pixels(noise):
    guess = Image(noise((2, 3, 4, 5)), "ZCYX", axes_guessed=True, channel_names=("a", "b", "c"))
    corrected = guess.with_axes("CZYX")
    assert corrected.data is guess.data
    assert (corrected.axes_guessed, corrected.channel_names) == (False, ())
