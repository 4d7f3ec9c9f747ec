"""How long a batch will take, from a trial on a corner of one image."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from shutil import disk_usage

import numpy as np

from mrfstudio.files import Image
from mrfstudio.restore.batch.method import Method
from mrfstudio.restore.batch.sources import Source
from mrfstudio.restore.job import Job
from mrfstudio.restore.plan import plan
from mrfstudio.restore.recipe import Recipe

TRIAL_SIDE = 256
TRIAL_PLANES = 3
TRIAL_SECONDS = 2.0


def free_space(folder: Path) -> int:
    return disk_usage(next(place for place in (folder, *folder.parents) if place.exists())).free


def _corner(image: Image, side: int) -> Image:
    lengths = dict.fromkeys(image.plane_axes, side) | {"C": None, "S": None}
    index = tuple(slice(lengths.get(axis, TRIAL_PLANES)) for axis in image.axes)
    return Image(np.array(image.data[index]), image.axes, image.pixel_size)


def _seconds(image: Image, recipe: Recipe, threads: int | None, stopped: Callable[[], bool]) -> float:
    started = time.perf_counter()
    for report in Job(image, recipe, threads=threads).steps():
        if stopped() or (time.perf_counter() - started > TRIAL_SECONDS and report.fraction > 0.01):
            return time.perf_counter() - started + report.seconds_left
    return time.perf_counter() - started


def seconds_for(
    sources: Sequence[Source], method: Method, threads: int | None, stopped: Callable[[], bool]
) -> float:
    """A cost for each image and one for each pixel, timed on an image of the size that most work is in."""
    ordered = sorted(sources, key=lambda source: source.samples)
    totals = np.cumsum([source.samples for source in ordered])
    source = ordered[np.searchsorted(totals, totals[-1] / 2)]
    with method.open(source.path, source.series) as image:
        small, large = _corner(image, 32), _corner(image, TRIAL_SIDE)
        plan(small, method.recipe)  # Loads, or compiles, what is timed next.
        started = time.perf_counter()
        resolved = plan(image, method.recipe, method.missing).resolved
        planning = (time.perf_counter() - started) * min(len(sources), totals[-1] / source.samples)
    _, short, long = (_seconds(corner, resolved, threads, stopped) for corner in (small, small, large))
    a_sample = max(long - short, 0) / max(large.data.size - small.data.size, 1)
    an_image = max(short - a_sample * small.data.size, 0)
    return float(planning + an_image * len(sources) + a_sample * totals[-1])
