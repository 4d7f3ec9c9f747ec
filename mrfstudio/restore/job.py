"""One restoration, as a generator: the window, the command line and `denoise` all step through this."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mrfstudio.errors import SettingError
from mrfstudio.files import Image
from mrfstudio.restore.arrangement import WHOLE, Arrangement
from mrfstudio.restore.overlay import canvas
from mrfstudio.restore.pieces import Piece, coupled_axes, cut
from mrfstudio.restore.plan import Plan, plan
from mrfstudio.restore.posed import Block, Posed, pose, result_type
from mrfstudio.restore.recipe import Recipe
from mrfstudio.restore.result import Result
from mrfstudio.sampling.crew import available_cores
from mrfstudio.sampling.loop import Run
from mrfstudio.sampling.schedule import Schedule
from mrfstudio.sampling.trace import Trace


@dataclass(frozen=True)
class Progress:
    trace: Trace
    """The sweeps finished since the last report, which may be none."""
    sweep: int
    """Sweeps finished in this piece. It passes `sweeps` during the final quench."""
    sweeps: int
    piece: int
    """Channels, planes and tiles are run one after another, each along the whole schedule."""
    pieces: int
    at: Mapping[str, int]
    fraction: float
    sites_per_second: float
    seconds_left: float


def _overlap(wanted: slice, size: int, core: slice, origin: int) -> tuple[slice, slice]:
    """The part of a stepped slice that lies in `core`: within the slice's own items, and counted from `origin`."""
    items = range(size)[wanted]
    first, last = (
        min(max(-((items.start - edge) // items.step), 0), len(items)) for edge in (core.start, core.stop)
    )
    inside = items[first:last]
    return slice(first, last), slice(inside.start - origin, inside.stop - origin, inside.step)


class Job:
    """`into`, if given, takes the result piece by piece, in place of an array of the job's own."""

    plan: Plan

    def __init__(
        self, image: Image, recipe: Recipe, missing: Any = None, threads: int | None = None, into: Any = None
    ) -> None:
        if threads is not None and (not isinstance(threads, int | np.integer) or threads < 1):
            raise SettingError(f"threads should be a whole number from 1 up, not {threads!r}.")
        self.image, self.recipe, self._missing, self._output = image, recipe, missing, into
        self.threads = int(threads or available_cores())
        self.sweeps_per_step: int | None = None
        self._keeps_std = into is None
        self._std: Any = None
        self._current: tuple[Piece, Posed, Run] | None = None
        self._pieces: list[Piece] = []
        self._bounds: list[tuple[float, float]] = []
        self._trace = Trace.joined()
        self._energy: float | None = 0.0
        self._pieces_done = self._sites_done = 0
        self._seconds = 0.0

    def _prepare(self) -> None:
        if self._pieces:
            return
        self.plan = plan(self.image, self.recipe, self._missing)
        self._resolved, data = self.plan.resolved, self.image.data
        self._arrangement = Arrangement(self.image, self._missing, coupled_axes(self._resolved))
        kind = result_type(self._resolved, data.dtype)
        if self._output is None:
            self._output = canvas(data.shape, kind, data)
        if self._keeps_std and self._resolved.estimate != "map":
            self._std = canvas(data.shape, np.result_type(kind, np.float32))
        self._pieces = cut(self._arrangement, self._resolved, self.plan.colours)
        self._sites = sum(piece.size for piece in self._pieces if piece.channel not in self.recipe.skip)

    def steps(self) -> Iterator[Progress]:
        """Work, reporting every few hundredths of a second. To stop, cease to iterate."""
        self._prepare()
        started = time.perf_counter()
        for piece in self._pieces:
            if not self._begin(piece):
                self._pieces_done += 1
                continue
            assert self._current
            run = self._current[2]
            run.sweeps_per_step = self.sweeps_per_step
            for trace in run.steps():
                self._seconds += time.perf_counter() - started
                yield self._progress(piece, run, trace)
                started, run.sweeps_per_step = time.perf_counter(), self.sweeps_per_step
            self._finish()
            self._pieces_done += 1

    def _begin(self, piece: Piece) -> bool:
        """Start a piece's chain, or pass it through and return False."""
        arrangement, resolved = self._arrangement, self._resolved
        self._samples = arrangement.block(self.image.data, piece.outer)
        if piece.channel in resolved.skip:
            arrangement.store(self._output, piece.core, self._samples[piece.inside])
            return False
        pixels, missing = arrangement.known(self._samples, piece.outer, self.plan.colours)
        block = Block(pixels, missing, self._samples.dtype, (piece.channel, piece.number), piece.inside[1])
        posed = pose(resolved.for_channel(piece.channel, self.plan.colours), block, self.threads)
        assert resolved.schedule
        if resolved.model == "patch":
            run = Run(posed.sampler, resolved.schedule, quench=False)
        else:
            run = Run(
                posed.sampler,
                resolved.schedule,
                resolved.burn_in if resolved.estimate != "map" else None,
                downhill=resolved.sampler == "icm",
            )
        self._current = piece, posed, run
        return True

    def _with_alpha(self, colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
        colours = np.broadcast_to(colours, (self._arrangement.colours, *colours.shape[1:]))
        return np.concatenate([colours, alpha]) if len(alpha) else colours

    def _finish(self) -> None:
        if self._current is None:
            return
        (piece, posed, run), arrangement = self._current, self._arrangement
        outcome, alpha = posed.outcome(), self._samples[piece.inside][arrangement.colours :]
        arrangement.store(self._output, piece.core, self._with_alpha(outcome.image[piece.inside], alpha))
        if self._std is not None and outcome.std is not None:
            arrangement.store(self._std, piece.core, self._with_alpha(outcome.std[piece.inside], 0 * alpha))
        summable = self._energy is not None and piece.outer == piece.core
        self._energy = self._energy + outcome.energy if summable and outcome.energy is not None else None  # type: ignore[operator]
        self._sites_done += piece.size
        self._trace = self._trace.beside(run.trace, piece.size / self._sites_done)
        self._bounds += posed.bounds
        self._current = None

    def _progress(self, piece: Piece, run: Run, trace: Trace) -> Progress:
        sweeps = run.schedule.sweeps
        fraction = (self._sites_done + piece.size * min(run.sweep / sweeps, 1)) / self._sites
        left = self._seconds * (1 - fraction) / fraction if fraction else 0.0
        rate = run.sweep * run.sampler.sites / run.seconds if run.seconds else 0.0
        return Progress(
            trace,
            run.sweep,
            sweeps,
            self._pieces_done,
            len(self._pieces),
            self._at(piece),
            fraction,
            rate,
            left,
        )

    def _at(self, piece: Piece) -> dict[str, int]:
        depth = self._arrangement.depth
        return {**piece.core.at, **({depth: piece.core.z.start} if depth else {})}

    def edit(self, schedule: Schedule) -> Schedule:
        """Follow `schedule` from the next sweep on. Returns the whole schedule now in force."""
        if self._current is None or self._sites_done:
            raise SettingError("Part of the image is finished, and the rest must follow the same schedule.")
        run = self._current[2]
        run.edit(schedule)
        self.recipe = self.recipe.replace(schedule=run.schedule)
        self._resolved = self._resolved.replace(schedule=run.schedule)
        if run.burn_in is not None:
            self.recipe = self.recipe.replace(burn_in=run.burn_in)
            self._resolved = self._resolved.replace(burn_in=run.burn_in)
        return run.schedule

    def frame(
        self,
        what: Literal["sample", "estimate"],
        rows: slice = WHOLE,
        columns: slice = WHOLE,
        at: Mapping[str, int] | None = None,
    ) -> np.ndarray:
        """The picture so far, as (row, column) or (row, column, sample), in the image's units."""
        self._prepare()
        arrangement = self._arrangement
        working = self._current[0] if self._current else self._pieces[-1]
        place = arrangement.plane({**self._at(working), **(at or {})}, rows, columns)
        frame = np.array(arrangement.block(self._output, place)[:, 0])
        z = place.z.start
        if self._current and place.at == working.core.at and working.core.z.start <= z < working.core.z.stop:
            posed, core, outer = self._current[1], working.core, working.outer
            down, within_rows = _overlap(rows, arrangement.shape[1], core.rows, outer.rows.start)
            across, within_columns = _overlap(
                columns, arrangement.shape[2], core.columns, outer.columns.start
            )
            if down.start < down.stop and across.start < across.stop:
                picture = posed.picture(
                    "sample" if what == "sample" else posed.estimate, within_rows, within_columns
                )
                frame[: arrangement.colours, down, across] = picture[:, z - outer.z.start]
        return np.moveaxis(frame, 0, -1) if "S" in arrangement.axes else frame[0]

    def result(self) -> Result:
        """The result so far. The job cannot go on after this."""
        self._prepare()
        complete = self._pieces_done == len(self._pieces)
        self._finish()
        resolved = self._resolved
        if self._bounds and len(self._pieces) == 1:
            resolved = resolved.replace(bounds=self._bounds if len(self._bounds) > 1 else self._bounds[0])
        energy = self._energy if self._sites_done == self._sites else None
        return Result(
            self._output,
            self._std,
            energy,
            self._trace,
            self.recipe,
            resolved,
            complete,
            self.image,
            self.plan.notes,
        )
