"""The row under the panes: the schedule editor, and the live energy and acceptance."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from mrfstudio.fields.models import DOWNHILL
from mrfstudio.gui.controls import Line, having, icon_button, label, row, tool
from mrfstudio.gui.document import Topic
from mrfstudio.gui.plot import card
from mrfstudio.gui.running import Runner
from mrfstudio.gui.schedule_edits import PRESETS
from mrfstudio.gui.schedule_plot import SchedulePlot
from mrfstudio.gui.schedule_table import ScheduleTable
from mrfstudio.gui.studio import Studio
from mrfstudio.gui.trace_plots import AcceptancePlot, EnergyPlot, Thinned
from mrfstudio.gui.worker import Report
from mrfstudio.sampling.schedule import Schedule

HOW = (
    "The temperature T of each sweep: hot explores, cold settles.\n"
    "Drag a knot. Double-click to add one; right-click to delete it.\n"
    "During a run you can still change the part to the right of the cursor."
)
REDRAW_MS = 125


class Annealing(QWidget):
    def __init__(self, studio: Studio, runner: Runner, undo: QAction) -> None:
        super().__init__()
        self._studio, self._document = studio, studio.document
        self.schedule, self.energy, self.acceptance = SchedulePlot(), EnergyPlot(), AcceptancePlot()
        self.table = ScheduleTable(self)
        self.hint = Line(role="muted")
        self.hint.setContentsMargins(6, 0, 0, 0)
        self.presets = self._presets()
        self.table_button = icon_button("table", "Type the schedule in a table", self.table.show)
        title = label("Schedule", "heading")
        for widget in (title, self.hint):
            widget.setToolTip(HOW)
        layout = row(spacing=8, margins=(8, 0))
        layout.setContentsMargins(4, 0, 8, 8)
        layout.addWidget(
            card(self.schedule, title, self.hint, self.presets, self.table_button, tool(undo)), 9
        )
        layout.addWidget(self.energy.in_card(), 7)
        layout.addWidget(self.acceptance.in_card(), 6)
        self.setLayout(layout)

        self.trace, self._piece, self._done = Thinned(), 0, 0
        self._redraw = QTimer(self, singleShot=True, interval=REDRAW_MS)
        self._redraw.timeout.connect(self._draw_trace)
        self.schedule.dragged.connect(self._on_dragged)
        self.schedule.edited.connect(self._on_edited)
        self.schedule.hinted.connect(self._show_hint)
        self.table.edited.connect(self._on_edited)
        runner.began.connect(self._clear_trace)
        runner.reported.connect(self._on_report)
        runner.ended.connect(self._on_ended)
        self._document.listen(self._show_schedule, Topic.RECIPE, Topic.PLAN)
        self._document.listen(self._clear_trace)

    def _presets(self) -> QToolButton:
        presets = having(QToolButton(), text="Presets", toolTip="Common schedules")
        presets.setProperty("role", "menu")
        presets.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        menu = QMenu(presets)
        self._automatic = menu.addAction("Automatic", partial(self._on_edited, None))
        menu.addSeparator()
        for title, make in PRESETS.items():
            menu.addAction(title, partial(self._apply, make))
        menu.aboutToShow.connect(lambda: self._automatic.setEnabled(self._document.is_idle))
        presets.setMenu(menu)
        return presets

    def _apply(self, make: Callable[[Schedule], Schedule]) -> None:
        if schedule := self._document.schedule:
            self._on_edited(make(schedule))

    def _on_dragged(self, schedule: Schedule) -> None:
        # A running chain gets the edit when the knot is let go: splicing adds knots of its own.
        if self._document.is_idle:
            self._studio.change(dragging=True, schedule=schedule)

    def _on_edited(self, schedule: Schedule | None) -> None:
        self._studio.change(schedule=schedule)
        self._document.history.end_drag()
        self._show_schedule()

    def _show_schedule(self) -> None:
        schedule = self._document.schedule
        self.schedule.set_schedule(schedule)
        for control in (self.presets, self.table_button, self.table):
            control.setEnabled(schedule is not None)
        if schedule:
            self.table.set_schedule(schedule)
        self._show_hint("")
        if not self.trace.sweeps:
            self._name_acceptance()
            self._draw_trace()

    def _name_acceptance(self) -> None:
        model = self._document.model
        sampler = self._document.recipe.sampler or self._document.estimated("sampler")
        self.acceptance.set_meaning(sampler, model.name if model else None, bool(model and model.labels))

    def _show_hint(self, hint: str) -> None:
        document = self._document
        if not hint and document.recipe.sampler in DOWNHILL:
            hint = "only its length counts"
        elif not hint and document.schedule:
            hint = f"{document.schedule.sweeps:,} sweeps" + ", automatic" * (not document.recipe.schedule)
        self.hint.setText(hint)

    def _clear_trace(self) -> None:
        self.trace, self._piece, self._done = Thinned(), 0, 0
        self._name_acceptance()
        self._draw_trace()

    def _on_report(self, report: Report) -> None:
        for piece, trace in report.traces:
            if piece != self._piece:
                self.trace, self._piece = Thinned(), piece
            self.trace.extend(trace)
        self._done = report.progress.sweep
        if not self._redraw.isActive():
            self._redraw.start()

    def _on_ended(self) -> None:
        self._done = 0
        self._draw_trace()

    def _draw_trace(self) -> None:
        schedule, columns = self._document.schedule, self.trace.columns()
        self.schedule.set_sweeps_done(self._done)
        for plot in (self.energy, self.acceptance):
            plot.show_trace(columns, schedule.sweeps if schedule else 100)
