"""Two cores against one, for every model."""

from collections.abc import Iterator
from itertools import product

from benchmarks.bench import duration, table
from benchmarks.matrix.gaps import EFFICIENCY, heading, marked
from benchmarks.matrix.inputs import named
from benchmarks.matrix.session import CORES, Session
from mrfstudio import Recipe
from mrfstudio.fields.models import MODELS


def _rows(session: Session) -> Iterator[tuple[str, ...]]:
    for size, name in product(session.among(("large", "stack")), session.among(MODELS)):
        shape = session.shape(size)
        one, two = (session.restoring("api", cores, shape, Recipe(model=name)) for cores in (1, 2))
        work = f"`{name}`, {named(shape)}"
        gain = marked(f"{one / two:.2f}×", session.gaps.weigh_cores(work, 2, one, two))
        yield work, duration(one), duration(two), gain, f"{2 * EFFICIENCY}×"


def report(session: Session) -> None:
    if CORES < 2:
        heading("Two cores", "Not measured: this machine has one.")
        return
    heading("Two cores", "Through the API, with reading, estimating the settings and saving.")
    table(("Work", "One core", "Two", "Gain", "Target"), _rows(session))
