import errno
import hashlib
import os
import time

import pytest

from mrfstudio import FileError
from mrfstudio.files import checksum, replacing
from mrfstudio.files.atomic import name_beside


def save(path, text, overwrite=False, then=lambda: None):
    with replacing(path, overwrite=overwrite) as temporary:
        temporary.write_text(text)
        then()


def fail(error):
    raise error


def test_a_file_is_replaced_only_when_asked(tmp_path):
    path = tmp_path / ("long " * 48 + ".csv")
    save(path, "first")
    with pytest.raises(FileError, match="already exists"):
        save(path, "second")
    assert path.read_text() == "first"
    save(path, "third", overwrite=True)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["third"]


@pytest.mark.parametrize(
    ("error", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), FileError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path, error, raised):
    save(tmp_path / "a", "earlier")
    with pytest.raises(raised):
        save(tmp_path / "a", "half", overwrite=True, then=lambda: fail(error))
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    with pytest.raises(FileError, match="already exists"):
        save(tmp_path / "a", "ours", then=lambda: (tmp_path / "a").write_text("theirs"))
    assert [each.read_text() for each in tmp_path.iterdir()] == ["theirs"]


@pytest.mark.parametrize("name", ["results", "results.zarr"])
def test_a_folder_of_other_things_is_never_replaced(tmp_path, name):
    (tmp_path / name).mkdir()
    (tmp_path / name / "thesis.txt").touch()
    with pytest.raises(FileError, match="is a folder"):
        save(tmp_path / name, "", overwrite=True)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileError, match=r"no folder .*absent"):
        save(tmp_path / "absent" / "a", "")


def test_checksums_follow_content_and_names(tmp_path):
    (tmp_path / "a").write_bytes(b"pixels")
    assert checksum(tmp_path / "a") == hashlib.sha256(b"pixels").hexdigest()
    sums = [checksum(tmp_path)]
    (tmp_path / "a").rename(tmp_path / "b")
    sums.append(checksum(tmp_path))
    (tmp_path / "b").write_bytes(b"Pixels")
    assert len({*sums, checksum(tmp_path)}) == 3
    with pytest.raises(FileError, match="Cannot read"):
        checksum(tmp_path / "a")


def test_what_a_crash_left_goes_after_a_day_and_nothing_else_does(tmp_path):
    abandoned = [".a.tif.0123456789ab.partial", ".b.zarr.0123456789ab.partial/0/0"]
    others = [".notes.partial", "a.tif.0123456789ab.partial", name_beside(tmp_path / "ours.tif").name]
    in_use = [".c.tif.0123456789ab.partial", ".d.zarr.0123456789ab.partial/0/0"]
    for name in abandoned + others + in_use:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for path in tmp_path.rglob("*"):
        hours = 23 if path.relative_to(tmp_path).as_posix() in in_use else 25
        os.utime(path, (time.time() - hours * 3600,) * 2)
    save(tmp_path / "new", "")
    assert {path.name for path in tmp_path.iterdir()} == {
        "new",
        *(name.split("/")[0] for name in others + in_use),
    }
