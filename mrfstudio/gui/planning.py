"""Keep the automatic settings up to date, so that they show before a run."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, QTimer

from mrfstudio.files import Image
from mrfstudio.gui.document import Topic
from mrfstudio.gui.studio import Studio
from mrfstudio.restore.recipe import Recipe

if TYPE_CHECKING:
    from mrfstudio.restore.plan import Plan


def _plan(image: Image, recipe: Recipe, missing: np.ndarray | None) -> "Plan":
    from mrfstudio.restore.plan import plan

    return plan(image, recipe, missing)


class Planner(QObject):
    def __init__(self, studio: Studio) -> None:
        super().__init__(studio)
        self._studio, self._document = studio, studio.document
        self._lane = studio.lane("plan")
        self._lull = QTimer(self, singleShot=True, interval=250)
        self._lull.timeout.connect(self._ask)
        self._question: tuple[object, ...] = ()
        self._kind: tuple[object, ...] = ()
        self._document.listen(self._on_change, Topic.RECIPE, Topic.MASK, Topic.PHASE)

    @property
    def busy(self) -> bool:
        return self._lane.busy or self._lull.isActive()

    def _on_change(self) -> None:
        document, recipe = self._document, self._document.recipe
        kind = (document.subject, recipe.model, recipe.preset == "document")
        if kind != self._kind:
            # Another model's figures would mislead, even for a moment.
            self._kind = kind
            document.set_plan(None)
            self._ask()
        elif document.is_idle and self._question != self._present_question():
            self._lull.start()

    def _present_question(self) -> tuple[object, ...]:
        return (self._document.subject, self._document.recipe, self._document.mask.version)

    def _ask(self) -> None:
        document, self._question = self._document, self._present_question()
        self._lull.stop()
        work = partial(_plan, document.subject.image, document.recipe, document.mask.missing)
        self._lane.submit(work, document.set_plan)
