"""Whether what stands under a result's name may be kept, or replaced."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mrfstudio.errors import FileError, SettingError
from mrfstudio.files import checksum
from mrfstudio.restore.batch.journal import Journal, Record
from mrfstudio.restore.batch.sources import Source

WAY_OUT = "Choose another folder, or ask to overwrite."


class OtherSettingsError(SettingError):
    """The output folder holds results that other settings made."""

    def __init__(self, folder: Path, settings: list[str]) -> None:
        super().__init__(f"{folder} holds results of other settings ({', '.join(settings)}). {WAY_OUT}")
        self.settings = settings


def check_same_method(records: Iterable[Record], method: dict[str, Any], folder: Path) -> None:
    """The whole batch is refused, since a folder half done one way and half another would mislead."""
    for record in records:
        if changed := [
            name for name in record.method | method if record.method.get(name) != method.get(name)
        ]:
            raise OtherSettingsError(folder, changed)


def objection(
    journal: Journal,
    target: Path,
    record: Record | None,
    source: Source,
    source_checksum: str,
    method: dict[str, Any],
) -> str | None:
    """Why the file at `target` is not this source's finished result, if it is not."""
    if record is None:
        return f"{target} already exists, and no batch recorded it. {WAY_OUT}"
    if record.method != method:
        return f"{target} was made with other settings. {WAY_OUT}"
    if (record.source_checksum, record.series) != (source_checksum, source.series):
        if record.source != str(source.path):
            return f"{target} was made from another file, {record.source}. {WAY_OUT}"
        return f"{source.path} has changed since {target} was made from it. {WAY_OUT}"
    if checksum(target) != record.checksum:
        return f"{target} has changed since it was saved. {WAY_OUT}"
    spread = journal.uncertainty(record.name)
    if record.uncertainty and not (spread.exists() and checksum(spread) == record.uncertainty):
        return f"{spread} has changed or gone since it was saved. {WAY_OUT}"
    return None


class Inputs:
    """Files that no result may replace or be written into, by whatever link or spelling."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._known = {mark for path in paths for mark in self._marks(path)}

    @staticmethod
    def _marks(path: Path) -> list[object]:
        try:
            status = path.stat()
        except OSError:
            return []
        # Some network drives number no files.
        return [os.path.realpath(path), *[(status.st_dev, status.st_ino)] * bool(status.st_ino)]

    def protect(self, target: Path) -> None:
        if any(mark in self._known for place in (target, *target.parents) for mark in self._marks(place)):
            raise FileError(f"Cannot write {target}: that would change an input. Choose another folder.")
