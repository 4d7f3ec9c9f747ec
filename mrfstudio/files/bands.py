"""Pictures that decode or encode a band of rows at a time, in bounded memory."""

import math
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from mrfstudio.errors import FileError
from mrfstudio.files.lazy import BAND_SAMPLES, Array
from mrfstudio.files.raw import RawArray, SharedFile
from mrfstudio.files.source import Source
from mrfstudio.sampling.crew import available_cores

T = TypeVar("T")
U = TypeVar("U")
MOST_IN_MEMORY = 256 << 20


def band_rows(row_samples: int) -> int:
    return max(1, BAND_SAMPLES // row_samples)


def gathered(source: Source, shape: tuple[int, ...], dtype: np.dtype, bands: Iterable[np.ndarray]) -> Array:
    """The bands, one under another. A large picture goes to a nameless temporary file."""
    top = 0
    if math.prod(shape) * dtype.itemsize <= MOST_IN_MEMORY:
        pixels = np.empty(shape, dtype)
        for band in bands:
            pixels[top : top + len(band)] = band
            top += len(band)
        return pixels
    scratch = SharedFile(tempfile.TemporaryFile())  # noqa: SIM115
    source.resources.callback(scratch.discard)
    for band in bands:
        unwritten = np.ascontiguousarray(band, dtype).reshape(-1).view(np.uint8)
        try:
            scratch.write(top, unwritten)
        except OSError as error:
            raise FileError(
                f"Cannot unpack {source.path} into {tempfile.gettempdir()}: {error.strerror or error}."
            ) from error
        top += len(unwritten)
    return RawArray(scratch, 0, shape, dtype)


def on_all_cores(work: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map`, with only a few items taken ahead. They are taken on the caller's thread."""
    threads = min(available_cores(), 8)
    pending: deque[Future[U]] = deque()
    with ThreadPoolExecutor(threads, "mrfstudio-band") as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
