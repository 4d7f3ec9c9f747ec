"""From the document to a job, on the whole image or a crop, and from its outcome to sources for the panes."""

import time
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mrfstudio.gui.document import Document, Run
from mrfstudio.gui.planes import At, Crop, Source, planes_of
from mrfstudio.restore.recipe import Recipe

if TYPE_CHECKING:
    from mrfstudio.restore.job import Job


class Work:
    """Made on the window's thread; started and finished on another."""

    job: "Job"

    def __init__(self, document: Document, crop: Crop | None = None) -> None:
        self._subject, self._missing = document.subject, document.mask.missing
        self._recipe = _for_crop(document) if crop else document.recipe
        self.run = Run(document.recipe, document.mask.version, crop)

    def start(self) -> "Job":
        from mrfstudio.restore.job import Job

        self._started = time.monotonic()
        self._image, missing = self._subject.image, self._missing
        if crop := self.run.crop:
            self._image = crop.cut(self._image)
            missing = None if missing is None else missing[crop.box.slices].copy()
        self.job = Job(self._image, self._recipe, missing)
        return self.job

    def live_sources(self) -> dict[str, Source]:
        """To be read only between the job's steps, or after its last."""
        return {what: self._placed(partial(self._frame, what)) for what in ("sample", "estimate")}

    def finish(self) -> Run:
        result = self.job.result()
        sources = self.live_sources() | {"estimate": self._placed(planes_of(result.image, self._image))}
        if result.std is not None:
            sources["std"] = self._placed(planes_of(result.std, self._image), around=self._nothing)
        self.run.seconds = time.monotonic() - self._started
        self.run.result, self.finished_sources = result, sources
        return self.run

    def _frame(self, what: str, at: At, rows: slice, columns: slice) -> np.ndarray:
        at = {axis: index for axis, index in at.items() if axis in self._image.axes}
        return self.job.frame(what, rows, columns, at)

    def _nothing(self, at: At, rows: slice, columns: slice) -> np.ndarray:
        return np.zeros(self._subject.source(at, rows, columns).shape, np.float32)

    def _placed(self, source: Source, around: Source | None = None) -> Source:
        crop, subject = self.run.crop, self._subject
        return crop.placed(source, around or subject.source, subject.shape) if crop else source


def _for_crop(document: Document) -> Recipe:
    """A crop is too small to measure well, so it borrows what was found in the whole image."""
    recipe, model = document.recipe, document.model
    if model is None:
        return recipe
    found = ("noise", "flip_rate", "classes", "means")
    borrowed = {name: document.estimated(name) for name in found if name in model.settings}
    return recipe.replace(
        model=model.name, **{k: v for k, v in borrowed.items() if getattr(recipe, k) is None}
    )
