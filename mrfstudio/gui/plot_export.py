"""Any plot as a picture (PNG, SVG) or as its numbers (CSV)."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QRectF
from PySide6.QtGui import QImage, QPaintDevice, QPainter, QPen
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsView, QToolButton

from mrfstudio.errors import Error, FileError
from mrfstudio.files.atomic import replacing
from mrfstudio.gui.controls import having, icon_button
from mrfstudio.gui.prompts import Prompts
from mrfstudio.restore.batch.report import as_text

KINDS: dict[str, tuple[str, ...]] = {"Picture": (".png",), "Drawing": (".svg",), "Numbers": (".csv",)}
PNG_WIDTH = 1800
"""At least this many pixels, which fill a slide."""


def export_plot(plot: pg.PlotWidget, path: Path, *, overwrite: bool = False) -> None:
    """The suffix chooses the format. The table has a row for each point of each visible series."""
    write = {".png": _write_png, ".svg": _write_svg, ".csv": _write_csv}.get(path.suffix.lower())
    if write is None:
        raise FileError(f"Cannot write {path.name}: a plot is saved as .png, .svg or .csv.")
    with replacing(path, overwrite=overwrite) as temporary:
        write(plot, temporary)


def export_button(
    plot: pg.PlotWidget, name: str, prompts: Prompts, failed: Callable[[Exception], object]
) -> QToolButton:
    """A button that asks where, and exports. `name` suggests the file's."""

    export = partial(ask_and_export, plot, name, prompts, failed)
    return icon_button("save", "Export this plot as PNG, SVG or CSV", export)


def ask_and_export(
    plot: pg.PlotWidget, name: str, prompts: Prompts, failed: Callable[[Exception], object]
) -> None:
    stem = "-".join(re.findall(r"[a-z0-9]+", name.lower())) or "plot"
    if path := prompts.path_to_save("Export the plot", prompts.folder / f"{stem}.png", KINDS):
        try:
            export_plot(plot, path, overwrite=True)
        except Error as error:
            failed(error)


def _paint(plot: pg.PlotWidget, device: QPaintDevice) -> None:
    source = plot.viewport().rect()
    # Dots are otherwise stamped from bitmaps made for the screen.
    dots = [item for item in plot.scene().items() if isinstance(item, pg.ScatterPlotItem)]
    for item in dots:
        item.setExportMode(True, {"antialias": True})
    # A cosmetic pen counts its width in the device's own pixels, so curves would be hairlines beside the type.
    curves = [item for item in plot.scene().items() if isinstance(item, pg.PlotCurveItem)]
    pens = {curve: curve.opts["pen"] for curve in curves if curve.opts["pen"] is not None}
    for curve, pen in pens.items():
        curve.setPen(having(QPen(pen), widthF=pen.widthF() * device.devicePixelRatioF()))
    try:
        with QPainter(device) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
            plot.scene().prepareForPaint()
            QGraphicsView.render(plot, painter, QRectF(source), source)
    finally:
        for curve, pen in pens.items():
            curve.setPen(pen)
        for item in dots:
            item.setExportMode(False)


def _write_png(plot: pg.PlotWidget, path: Path) -> None:
    size = plot.viewport().size()
    scale = max(2, -(-PNG_WIDTH // size.width()))
    picture, encoded = QImage(size * scale, QImage.Format.Format_RGB32), QBuffer()
    picture.setDevicePixelRatio(scale)
    picture.fill(plot.backgroundBrush().color())
    _paint(plot, picture)
    picture.save(encoded, "PNG")  # type: ignore[call-overload]
    path.write_bytes(encoded.data().data())


def _write_svg(plot: pg.PlotWidget, path: Path) -> None:
    # pyqtgraph's own SVG exporter raises under PySide6 6.12.
    drawing, encoded = QSvgGenerator(), QBuffer()
    drawing.setOutputDevice(encoded)
    drawing.setSize(plot.viewport().size())
    drawing.setViewBox(plot.viewport().rect())
    drawing.setResolution(plot.logicalDpiX())
    drawing.setTitle(plot.accessibleName() or "Plot")
    drawing.setDescription("Made with MRF Studio")
    _paint(plot, drawing)
    path.write_bytes(encoded.data().data())


def _series(plot: pg.PlotWidget) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Each one's name, and its x, y and (for an image) values."""
    for item in plot.getPlotItem().getViewBox().allChildren():
        if not item.isVisible():
            continue
        if isinstance(item, pg.PlotCurveItem | pg.ScatterPlotItem | pg.BarGraphItem):
            yield item.name() or "", [np.asarray(values, float) for values in item.getData()]
        elif isinstance(item, pg.ImageItem) and item.image is not None and item.image.ndim == 2:
            values = item.image if item.axisOrder == "row-major" else item.image.T
            rows, columns = np.indices(values.shape).reshape(2, -1) + 0.5
            place = item.transform()
            x, y = place.m11() * columns + place.dx(), place.m22() * rows + place.dy()
            yield item.objectName(), [x, y, values.ravel()]


def _write_csv(plot: pg.PlotWidget, path: Path) -> None:
    axes = [plot.getPlotItem().getAxis(side) for side in ("bottom", "left")]
    series = [(name, columns) for name, columns in _series(plot) if columns[0].size]
    titles = ["series", axes[0].labelText or "x", axes[1].labelText or "y", "value"]
    width = 1 + max((len(columns) for _, columns in series), default=2)
    # Excel needs the mark to read UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(map(as_text, titles[:width]))
        for number, (name, columns) in enumerate(series, 1):
            for place, axis in enumerate(axes):
                if getattr(axis, "decades", False):
                    columns[place] = 10 ** columns[place]
            points = np.column_stack(columns)
            for point in points[np.isfinite(points).all(1)].tolist():
                cells = [as_text(name) or f"series {number}", *(f"{value:.12g}" for value in point)]
                table.writerow(cells + [""] * (width - len(cells)))
