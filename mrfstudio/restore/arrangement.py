"""An image's own axes, seen as blocks of (sample, z, row, column)."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from mrfstudio.errors import ImageError
from mrfstudio.files import Image

WHOLE = slice(None)


class Place(NamedTuple):
    at: Mapping[str, int]
    """An index for each axis that the block does not span."""
    z: slice = WHOLE
    rows: slice = WHOLE
    columns: slice = WHOLE


class Arrangement:
    """Blocks span the picture, its colour samples, and the first of the axes `coupled` that the image has."""

    def __init__(self, image: Image, missing: Any = None, coupled: str = "") -> None:
        self.image, self.axes = image, image.axes
        self.sizes: dict[str, int] = dict(zip(image.axes, image.data.shape, strict=True))
        self.rows, self.columns = tuple(image.plane_axes)
        self.depth = next((a for a in coupled if self.sizes.get(a, 1) > 1 and a not in image.plane_axes), "")
        self.shape = (self.sizes.get(self.depth, 1), self.sizes[self.rows], self.sizes[self.columns])
        self.colours = 3 if self.sizes.get("S", 1) >= 3 else 1
        self.channels = self.sizes.get("C", 1)
        spanned = [axis for axis in ("S", self.depth, self.rows, self.columns) if axis in self.sizes]
        self.others = [axis for axis in self.axes if axis not in spanned]
        self._order = [self.axes.index(axis) for axis in self.others + spanned]
        self.mask = None if missing is None else self._spread(np.asarray(missing))

    def _spread(self, mask: np.ndarray) -> np.ndarray:
        if mask.dtype.kind not in "biuf":
            raise ImageError("The mask of missing pixels should be an array of True and False.")
        for axes in (self.axes, self.axes.replace("S", ""), self.image.plane_axes):
            if mask.shape == tuple(size for axis, size in self.sizes.items() if axis in axes):
                mask = mask.reshape([size if axis in axes else 1 for axis, size in self.sizes.items()])
                return np.broadcast_to(mask.astype(bool, copy=False), self.image.data.shape)
        raise ImageError(
            f"The mask of missing pixels has shape {mask.shape}, but the image {self.image.data.shape}."
        )

    def positions(self, channel: int) -> Iterator[dict[str, int]]:
        ranges = [[channel] if axis == "C" else range(self.sizes[axis]) for axis in self.others]
        return (dict(zip(self.others, indices, strict=True)) for indices in product(*ranges))

    def index(self, place: Place) -> tuple[slice, ...]:
        fixed = {axis: slice(index, index + 1) for axis, index in place.at.items() if axis in self.others}
        slices = {**fixed, self.depth: place.z, self.rows: place.rows, self.columns: place.columns}
        return tuple(slices.get(axis, WHOLE) for axis in self.axes)

    def block(self, array: Any, place: Place) -> np.ndarray:
        """A block of an array shaped like the image, alpha included."""
        block = np.asarray(array[self.index(place)]).transpose(self._order)
        depth = block.shape[-3] if self.depth else 1
        return block.reshape(self.sizes.get("S", 1), depth, *block.shape[-2:])

    def store(self, array: Any, place: Place, block: np.ndarray) -> None:
        spanned = [
            size
            for size, there in zip(block.shape, ("S" in self.axes, self.depth, 1, 1), strict=True)
            if there
        ]
        array[self.index(place)] = block.reshape([1] * len(self.others) + spanned).transpose(
            np.argsort(self._order)
        )

    def known(self, block: np.ndarray, place: Place, colours: int) -> tuple[np.ndarray, np.ndarray | None]:
        """A block's first `colours` samples, all finite, and which of them are missing, if any."""
        pixels = block[:colours].view(np.uint8) if block.dtype == bool else block[:colours]
        missing = None if self.mask is None else self.block(self.mask, place)[:colours]
        if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels)).all():
            missing = ~finite if missing is None else missing | ~finite
        if missing is None or not missing.any():
            return pixels, None
        # What lay under the mask must not sway any estimate.
        stand_ins = [
            0 if holes.all() else plane.flat[holes.argmin()]
            for plane, holes in zip(pixels, missing, strict=True)
        ]
        return np.where(missing, np.array(stand_ins, pixels.dtype).reshape(-1, 1, 1, 1), pixels), missing

    def plane(self, at: Mapping[str, int], rows: slice = WHOLE, columns: slice = WHOLE) -> Place:
        z = at.get(self.depth, 0)
        return Place({axis: at.get(axis, 0) for axis in self.others}, slice(z, z + 1), rows, columns)
