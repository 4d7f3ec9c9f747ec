"""The two plain controls, strength and quality, and the advanced form."""

import math
import re
from functools import partial
from typing import Any

from PySide6.QtWidgets import QButtonGroup, QCheckBox

from mrfstudio.errors import SettingError
from mrfstudio.gui.controls import Fold, Section, Slider, button, column, framed, having, label, row
from mrfstudio.gui.document import Topic
from mrfstudio.gui.forms import Form, options_of
from mrfstudio.gui.planes import stack_sizes
from mrfstudio.gui.studio import Studio
from mrfstudio.gui.words import number
from mrfstudio.restore.recipe import Recipe

STEPS_TO_DOUBLE = 20
QUALITIES = {
    "fast": "A quick result, for a first look or many files",
    "balanced": "Nearly the best, in much less time",
    "best": "The cleanest result, and the slowest",
}
ELSEWHERE = ("preset", "strength", "noise", "schedule", "skip", "classes")
"""Settings with controls of their own."""


class RecipeForm(Form):
    """Some of the recipe's settings, bound to the document."""

    def __init__(self, studio: Studio) -> None:
        super().__init__(Recipe.model_fields)
        self._studio = studio
        self.changed.connect(self._change)
        self.browse_wanted.connect(self._browse)
        self.refused.connect(self._refuse)

    def refresh(self) -> None:
        document, model = self._studio.document, self._studio.document.model
        allowed: dict[str, Any] = {"neighbours": (4, 8, 6) if _is_volume(self._studio) else (4, 8)}
        if document.whole_run is None and document.recipe.start != "result":
            allowed["start"] = [how for how in options_of(Recipe.model_fields["start"]) if how != "result"]
        if model:
            allowed |= {"sampler": model.samplers, "estimate": model.estimates}
        self.set_values(dict(document.recipe), dict(document.plan.resolved) if document.plan else {}, allowed)

    def _change(self, name: str, value: Any) -> None:
        field = Recipe.model_fields[name]
        try:
            self._studio.document.change(**{name: field.default if value is None else value})
        except SettingError as error:
            self._refuse(SettingError(re.sub(rf"^{name}\b(?= should)", field.title or name, str(error))))
        self.refresh()

    def _browse(self, name: str) -> None:
        title = Recipe.model_fields[name].title or name
        if path := self._studio.prompts.path_to_open(title, f"{title}s", (".npz",)):
            self._change(name, str(path))

    def _refuse(self, error: Exception) -> None:
        self._studio.complain(error)
        self.refresh()


def _is_volume(studio: Studio) -> bool:
    return stack_sizes(studio.document.subject.image).get("Z", 1) > 1


class SettingsSection(Section):
    def __init__(self, studio: Studio) -> None:
        super().__init__()
        self._studio, self._document = studio, studio.document
        tip = Recipe.model_fields["strength"].description or ""
        self.strength = Slider(-2 * STEPS_TO_DOUBLE, 2 * STEPS_TO_DOUBLE, tip, wheel=False)
        self.strength.setAccessibleName("Strength")
        self.strength.valueChanged.connect(self._on_strength)
        self.strength.sliderReleased.connect(lambda: self._document.history.end_drag())
        self.figure = label(role="muted")
        self.reset = button(
            "Reset", partial(studio.change, strength=1.0), "Back to the estimated strength", "link"
        )
        self.qualities = {}
        group = QButtonGroup(self)
        for name, tip in QUALITIES.items():
            self.qualities[name] = button(
                name.capitalize(), partial(studio.change, preset=name), tip, "choice"
            )
            self.qualities[name].setCheckable(True)
            group.addButton(self.qualities[name])
        self._quality = framed(row(*self.qualities.values(), spacing=4))
        self.classes = RecipeForm(studio)
        self.preview = having(QCheckBox("Preview changes"), checked=True)
        self.preview.setToolTip("While you change a setting, show its effect on the part in view")
        heading = row(label("Strength", "heading"), None, self.reset, self.figure)
        heading.addStrut(self.reset.sizeHint().height() + 2)
        self.fill(heading, self.strength, self._quality, self.classes, self.preview)
        self._document.listen(self._refresh, Topic.RECIPE, Topic.PLAN, Topic.PHASE)

    def _on_strength(self, position: int) -> None:
        strength = float(number(2 ** (position / STEPS_TO_DOUBLE)))
        self._studio.change(dragging=self.strength.isSliderDown(), strength=strength)

    def _refresh(self) -> None:
        recipe = self._document.recipe
        strength = recipe.one("strength") or 1.0
        self.strength.set_quietly(round(STEPS_TO_DOUBLE * math.log2(strength)))
        self.figure.setText("as estimated" if recipe.strength == 1 else f"{strength:.2f} ×")
        self.reset.setVisible(recipe.strength != 1)
        self._quality.setVisible(recipe.preset in QUALITIES)
        if recipe.preset in QUALITIES:
            self.qualities[recipe.preset].setChecked(True)
        self.classes.set_fields(["classes"] * (recipe.model == "potts"))
        self.classes.setVisible(recipe.model == "potts")
        self.classes.refresh()
        self.setEnabled(self._document.is_idle)


class AdvancedSection(Section):
    def __init__(self, studio: Studio) -> None:
        super().__init__()
        self._studio, self._document = studio, studio.document
        self.form = RecipeForm(studio)
        self.about = label(role="muted", wrap=True)
        self.reset = button("Reset all settings", lambda: self._document.set_recipe(Recipe()), role="link")
        self._content = framed(column(self.about, self.form, row(self.reset, None), spacing=8))
        self.fold = Fold("Advanced", self._content)
        self.fill(self.fold)
        self._document.listen(self._refresh, Topic.RECIPE, Topic.PLAN, Topic.PHASE)

    def _refresh(self) -> None:
        document, model = self._document, self._document.model
        recipe, taken = document.recipe, set[str]()
        if model:
            averaged = (recipe.estimate or document.estimated("estimate")) != "map"
            matters = {
                "z_coupling": _is_volume(self._studio),
                "paper_window": recipe.preset == "document",
                "burn_in": averaged,
                "sampler": len(model.samplers) > 1,
                "estimate": len(model.estimates) > 1,
            }
            shown = (name for name in model.settings if matters.get(name, True) or name in recipe.given())
            taken = set(shown) - set(ELSEWHERE)
        self.form.set_fields(name for name in Recipe.model_fields if name in taken)
        self.form.refresh()
        self.about.setText(f"{model.title}. {model.summary}" if model else "")
        self.reset.setEnabled(document.recipe != Recipe())
        self._content.setEnabled(document.is_idle)
