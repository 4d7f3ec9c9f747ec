import numpy as np
import PIL.Image
import pytest

from mrfstudio import Recipe, denoise, read
from mrfstudio.restore.batch.journal import UNCERTAINTY


@pytest.fixture
def quick():
    return Recipe(model="tv", estimate="mean", schedule="constant:1,8")


def test_each_result_gets_its_map_and_a_png_becomes_a_tiff(raw, out, run, quick, statuses):
    PIL.Image.fromarray(read(raw / "a.tif").data).save(raw / "d.png")
    assert statuses(run(raw, uncertainty=True)) == ["done"] * 4
    for source in ("b.tif", "d.png"):
        expected = denoise(raw / source, recipe=quick).std
        assert np.array_equal(read(out / UNCERTAINTY / f"{source[0]}.tif").data, expected)
    assert statuses(run(raw, uncertainty=True)) == ["kept"] * 4


def test_a_result_without_its_map_is_not_finished(raw, out, run, statuses):
    run(raw, uncertainty=True)
    (out / UNCERTAINTY / "b.tif").unlink()
    assert "has changed or gone" in run(raw, uncertainty=True).failed[0].problem
    assert statuses(run(raw, uncertainty=True, overwrite=True)) == ["kept", "done", "kept"]
    assert (out / UNCERTAINTY / "b.tif").exists()


def test_no_map_outlives_its_result_or_is_taken_for_an_input(raw, run, statuses):
    run(raw, raw, uncertainty=True)
    assert len(list((raw / UNCERTAINTY).iterdir())) == 3
    assert statuses(run(raw, raw, overwrite=True, strength=2)) == ["done"] * 3
    assert not list((raw / UNCERTAINTY).iterdir())
