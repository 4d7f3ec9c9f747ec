from functools import partial

import numpy as np
import pytest
import tifffile
from PIL import Image

import mrfstudio
from mrfstudio.fields.patch.fit import fit_prior
from mrfstudio.restore import train as training
from mrfstudio.restore.train import train


def bars(seed):
    return np.tile(np.random.default_rng(seed).integers(60, 200, 96, np.uint8), (96, 1))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "fit_prior", partial(fit_prior, shapes=4))
    (tmp_path / "clean" / "below").mkdir(parents=True)
    Image.fromarray(bars(1)).convert("RGBA").save(tmp_path / "clean" / "colour.png")
    stack = np.stack([bars(seed) for seed in range(2, 8)]).reshape(3, 2, 96, 96)
    tifffile.imwrite(
        tmp_path / "clean" / "below" / "stack.tif", stack, imagej=True, metadata={"axes": "ZCYX"}
    )
    (tmp_path / "clean" / "notes.txt").write_text("not an image")
    return tmp_path / "clean"


def test_a_prior_fitted_to_like_images_does_better_than_the_shipped_one(folder):
    told = []
    prior = train(folder, folder.parent / "bars.npz", told.append)
    assert told == sorted(told)
    assert told[-1] == 1
    noisy = bars(0) + np.random.default_rng(0).normal(0, 25, (96, 96))
    own, shipped = (
        np.std(mrfstudio.denoise(noisy, model="patch", sigma=25, **settings).image - bars(0))
        for settings in ({"prior": str(prior)}, {})
    )
    assert own < 0.95 * shipped


def test_nothing_is_overwritten_unasked_and_an_image_never(folder):
    (folder / "old.npz").write_text("mine")
    with pytest.raises(mrfstudio.Error, match="already exists"):
        train(folder, folder / "old.npz")
    assert (folder / "old.npz").read_text() == "mine"
    with pytest.raises(mrfstudio.Error, match="not an image"):
        train(folder, folder / "colour.png", overwrite=True)


def test_an_empty_folder_is_named(tmp_path):
    with pytest.raises(mrfstudio.Error, match="no images"):
        train(tmp_path, tmp_path / "prior.npz")
