"""A bounded sample of one channel, in units that do not depend on its scale or offset."""

from dataclasses import dataclass
from typing import Self

import numpy as np

PIXELS = 1 << 20
CROP = 256


@dataclass(frozen=True)
class Sample:
    """Arrays are (plane, row, column)."""

    planes: np.ndarray
    """(pixel − centre) / span, as float32; 0 where missing."""
    missing: np.ndarray
    centre: float
    span: float
    floor: float | None
    ceiling: float | None
    """Extreme levels that more pixels have than a tail would put there."""
    at_floor: np.ndarray
    at_ceiling: np.ndarray

    @classmethod
    def of(cls, planes: np.ndarray, missing: np.ndarray | None) -> Self:
        pixels = _crops(planes)
        missing = np.zeros(pixels.shape, bool) if missing is None else _crops(missing)
        known = pixels[~missing] if missing.any() else pixels
        if not known.size:
            known = np.zeros(1)
        lowest, highest = float(known.min()), float(known.max())
        centre = float(np.clip(known.mean(dtype=float), lowest, highest))
        centred = np.subtract(pixels, centre, dtype=float)
        centred[missing] = 0
        centred /= highest - lowest or 1
        ends = [(pixels == level) & ~missing for level in (known.min(), known.max())]
        piled = [highest > lowest and np.count_nonzero(end) >= max(4, 2e-5 * known.size) for end in ends]
        if piled[1] and (top := np.count_nonzero(ends[1])) < 50:
            piled[1] = top > np.count_nonzero(known == known[known < known.max()].max())
        return cls(
            centred.astype(np.float32),
            missing,
            centre,
            highest - lowest,
            lowest if piled[0] else None,
            highest if piled[1] else None,
            ends[0] & piled[0],
            ends[1] & piled[1],
        )


def trimmed(pixels: np.ndarray, missing: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """Without the margins that are missing in every channel, so that crops cannot miss a small region."""
    if missing is None or missing.all():
        return pixels, missing
    box = [slice(None)]
    for others in ((0, 2, 3), (0, 1, 3), (0, 1, 2)):
        first, last = np.flatnonzero(~missing.all(axis=others))[[0, -1]]
        box.append(slice(first // 8 * 8, last + 1))  # a JPEG's blocks stay in line with ours
    return pixels[tuple(box)], missing[tuple(box)]


def _crops(planes: np.ndarray) -> np.ndarray:
    """About `PIXELS` pixels, as crops spread over the planes."""
    if planes.size <= 1.5 * PIXELS:
        return planes
    rows = min(CROP, planes.shape[1])
    columns = min(CROP * CROP // rows, planes.shape[2])
    rows = min(CROP * CROP // columns, planes.shape[1])
    grid = (len(planes), planes.shape[1] // rows, planes.shape[2] // columns)
    # Steps of the golden ratio do not fall in line with the grid.
    picks = np.unique((np.arange(PIXELS // (rows * columns)) * 0.6180339887 % 1 * np.prod(grid)).astype(int))
    places = zip(*np.unravel_index(picks, grid), strict=True)
    return np.stack(
        [planes[z, y * rows : (y + 1) * rows, x * columns : (x + 1) * columns] for z, y, x in places]
    )
