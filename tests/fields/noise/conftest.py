import numpy as np
import pytest
from scipy import ndimage


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture(scope="session")
def scene():
    """Overlapping discs on a ramp, with one corner textured, from 0 to 1."""
    draw = np.random.default_rng(0)
    rows, columns = np.mgrid[:384, :384]
    picture = columns / 384.0
    for row, column, radius, level in draw.uniform([0, 0, 15, 0], [384, 384, 60, 1], (25, 4)):
        picture[np.hypot(rows - row, columns - column) < radius] = level
    picture[:128, :128] = 0.5 + 0.5 * ndimage.gaussian_filter(draw.normal(size=(128, 128)), 1.5)
    picture = ndimage.gaussian_filter(picture, 0.8)
    picture = (picture - picture.min()) / np.ptp(picture)
    picture.flags.writeable = False
    return picture
