"""The row under the graph: the schedule editor, the energy, and the marginals."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QApplication, QFrame, QWidget

from mrfstudio.gui.annealing import HOW
from mrfstudio.gui.controls import Line, Part, having, icon_button
from mrfstudio.gui.learn.chart import Chart, span
from mrfstudio.gui.plot import card
from mrfstudio.gui.schedule_plot import SchedulePlot
from mrfstudio.gui.schedule_table import ScheduleTable
from mrfstudio.gui.trace_plots import Thinned
from mrfstudio.lab.graph import GraphOutcome
from mrfstudio.sampling.schedule import Schedule

TITLE = "Schedule of T"


class ScheduleEditor(SchedulePlot):
    """The main window's editor, with its table."""

    chosen = Signal(object)

    def __init__(self, parent: QWidget) -> None:
        super().__init__()
        self.table = ScheduleTable(parent)
        self.title = having(Line(TITLE, "heading"), toolTip=HOW.rpartition("\n")[0])
        self.table_button = icon_button("table", "Type the schedule in a table", self.table.show)
        for edited in (self.edited, self.table.edited):
            edited.connect(self.chosen)
        self.hinted.connect(lambda hint: self.title.setText(hint or TITLE))

    def in_card(self, *extras: Part) -> QFrame:
        return card(self, self.title, self.table_button, *extras)

    def show_schedule(self, schedule: Schedule, done: int) -> None:
        self.set_schedule(schedule)
        self.set_sweeps_done(done)
        self.table.set_schedule(schedule)

    def magnify(self, factor: float) -> None:
        font = QApplication.font()
        font.setPointSizeF(font.pointSizeF() * factor * 0.92)
        for axis in (self.left, self.bottom):
            axis.setStyle(tickFont=font)
        self.left.setWidth(QFontMetrics(font).horizontalAdvance("0.888") + 8)
        self.bottom.setHeight(QFontMetrics(font).height() + 8)


def draw_energy(chart: Chart, outcome: GraphOutcome, planned: int) -> None:
    thinned = Thinned()
    thinned.extend(outcome.trace)
    sweeps, energies = thinned.columns()[:2]
    # A chain that starts in an impossible state has no finite energy until it leaves.
    highest = -sum(clique.h[np.isfinite(clique.h)].min(initial=0) for clique in outcome.field.cliques)
    energies = np.where(energies <= highest + 1, energies, np.nan)
    lowest = [outcome.truth.lowest] if outcome.truth and chart.exact_shown and len(sweeps) else []
    # Part of the way, the axis grows with the run, so that single sweeps can be seen.
    room = min(planned, 20 * 4 ** (len(outcome.trace) // 20).bit_length())
    across = (0, 1.06 * max(room, len(outcome.trace)))
    with chart.showing(across, span(energies, lowest)):
        if len(sweeps):
            chart.line("sample", sweeps, energies, "link", 1.2)
        if lowest:
            chart.line("lowest", across, lowest * 2, "green", exact=True)


def draw_marginals(chart: Chart, outcome: GraphOutcome, node: int | None) -> None:
    """One node's estimates, with two standard errors each way."""
    states = outcome.field.variables[node].states if node is not None else ()
    places = np.arange(len(states))
    chart.bottom.setTicks(
        [[(place, f"{name:.10}") for place, name in enumerate(states)][:: len(states) // 8 + 1]]
    )
    with chart.showing((-0.6, max(len(states), 1) - 0.4), (0, 1.04)):
        if node is not None and outcome.marginals and outcome.standard_errors:
            shares, errors = outcome.marginals[node], 2 * outcome.standard_errors[node]
            chart.bars(f"p({outcome.field.names[node]:.12}) ± 2 SE", places, shares, 0.6, "link", 0.5)
            ends = np.column_stack([shares - errors, shares + errors, np.nan * shares])
            chart.line("_two standard errors", places.repeat(3), ends.ravel(), "text")
        if node is not None and outcome.truth:
            across = places[:, None] + [-0.42, 0.42, np.nan]
            chart.line("exact", across.ravel(), outcome.truth.marginals[node].repeat(3), "green", exact=True)
