"""A sample of one channel, small enough to estimate settings from."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from mrfstudio.restore.arrangement import Arrangement

WHOLE_PLANE = 25 << 20
"""A single plane is surveyed whole up to this many pixels."""
PIXELS = 4 << 20
CROP = 512
MAX_PLANES = 64


@dataclass(frozen=True)
class Survey:
    pixels: np.ndarray
    """(colour, plane or crop, row, column)."""
    missing: np.ndarray | None
    complete: bool
    """It holds every pixel of the channel."""

    @cached_property
    def values(self) -> np.ndarray:
        """The known pixels, as (colour, pixel)."""
        flat = self.pixels.reshape(len(self.pixels), -1)
        return flat if self.missing is None else flat[:, ~self.missing.any(0).ravel()]

    def is_grey(self) -> bool:
        """The three colours are the same everywhere."""
        return self.complete and all(
            np.array_equal(self.pixels[0, :, ::step], other[:, ::step])
            for step in (16, 1)
            for other in self.pixels[1:]
        )

    def first_colour(self) -> "Survey":
        missing: Any = None if self.missing is None else self.missing.any(0, keepdims=True)
        return Survey(self.pixels[:1], missing, self.complete)

    def without_flat_planes(self) -> "Survey":
        """A dropped frame or an empty border says nothing about the noise elsewhere."""
        varied = ~flat_planes(self.pixels) if self.pixels.shape[1] > 1 else np.ones(1, bool)
        if varied.all() or not varied.any():
            return self
        return Survey(
            self.pixels[:, varied], None if self.missing is None else self.missing[:, varied], False
        )


def flat_planes(pixels: np.ndarray) -> np.ndarray:
    return (pixels.min((2, 3)) == pixels.max((2, 3))).all(0)


def spread(size: int, side: int, count: int) -> list[slice]:
    """Up to `count` stretches of this length that do not overlap, evenly spread."""
    side = min(side, size)
    count = max(1, min(count, size // side))
    starts = ((2 * np.arange(count) + 1) * size // count - side) // 2
    return [slice(int(start), int(start) + side) for start in starts]


def survey(arrangement: Arrangement, channel: int) -> Survey:
    """`arrangement` must couple no axis."""
    positions, (_, height, width) = list(arrangement.positions(channel)), arrangement.shape
    if height * width <= (WHOLE_PLANE if len(positions) == 1 else PIXELS // 4):
        crops, planes = [(slice(None), slice(None))], min(MAX_PLANES, max(1, PIXELS // (height * width)))
    else:
        planes = min(4, len(positions))
        across = int((PIXELS / planes) ** 0.5 / CROP)
        crops = list(product(spread(height, CROP, across), spread(width, CROP, across)))
    chosen = [positions[stretch.start] for stretch in spread(len(positions), 1, planes)]
    places = [arrangement.plane(at, *crop) for at in chosen for crop in crops]
    parts = [
        arrangement.known(arrangement.block(arrangement.image.data, p), p, arrangement.colours)
        for p in places
    ]
    complete = len(chosen) == len(positions) and parts[0][0].shape[2:] == (height, width)
    if len(parts) == 1:
        return Survey(*parts[0], complete)
    missing = None
    if any(holes is not None for _, holes in parts):
        missing = np.concatenate(
            [np.zeros(p.shape, bool) if holes is None else holes for p, holes in parts], 1
        )
    return Survey(np.concatenate([pixels for pixels, _ in parts], 1), missing, complete)
