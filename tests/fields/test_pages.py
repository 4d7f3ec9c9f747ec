import numpy as np
import pytest

from mrfstudio import read
from mrfstudio.fields.pages import looks_like_a_page
from mrfstudio.restore.gallery import SAMPLES


def is_page(pixels):
    return looks_like_a_page(np.moveaxis(np.atleast_3d(pixels)[..., :3], -1, 0))


def test_of_the_samples_only_the_page_is_one():
    pictures = {sample.title: sample.draw().noisy for sample in SAMPLES}
    found = [title for title, image in pictures.items() if image.axes[0] == "Y" and is_page(image.data[...])]
    assert found == ["Scanned page"]


@pytest.mark.parametrize("value", [0, 200, -5, np.nan, np.inf])
@pytest.mark.parametrize("shape", [(1, 1), (1, 90), (64, 64)])
def test_a_blank_picture_is_not_one(value, shape):
    assert not is_page(np.full(shape, value))


def test_real_scans_are_pages_and_microscope_frames_are_not(data):
    for folder, expected in (("documents", True), ("fmd", False)):
        assert {is_page(read(path).data[...]) for path in (data / folder / "noisy").iterdir()} == {expected}
