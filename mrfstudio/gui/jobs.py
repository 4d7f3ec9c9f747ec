"""From the document to a job, on the whole image or a crop, and from its outcome to sources for the panes."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from mrfstudio.gui.document import FREE_OF_ESTIMATES, Document, Run
from mrfstudio.gui.planes import At, Crop, Source, planes_of
from mrfstudio.restore.recipe import Recipe
from mrfstudio.restore.scores import removed

if TYPE_CHECKING:
    from mrfstudio.restore.job import Job


class Work:
    """Made on the window's thread; started and finished on another."""

    def __init__(self, document: Document, crop: Crop | None = None) -> None:
        self._subject, self._missing = document.subject, document.mask.missing
        self._plan = document.plan if document.plan_holds(exactly=crop is None) else None
        earlier = document.whole_run.result if document.whole_run else None
        self._earlier = earlier.image if earlier and document.recipe.start == "result" else None
        self.asked = (document.recipe, document.mask.version)
        self.run = Run(*self.asked, crop)

    def start(self) -> "Job":
        from mrfstudio.restore.job import Job
        from mrfstudio.restore.plan import plan

        self._started = time.monotonic()
        self._image, missing, recipe = self._subject.image, self._missing, self.run.recipe
        if crop := self.run.crop:
            recipe = _for_crop(recipe, (self._plan or plan(self._image, recipe, missing)).resolved)
            if self._earlier is not None:
                self._earlier = crop.cut(replace(self._image, data=self._earlier)).data
            self._image = crop.cut(self._image)
            missing = None if missing is None else missing[crop.box.slices].copy()
        elif self._plan:
            recipe = self._plan.resolved  # The same run, without measuring again.
        self._job = Job(self._image, recipe, missing, start=self._earlier)
        return self._job

    def expose(self) -> None:
        """Give the run sources, which may be read only between the job's steps."""
        sample, estimate = partial(self._frame, "sample"), partial(self._frame, "estimate")
        self.run.sources = {"sample": self._placed(sample), **self._outcome(estimate)}

    def finish(self) -> Run:
        result = replace(self._job.result(), recipe=self.run.recipe)
        sources = self._outcome(planes_of(result.image, self._image))
        if result.std is not None:
            sources["std"] = self._placed(planes_of(result.std, self._image), _zeros)
        self.run.seconds = time.monotonic() - self._started
        self.run.result, self.run.sources = result, sources
        del self._job
        return self.run

    def _outcome(self, estimate: Source) -> dict[str, Source]:
        noisy = planes_of(self._image.data, self._image)

        def difference(at: At, rows: slice, columns: slice) -> np.ndarray:
            return removed(noisy(at, rows, columns), estimate(at, rows, columns))

        return {"estimate": self._placed(estimate), "removed": self._placed(difference, _zeros)}

    def _frame(self, what: Literal["sample", "estimate"], at: At, rows: slice, columns: slice) -> np.ndarray:
        at = {axis: index for axis, index in at.items() if axis in self._image.axes}
        return self._job.frame(what, rows, columns, at)

    def _placed(self, source: Source, around: Callable[[Source], Source] = lambda noisy: noisy) -> Source:
        """Around a crop goes the input, or something made from it."""
        crop, subject = self.run.crop, self._subject
        return crop.placed(source, around(subject.source), subject.shape) if crop else source


def _zeros(like: Source) -> Source:
    return lambda at, rows, columns: np.zeros(like(at, rows, columns).shape, np.float32)


def _for_crop(asked: Recipe, whole: Recipe) -> Recipe:
    """A crop is too small to measure well, so it borrows what was found in the whole image."""
    own = {name: getattr(asked, name) for name in (*FREE_OF_ESTIMATES, "burn_in")}
    if whole.neighbours == 6:
        own |= {"neighbours": 4, "z_coupling": None, "alpha": asked.alpha}
    return whole.replace(**own)
