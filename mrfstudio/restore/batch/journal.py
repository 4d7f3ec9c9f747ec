"""What an output folder remembers of its results, and the one way in which a result enters it."""

import hashlib
import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mrfstudio.errors import FileError
from mrfstudio.files import replacing
from mrfstudio.files.atomic import check_free, writing_to
from mrfstudio.restore.recipe import Recipe

FORMAT = 1
HIDDEN = ".mrfstudio"
TABLE = "mrfstudio-report.csv"
SHEETS = "mrfstudio-contact-sheets"
UNCERTAINTY = "mrfstudio-uncertainty"


@dataclass(frozen=True)
class Record:
    name: str
    """The result's path within the folder."""
    checksum: str
    source: str
    series: int
    series_name: str | None
    source_checksum: str
    method: dict[str, Any]
    shared: str | None
    """The key of the settings that were measured for all."""
    version: str
    facts: dict[str, Any]
    """Fields of its `Outcome`."""
    uncertainty: str | None = None
    """The checksum of its uncertainty map."""
    format: int = FORMAT


def _key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


class Journal:
    """One small file a result, so that a crash costs at most the entry being written."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._hidden = folder, folder / HIDDEN

    def _path(self, name: str, suffix: str) -> Path:
        return self._hidden / f"{_key(name)}.{suffix}"

    def picture(self, name: str) -> Path:
        """A result's row of the contact sheet: a PNG, under a suffix that no search for images finds."""
        return self._path(name, "row")

    def uncertainty(self, name: str) -> Path:
        return self.folder / UNCERTAINTY / name

    def made(self, path: Path) -> bool:
        """Whether a batch wrote this file, which lies within the folder."""
        name = path.relative_to(self.folder)
        own = {TABLE, SHEETS, UNCERTAINTY}
        return bool(own & set(name.parts[:1])) or self._path(name.as_posix(), "record").is_file()

    def records(self) -> dict[str, Record]:
        """Of the results that are still there. One whose record is damaged counts as a stranger's file."""
        found, known = {}, [field.name for field in fields(Record)]
        for path in self._hidden.glob("*.record"):
            try:
                values = json.loads(path.read_bytes())
                if values["format"] > FORMAT:
                    raise FileError(f"The batch in {self.folder} needs a newer MRF Studio.")
                record = Record(**{name: values[name] for name in known if name in values})
                if (self.folder / record.name).exists():
                    found[record.name] = record
            except (OSError, ValueError, TypeError, KeyError):
                continue
        return dict(sorted(found.items()))

    def shared(self, key: str) -> Recipe:
        return Recipe.load(self._path(key, "recipe"))

    def share(self, recipe: Recipe) -> str:
        key = _key(recipe.to_json())
        recipe.save(self._path(key, "recipe"), overwrite=True)
        return key

    @contextmanager
    def claimed(self) -> Iterator[Path]:
        """Keep other batches out, and yield a file beside which to work. Work stops when that file goes."""
        lock, work = (
            FileLock(self._hidden / "lock", blocking=False, thread_local=False),
            self._hidden / "work",
        )
        with writing_to(self.folder):
            work.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except Timeout:
                raise FileError(f"Another batch is writing to {self.folder}.") from None
        try:
            with writing_to(self.folder):
                _clear(work)  # What a killed batch left.
                permit = new_folder(work) / "permit"
                permit.touch()
            yield permit
        finally:
            _clear(work)
            lock.release()

    def admit(self, staged: Path, picture: bytes, record: Record, *, overwrite: bool) -> None:
        """The record goes first. It holds the result's checksum, so it vouches for no other file."""
        target = self.folder / record.name
        with writing_to(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            check_free(target, overwrite=overwrite)
            self.picture(record.name).write_bytes(picture)
            self._admit_uncertainty(staged_uncertainty(staged), record)
        with replacing(self._path(record.name, "record"), overwrite=True) as temporary:
            temporary.write_text(json.dumps(asdict(record)), encoding="ascii")
        with replacing(target, overwrite=overwrite) as temporary:
            shutil.move(staged, temporary)

    def _admit_uncertainty(self, staged: Path, record: Record) -> None:
        """The map of a result that is replaced goes with it, as it would mislead beside the new one."""
        target = self.uncertainty(record.name)
        if record.uncertainty:
            target.parent.mkdir(parents=True, exist_ok=True)
            with replacing(target, overwrite=True) as temporary:
                shutil.move(staged, temporary)
        elif target.exists():
            shutil.move(target, staged)


def staged_uncertainty(staged: Path) -> Path:
    return staged.with_name(f"std-{staged.name}")


def new_folder(parent: Path) -> Path:
    """Unlike mkdtemp's, it is open to a cluster's workers, and on Windows passes on the usual rights."""
    folder = parent / secrets.token_hex(4)
    folder.mkdir()
    return folder


def _clear(work: Path) -> None:
    for permit in list(work.glob("*/permit")):
        permit.unlink(missing_ok=True)
    for folder in list(work.glob("*")):
        shutil.rmtree(folder, ignore_errors=True)
