"""Restoring one image of a batch, here or on a cluster's worker. It writes only where the batch works."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mrfstudio import __version__
from mrfstudio.errors import Error, FileError
from mrfstudio.files import checksum
from mrfstudio.restore.batch.contact import comparison
from mrfstudio.restore.batch.journal import new_folder, staged_uncertainty
from mrfstudio.restore.batch.method import Method
from mrfstudio.restore.batch.sharing import Measured
from mrfstudio.restore.batch.sources import Source, content
from mrfstudio.restore.batch.wording import settings_in_words
from mrfstudio.restore.denoise import denoise
from mrfstudio.restore.job import Progress


@dataclass(frozen=True)
class Task:
    source: Source
    method: Method
    target: Path
    permit: Path
    """The work goes on while this file exists, which is a signal that reaches any machine."""
    threads: int | None
    device: str = "auto"
    version: str = __version__


@dataclass(frozen=True)
class Made:
    staged: Path
    checksum: str
    source_checksum: str
    picture: bytes
    facts: dict[str, Any]
    uncertainty: str | None
    """The checksum of its map, which waits at `staged_uncertainty(staged)`."""


def restore(task: Task, watch: Callable[[float], None] | None = None) -> Made:
    def should_stop(report: Progress) -> bool:
        if watch:
            watch(report.fraction)
        return not task.permit.exists()

    if task.version != __version__:
        raise Error(f"A worker has MRF Studio {__version__}, and this batch needs {task.version}.")
    if not task.permit.exists():
        raise FileError(
            f"A worker cannot see {task.target.parent}. It needs the same paths as this computer."
        )
    started, method = time.perf_counter(), task.method
    # A folder for each attempt: a worker given up for dead may yet be writing.
    staged = new_folder(task.permit.parent) / task.target.name
    spread = staged_uncertainty(staged) if method.uncertainty else None
    source_checksum = content(task.source.files)
    try:
        with method.open(task.source.path, task.source.series) as image:
            result = denoise(
                image,
                recipe=method.recipe,
                missing=method.missing,
                threads=task.threads,
                device=task.device,
                progress=should_stop,
                out=staged,
                uncertainty=spread,
                dtype=method.dtype,
            )
            if not result.saved:
                raise Error("It was stopped.")
            picture, own = comparison(image, result.image), Measured.of(image, result.resolved)
    except Error as error:
        raise Error(str(error).replace(str(staged), str(task.target))) from None
    facts = {
        "kind": own.kind,
        "measure": own.measure,
        "noise": own.noise,
        "model": own.model,
        "settings": settings_in_words(result.resolved),
        "notes": (*image.notes, *result.notes, *result.saved.notes),
        "seconds": round(time.perf_counter() - started, 3),
    }
    return Made(
        staged, checksum(staged), source_checksum, picture, facts, checksum(spread) if spread else None
    )
