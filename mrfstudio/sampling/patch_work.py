"""Pieces of a patch sweep on a pool of threads, and the padded arrays that the kernels read."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np

from mrfstudio.kernels.patch.lanes import WIDTH

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")
Work = Generator[None, None, None]


def in_order(work: Callable[[Piece], Outcome], pieces: Iterable[Piece], threads: int) -> Iterator[Outcome]:
    """Each piece's outcome, in order, so that sums do not depend on threads. Few are held at a time."""
    if threads == 1:
        yield from map(work, pieces)
        return
    with ThreadPoolExecutor(threads, "mrfstudio-patch") as pool:
        started: deque[Future[Outcome]] = deque()
        for piece in pieces:
            started.append(pool.submit(work, piece))
            if len(started) > threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()


def scratch(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line, with room after them for a kernel's last sixteen lanes."""
    size = math.prod(shape)
    room = np.zeros(size + 3 * WIDTH, np.float32)
    start = -room.ctypes.data // 4 % WIDTH
    return room[start : start + size].reshape(shape)


@cache
def taper(side: int, edge: float) -> np.ndarray:
    """Weights for a patch's pixels, falling towards `edge` at its sides, in rows of sixteen lanes."""
    line = edge + (1 - edge) * np.sin(np.pi * (np.arange(side) + 0.5) / side)
    return np.pad(np.outer(line, line), ((0, 0), (0, WIDTH - side))).astype(np.float32)


def starts(length: int, side: int, step: int, offset: int) -> np.ndarray:
    """Where patches start along an axis. Those that would cross a border are moved inside."""
    return np.unique(np.clip(np.arange(offset % step - step, length, step), 0, length - side))
