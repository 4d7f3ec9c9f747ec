"""Small filters over a whole plane, which goes on past its borders as its outermost pixels."""

import numpy as np

from mrfstudio.kernels.jit import inline, kernel
from mrfstudio.kernels.patch.lanes import Pointer, pointer, skip
from mrfstudio.kernels.patch.sharing import Thread, across, down, shared

f32 = np.float32


@inline
def _row(plane: np.ndarray, row: int) -> Pointer:
    return skip(pointer(plane), min(max(row, 0), len(plane) - 1) * plane.shape[1])


@shared
def shrink(thread: Thread, out: np.ndarray, plane: np.ndarray) -> None:
    """The means of 2 × 2 blocks."""
    for row in down(thread, len(out)):
        line, upper, lower = _row(out, row), _row(plane, 2 * row), _row(plane, 2 * row + 1)
        for column in across(thread, out.shape[1]):
            left, right = 2 * column, min(2 * column + 1, plane.shape[1] - 1)
            line[column] = (upper[left] + lower[left] + (upper[right] + lower[right])) * f32(0.25)


@shared
def blur(thread: Thread, out: np.ndarray, plane: np.ndarray) -> None:
    """By 1, 2, 1 along both axes."""
    for row in down(thread, len(out)):
        line, above, level, below = (
            _row(out, row),
            _row(plane, row - 1),
            _row(plane, row),
            _row(plane, row + 1),
        )
        for column in across(thread, out.shape[1]):
            left, right = max(column - 1, 0), min(column + 1, out.shape[1] - 1)
            corners = above[left] + above[right] + below[left] + below[right]
            sides = above[column] + below[column] + level[left] + level[right]
            line[column] = corners * f32(1 / 16) + sides * f32(1 / 8) + level[column] * f32(1 / 4)


@shared
def enlarge(thread: Thread, out: np.ndarray, plane: np.ndarray) -> None:
    """Bilinear, to twice the size."""
    for row in down(thread, len(out)):
        line, near, far = _row(out, row), _row(plane, row >> 1), _row(plane, (row >> 1) + 2 * (row & 1) - 1)
        for column in across(thread, out.shape[1]):
            close = column >> 1
            apart = min(max(close + 2 * (column & 1) - 1, 0), plane.shape[1] - 1)
            sides = near[apart] + far[close]
            line[column] = near[close] * f32(9 / 16) + sides * f32(3 / 16) + far[apart] * f32(1 / 16)


@kernel
def rescale(out: np.ndarray, plane: np.ndarray, old: float, factor: float, new: float) -> None:
    """Move the level `old` to `new`, and stretch by `factor`, in double precision."""
    for row in range(len(out)):
        for column in range(out.shape[1]):
            out[row, column] = (plane[row, column] - old) * factor + new
