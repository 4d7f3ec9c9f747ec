from functools import partial
from pathlib import Path

import numpy as np

from mrfstudio import read
from mrfstudio.restore import train


def test_a_fitted_prior_is_used_and_a_batch_notices_when_it_changes(cli, monkeypatch):
    monkeypatch.setattr(train, "fit_prior", partial(train.fit_prior, shapes=2))
    assert cli("fit-prior . -o mine.npz").out.startswith("Saved mine.npz")
    assert "already exists" in cli("fit-prior . -o mine.npz").error
    assert cli("denoise cells.tif -o out --preset fast --prior mine.npz").status == 0
    assert cli("denoise cells.tif -o usual.tif --preset fast").status == 0
    assert not np.array_equal(read("out/cells.tif").data, read("usual.tif").data)
    earlier = Path("mine.npz").read_bytes()
    assert cli("fit-prior . -o mine.npz --overwrite").status == 0
    assert Path("mine.npz").read_bytes() != earlier
    assert "other settings (prior)" in cli("denoise cells.tif -o out --preset fast --prior mine.npz").error


def test_an_empty_folder_is_one_error(cli):
    Path("empty").mkdir()
    assert "no images" in cli("fit-prior empty -o mine.npz").error
