"""Linear interpolation among knots that spread out geometrically, several times as fast as `np.interp`."""

import numpy as np

from mrfstudio.kernels.jit import kernel

u64 = np.uint64
_SHIFT = 45
"""Dropping these bits of a double cuts each doubling into 128 cells."""


@kernel
def _follow(lines: np.ndarray, guide: np.ndarray, unit: float, x: np.ndarray) -> None:
    """In place. Each row of `lines` is where a line ends, a point on it, and its slope."""
    first, origin = lines[0, 0], np.float64(unit).view(np.int64)
    for i in range(len(x)):
        at = x[i]
        cell = u64(np.float64(unit + max(at - first, 0)).view(np.int64) - origin) >> u64(_SHIFT)
        line = u64(guide[min(cell, u64(len(guide) - 1))])
        line += u64(at > lines[line, 0])  # one step is usual, and too random for a branch
        while at > lines[line, 0]:
            line += u64(1)
        x[i] = lines[line, 2] + (at - lines[line, 1]) * lines[line, 3]


class Polyline:
    """Through these points, whose `xs` never fall, and on from either end at the slopes `beyond`."""

    def __init__(self, xs: np.ndarray, ys: np.ndarray, beyond: tuple[float, float] = (0, 0)) -> None:
        gaps = np.diff(xs)
        slopes = np.divide(np.diff(ys), gaps, out=np.zeros_like(gaps), where=gaps > 0)
        ends, starts = np.r_[xs, np.inf], np.r_[0, : len(xs)]
        self._lines = np.column_stack([ends, xs[starts], ys[starts], np.r_[beyond[0], slopes, beyond[1]]])
        self._unit = float(np.append(gaps[gaps > 0], 1)[0])
        low, high = np.array([self._unit, self._unit + (xs[-1] - xs[0])]).view(np.int64)
        # A cell early, since rounding may put a value in the next.
        edges = np.arange(low - (1 << _SHIFT), max(low, high), 1 << _SHIFT).view(float) - self._unit + xs[0]
        self._guide = np.searchsorted(xs, edges).astype(np.int32)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        y = np.array(x, float, order="C")
        _follow(self._lines, self._guide, self._unit, y.reshape(-1))
        return y
