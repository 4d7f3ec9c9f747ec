"""What is on the disk after a kill, at any moment of a save or a batch."""

import os
import subprocess
import sys
from pathlib import Path

import PIL.Image
import pytest

from mrfstudio import read
from mrfstudio.files import atomic, checksum
from mrfstudio.restore.batch.journal import SHEETS, TABLE
from mrfstudio.restore.project import archive
from tests.killed import SAVES

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the children are forked")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("killed")
    subprocess.run([sys.executable, "-m", "tests.killed", folder], cwd=Path(__file__).parents[1], check=True)
    return folder


def content(path):
    if path.suffix == ".mrfproject":
        return archive.load(path).picture.pixels.tobytes()
    if path.suffix in (".tif", ".png", ".zarr"):
        with read(path) as image:
            return image.data[...].tobytes(), image.recipe
    return path.read_bytes()


def visible(folder):
    return {path.name: content(path) for path in folder.iterdir() if not path.name.startswith(".")}


def results(folder):
    paths = [path for pattern in ("[abc].*", "*uncertainty/[abc].*") for path in folder.glob(pattern)]
    return {path.relative_to(folder): content(path) for path in paths}


def a_day_later(monkeypatch):
    monkeypatch.setattr(atomic, "ABANDONED_AFTER", -1)
    atomic._clear_abandoned.cache_clear()


def test_a_killed_save_leaves_the_old_or_the_new_whole_and_a_killed_batch_resumes(
    root, monkeypatch, subtests
):
    """One test, so that the children are killed once however the tests are shared out."""
    a_day_later(monkeypatch)
    for name, save in SAVES.items():
        with subtests.test(name):
            (check_batch if name == "batch" else check_save)(root / name, save)
            assert not list((root / name).rglob("*.partial"))


def check_save(folder, save):
    old, new, met = visible(folder / "old"), visible(folder / "new"), []
    for killed in folder.glob("killed-*"):
        found = visible(killed)
        aside = [name for name in found if name.startswith("earlier-")]
        assert [found.pop(name) for name in aside] in ([], [*old.values()])
        assert found.keys() == old.keys() or (aside and not found)
        assert all(found[name] in (old[name], new[name]) for name in found)
        met.append(found)
        save(killed, 1)
        assert new.items() <= visible(killed).items()
    assert old in met
    assert new in met


def check_batch(folder, save):
    old, new, counts = results(folder / "old"), results(folder / "new"), set()
    for killed in folder.glob("killed-*"):
        assert old.items() <= results(killed).items() <= new.items()
        assert len((killed / TABLE).read_text("utf-8").splitlines()) in (2, 3, 4)
        for sheet in (killed / SHEETS).glob("*.png"):
            with PIL.Image.open(sheet) as picture:
                picture.load()
        saved = {path: (path.stat().st_ino, checksum(path)) for path in killed.glob("[abc].*")}
        counts.add(len(saved))
        statuses = [outcome.status for outcome in save(killed, 1).outcomes]
        assert statuses == ["kept"] * len(saved) + ["done"] * (3 - len(saved))
        assert saved == {path: (path.stat().st_ino, checksum(path)) for path in saved}
        assert results(killed) == new
        assert not list(killed.glob(".mrfstudio/work/*"))
    assert counts == {1, 2, 3}
