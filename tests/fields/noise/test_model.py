import math

import pytest

from mrfstudio.errors import SettingError
from mrfstudio.fields.noise.model import Noise

CAMERA = Noise.gaussian(0, centre=132).replace(gain=2, offset=100, read=6, span=4000)


def test_variance_follows_the_line_above_the_offset():
    assert CAMERA.variance([50, 100, 200]).tolist() == [36, 36, 236]
    assert CAMERA.sigma == 10


def test_a_new_level_scales_the_whole_curve():
    louder = CAMERA.replace(sigma=20)
    assert louder.variance([50, 200]) == pytest.approx([144, 944])
    assert Noise.gaussian(0).replace(sigma=3) == Noise.gaussian(3)


def test_a_new_curve_gives_a_new_level():
    assert CAMERA.replace(gain=0).sigma == 6


def test_a_curve_given_by_hand_is_not_bent():
    bent = CAMERA.replace(bend=((100, 1), (200, 0.5)))
    assert bent.variance(200) == 118
    assert bent.replace(gain=3).variance(200) == 336


@pytest.mark.parametrize(
    "figures",
    [
        {"sigma": -1},
        {"gain": math.nan},
        {"colour": 1},
        {"correlation": ((1, 0.5),)},
        {"floor": 9, "ceiling": 3},
    ],
)
def test_impossible_figures_are_refused(figures):
    with pytest.raises(SettingError):
        CAMERA.replace(**figures)


def test_description():
    words = CAMERA.replace(hot=1200, examined=262144, fill_hot=True, row_banding=1.5).describe()
    for phrase in (
        "σ = 10 ",
        "gain 2,",
        "offset 100 ",
        "read noise 6.",
        "1,200 of 262,144",
        "Rows are banded by ±1.5",
    ):
        assert phrase in words
    assert "already clean" not in words
    assert "already clean" in Noise.gaussian(0.4).replace(contrast=150).describe()
