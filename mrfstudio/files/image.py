"""Pixels with their axes and calibration."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mrfstudio.errors import ImageError


@dataclass(frozen=True, eq=False)
class Image:
    data: Any
    axes: str
    pixel_size: dict[str, float] | None = None
    frame_interval: float | None = None
    channel_names: tuple[str, ...] = ()
    channel_colours: tuple[str, ...] = ()
    """One "#rrggbb" a channel, or none."""
    path: Path | None = None
    series: int = 0
    series_names: tuple[str, ...] = ()
    axes_guessed: bool = False
    notes: tuple[str, ...] = ()
    recipe: str | None = None

    @classmethod
    def from_array(cls, array: Any, axes: str | None = None) -> "Image":
        array = np.asarray(array)
        if axes is None and array.ndim == 2:
            axes = "YX"
        elif axes is None and array.ndim == 3 and array.shape[-1] in (3, 4):
            axes = "YXS"
        if axes is None or len(axes) != array.ndim or not array.size:
            raise ImageError(f"Name the axes of an array of shape {array.shape} with axes=.")
        return cls(array, axes)

    @property
    def plane_axes(self) -> str:
        return self.axes.replace("S", "").replace("C", "")[-2:]

    def with_axes(self, axes: str) -> "Image":
        from dataclasses import replace

        return replace(self, axes=axes, axes_guessed=False)

    def close(self) -> None:
        """Release the file."""
