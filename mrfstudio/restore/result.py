"""What a run gives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mrfstudio.files import Image, Saved, write
from mrfstudio.restore.recipe import Recipe
from mrfstudio.sampling.trace import Trace


@dataclass(frozen=True, eq=False)
class Result:
    image: Any
    """The input's shape and units. A large one lives in a file, and is read by slicing."""
    std: Any
    """The posterior standard deviation; None for a MAP estimate."""
    energy: float | None
    """E(image), where the model has one and the image was not cut into overlapping tiles."""
    trace: Trace
    recipe: Recipe
    """What was asked, to reuse on other files."""
    resolved: Recipe
    """With every estimate filled in, to replay this run."""
    complete: bool
    """False after a stop."""
    source: Image
    notes: tuple[str, ...] = ()
    saved: Saved | None = None
    """Where `out=` put it."""

    def save(self, path: str | Path, *, dtype: Any = None, overwrite: bool = False) -> Saved:
        """Write it with the input's axes, calibration and type, and the resolved recipe."""
        return write(
            path, self.image, self.source, recipe=self.resolved.to_json(), dtype=dtype, overwrite=overwrite
        )
