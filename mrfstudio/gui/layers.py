"""What a pane can show, and where its pixels come from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from mrfstudio.gui.document import Document
from mrfstudio.gui.planes import Source, filtered, planes_of
from mrfstudio.restore import scores

WAITING = "Press Denoise, and the result will appear here."


@dataclass(frozen=True)
class Layer:
    title: str
    tip: str
    source: Callable[[Document], Source | None]
    absent: str = WAITING
    """Shown in place of the picture while there is no source."""
    of_run: bool = True
    shading: Literal["image", "difference", "amount"] = "image"
    """Only an image is scored against the clean original."""


def _of_run(name: str) -> Callable[[Document], Source | None]:
    return lambda document: document.shown.sources.get(name) if document.shown else None


_estimate = _of_run("estimate")


def _edges(document: Document) -> Source | None:
    restored = _estimate(document)
    return restored and filtered(restored, document.subject.shape, scores.edges)


def _median(document: Document) -> Source:
    image = document.subject.image
    return filtered(planes_of(image.data, image), document.subject.shape, scores.median)


INPUT = Layer("Input", "The image as it was opened.", lambda document: document.subject.source, of_run=False)
SAMPLE = Layer(
    "Live sample",
    "The sampler’s present guess at the clean image. It settles as the temperature falls.",
    _of_run("sample"),
    "While it works, you can watch the picture settle here.",
)
CHOICES = {
    "result": Layer("Result", "The restored image.", _estimate),
    "removed": Layer(
        "Removed noise",
        "The input minus the result. If you can see the picture in it, lower the strength.",
        _of_run("removed"),
        shading="difference",
    ),
    "uncertainty": Layer(
        "Uncertainty",
        "Each pixel’s standard deviation over the samples: brighter is less sure.",
        _of_run("std"),
        "Uncertainty appears at the end of a run that averages its samples.\n\n"
        "Under Advanced, set Estimate to Average.",
        shading="amount",
    ),
    "edges": Layer(
        "Edges", "The height of the steps between neighbours in the result.", _edges, shading="amount"
    ),
    "median": Layer(
        "3×3 median", "The simplest rival: each pixel becomes the middle of nine.", _median, of_run=False
    ),
    "clean": Layer(
        "Clean original",
        "The image before noise was added.",
        lambda document: document.clean.source if document.clean else None,
        of_run=False,
    ),
}
