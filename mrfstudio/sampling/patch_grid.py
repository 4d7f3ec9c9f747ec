"""Sweeps of the mixture over one plane, a grid of cliques at a time, in units of the noise's σ."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np

from mrfstudio.fields.patch.mixture import Mixture
from mrfstudio.kernels.patch import drawing, weighing
from mrfstudio.kernels.patch.algebra import multiply_arrays
from mrfstudio.kernels.patch.lanes import WIDTH
from mrfstudio.sampling.patch_work import Work, in_order, scratch, starts, taper

BAND = 2048  # cliques
SHORTLIST = 2  # shapes that are scored in full
TRUST = 50.0  # the prior's weights count as much as this many cliques of the image
EDGE = 0.05  # a clique knows least about its outer pixels


def grid(shape: tuple[int, ...], side: int, sweep: int) -> np.ndarray:
    """The cliques' top left corners, as flat indices. Offsets are spread evenly, and repeat after side² sweeps."""
    turn, place = divmod(sweep % side**2, side)
    down = sorted(range(side), key=lambda row: f"{row:04b}"[::-1])[place]
    across = (3 if side <= 8 else 5) * down + turn % 2 * side // 2 + turn // 2
    return starts(shape[0], side, side, down)[:, None] * shape[1] + starts(shape[1], side, side, across)


def in_bands(corners: np.ndarray) -> list[np.ndarray]:
    return np.array_split(corners.ravel(), -(-corners.size // BAND))


@dataclass
class Cliques:
    """A band of cliques, each with a shortlist of shapes, and the chance of each shape at each scale."""

    corners: np.ndarray
    pixels: np.ndarray
    white: np.ndarray
    energies: np.ndarray
    levels: np.ndarray
    shrinks: np.ndarray
    listed: np.ndarray
    along: np.ndarray
    chances: np.ndarray

    @classmethod
    def weighed(
        cls,
        image: np.ndarray,
        corners: np.ndarray,
        mixture: Mixture,
        log_weights: np.ndarray,
        temperature: float,
    ) -> "Cliques":
        count, area, shortlist = len(corners), mixture.area, min(SHORTLIST, mixture.shapes)
        pixels, white = scratch(2, -(-count // 4) * 4 + 1, area)[:, :-1]
        energies, shrinks = np.empty((2, count), np.float32)
        levels = np.empty(count, np.int64)
        weighing.read_cliques(
            image, corners, mixture.side, mixture.whitener, pixels, white, energies, levels, shrinks
        )

        rough = np.empty((count, mixture.shapes), np.float32)
        work = scratch(3 * area + weighing.SCREENED + mixture.shapes, WIDTH)
        for level in np.unique(levels):
            axes, slopes, offsets = mixture.screen(level)
            offsets = offsets + log_weights[:, level - weighing.SCREENED_BELOW :][:, : weighing.SCREENED]
            weighing.screen(
                pixels, energies, np.flatnonzero(levels == level), axes, slopes, offsets, rough, work
            )

        listed = np.empty((count, shortlist), np.int64)
        along, chances = scratch(count, shortlist, area), scratch(count, shortlist, WIDTH)
        weighing.weigh(
            pixels,
            energies,
            levels,
            rough,
            mixture.blocks,
            mixture.variances,
            mixture.ranks,
            mixture.volumes,
            log_weights,
            np.float32(max(temperature, 1e-6)),
            listed,
            along,
            chances,
        )
        return cls(corners, pixels, white, energies, levels, shrinks, listed, along, chances)


class ComponentWeights:
    """π for each shape and scale. The prior knows no contrast, so they are learnt from the sweeps so far."""

    def __init__(self, mixture: Mixture) -> None:
        self._shapes = mixture.weights[:, None]
        self.counts = np.zeros((mixture.shapes, len(weighing.SCALES)))

    def logarithms(self) -> np.ndarray:
        scales = self.counts.sum(axis=0) + 1
        weights = self.counts + TRUST * self._shapes * scales / scales.sum()
        return np.log(weights / weights.sum()).astype(np.float32)


class GridSweeps:
    """One plane's running average of the noise that its cliques remove."""

    def __init__(self, noisy: np.ndarray, mixture: Mixture, key: tuple[int, ...]) -> None:
        self.noisy, self.mixture, self._key = scratch(*noisy.shape), mixture, key
        self.noisy[:] = noisy
        self.drawn = np.zeros_like(self.noisy)
        """The noise that the last sweep's draw removes."""
        self._totals = scratch(3, *noisy.shape)
        self._totals[::2] = 1e-12  # until a clique covers a pixel, nothing is removed and the variance is 1
        self._weights = ComponentWeights(mixture)
        self._corners, self._energies = np.empty((0, 0), int), np.zeros(2)
        self._shapes: list[np.ndarray] = []
        self._labels = np.full([length // mixture.side for length in noisy.shape], -1)

    def removed(self) -> np.ndarray:
        return self._totals[1] / self._totals[0]

    def variance(self) -> np.ndarray:
        """Of the grids' posteriors, taken as a mixture."""
        return np.maximum(self._totals[2] / self._totals[0] - self.removed() ** 2, 0)

    def bands(self, sweep: int, temperature: float) -> list[Callable[[], Callable[[], None]]]:
        """A sweep's work. Each piece may run on any thread, and returns what then records its outcome."""
        self._corners = grid(self.noisy.shape, self.mixture.side, sweep)
        self._energies, self._shapes = np.zeros(2), []
        key = np.random.SeedSequence([sweep, *self._key]).generate_state(1, np.uint64)[0]
        log_weights = self._weights.logarithms()
        return [
            partial(self._band, corners, log_weights, temperature, key) for corners in in_bands(self._corners)
        ]

    def figures(self) -> np.ndarray:
        """Once after a sweep: data and prior energy, the blocks whose clique changed shape, and all blocks."""
        side, width = self.mixture.side, self.noisy.shape[1]
        # Each block of a fixed grid is followed through the cliques that cover its middle.
        covering = (
            np.searchsorted(places, np.arange(count) * side + side // 2, "right") - 1
            for places, count in zip(
                (self._corners[:, 0] // width, self._corners[0]), self._labels.shape, strict=True
            )
        )
        before = self._labels
        self._labels = np.concatenate(self._shapes).reshape(self._corners.shape)[np.ix_(*covering)]
        overlap = (
            self._corners.size * side**2 / self.noisy.size
        )  # at the borders, and it varies with the grid
        return np.array([*self._energies / overlap, np.count_nonzero(before != self._labels), before.size])

    def _band(
        self, corners: np.ndarray, log_weights: np.ndarray, temperature: float, key: np.uint64
    ) -> Callable[[], None]:
        mixture, count = self.mixture, len(corners)
        cliques = Cliques.weighed(self.noisy, corners, mixture, log_weights, temperature)
        choice = cliques.levels, cliques.listed, cliques.along, cliques.chances
        axes = mixture.synthesis, mixture.variances, mixture.ranks
        removed, work = scratch(*cliques.white.shape), scratch(mixture.area)
        multiply_arrays(removed, cliques.white, mixture.colourer)
        drawn, shapes = removed.copy(), np.empty(count, np.int64)
        doubts, counts = np.empty(count, np.float32), np.zeros_like(log_weights)
        drawing.average(*choice, *axes, mixture.powers, removed, doubts, counts, work)
        doubts += mixture.brightness_doubt
        terms = mixture.volumes, log_weights, mixture.brightness_doubt, np.float32(temperature)
        energies = drawing.draw(corners, cliques.energies, *choice, *axes, *terms, key, drawn, shapes, work)

        def record() -> None:
            drawing.deposit(
                corners, removed, doubts, drawn, taper(mixture.side, EDGE), self._totals, self.drawn
            )
            self._weights.counts += counts
            self._energies += energies
            self._shapes.append(shapes)

        return record


def sweep_all(planes: Iterable[tuple[GridSweeps, int]], temperature: float, threads: int) -> Work:
    """Give each plane the sweep of its number. Their bands share the threads, so small planes use them too."""
    for record in in_order(
        call, (band for plane, sweep in planes for band in plane.bands(sweep, temperature)), threads
    ):
        record()
        yield
