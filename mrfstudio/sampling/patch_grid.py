"""Sweeps of the mixture over one plane, a grid of cliques at a time, in units of the noise's σ."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import call

import numpy as np

from mrfstudio.fields.patch.mixture import Mixture
from mrfstudio.kernels.patch.drawing import sweep_cliques
from mrfstudio.kernels.patch.lanes import WIDTH
from mrfstudio.kernels.patch.weighing import SCALES, Room
from mrfstudio.sampling.crew import in_order
from mrfstudio.sampling.patch_work import Device, Work, starts, taper

SHORTLIST = 2  # shapes that are scored in full
TRUST = 50.0  # the prior's weights count as much as this many cliques of the image
EDGE = 0.05  # a clique knows least about its outer pixels


def grid(shape: tuple[int, ...], side: int, sweep: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns where cliques start. Offsets are spread evenly, and repeat after side² sweeps."""
    turn, place = divmod(sweep % side**2, side)
    down = sorted(range(side), key=lambda row: f"{row:04b}"[::-1])[place]
    across = (3 if side <= 8 else 5) * down + turn % 2 * side // 2 + turn // 2
    return starts(shape[0], side, side, down), starts(shape[1], side, side, across)


def in_bands(rows: int, columns: int, device: Device) -> list[slice]:
    """A grid's rows, in equal bands of the size that the device likes."""
    count = min(rows, -(-rows * columns // device.cliques))
    return [slice(rows * k // count, rows * (k + 1) // count) for k in range(count)]


def room_for(mixture: Mixture, cliques: int, device: Device) -> Room:
    return Room.under(mixture.tables, min(device.bundle, cliques), SHORTLIST)


class ComponentWeights:
    """π for each shape and scale. The prior knows no contrast, so they are learnt from the sweeps so far."""

    def __init__(self, mixture: Mixture) -> None:
        self._shapes = mixture.weights[:, None]
        self.counts = np.zeros((mixture.shapes, len(SCALES)))

    def logarithms(self) -> np.ndarray:
        """As (scale, shape), filled up to whole blocks of sixteen with shapes that cannot occur."""
        scales = self.counts.sum(axis=0) + 1
        weights = self.counts + TRUST * self._shapes * scales / scales.sum()
        logarithms = np.full((len(SCALES), len(weights) + -len(weights) % WIDTH), -np.inf, np.float32)
        logarithms[:, : len(weights)] = np.log(weights / weights.sum()).T
        return logarithms


class GridSweeps:
    """One plane's running average of the noise that its cliques remove."""

    def __init__(self, noisy: np.ndarray, mixture: Mixture, key: tuple[int, ...], device: Device) -> None:
        self.noisy, self.mixture, self._key, self._device = device.put(noisy), mixture, key, device
        self.drawn = device.zeros(*noisy.shape)
        """The noise that the last sweep's draw removes."""
        self._totals = device.zeros(3, *noisy.shape)
        self._totals[::2] = 1e-12  # until a clique covers a pixel, nothing is removed and the variance is 1
        self._weights = ComponentWeights(mixture)
        self._figures: list[np.ndarray] = []
        self._labels = np.full([length // mixture.side for length in noisy.shape], -1, np.float32)

    def removed(self) -> np.ndarray:
        return self._totals[1] / self._totals[0]

    def variance(self) -> np.ndarray:
        """Of the grids' posteriors, taken as a mixture."""
        variance, mean = self._totals[2] / self._totals[0], self.removed()
        variance -= np.square(mean, out=mean)
        return np.maximum(variance, 0, out=variance)

    def bands(self, sweep: int, temperature: float) -> list[Callable[[], Callable[[], None]]]:
        """A sweep's work. Each piece may run on any thread, and returns what then records its outcome."""
        self._grid, self._figures = grid(self.noisy.shape, self.mixture.side, sweep), []
        tops, lefts = (np.append(*pair) for pair in zip(self._grid, self.noisy.shape, strict=True))
        key = np.random.SeedSequence([sweep, *self._key]).generate_state(1, np.uint64)[0]
        log_weights = self._weights.logarithms()
        return [
            partial(self._band, tops[rows.start : rows.stop + 1], lefts, log_weights, temperature, key)
            for rows in in_bands(len(tops) - 1, len(lefts) - 1, self._device)
        ]

    def figures(self) -> np.ndarray:
        """Once after a sweep: data and prior energy, the blocks whose clique changed shape, and all blocks."""
        side, figures = (
            self.mixture.side,
            np.concatenate([np.asarray(band) for band in self._figures], axis=1),
        )
        # Each block of a fixed grid is followed through the cliques that cover its middle.
        covering = (
            np.searchsorted(places, np.arange(count) * side + side // 2, "right") - 1
            for places, count in zip(self._grid, self._labels.shape, strict=True)
        )
        before = self._labels
        self._labels = figures[0].reshape(len(self._grid[0]), -1)[np.ix_(*covering)]
        overlap = figures.shape[1] * side**2 / self.noisy.size  # at the borders, and it varies with the grid
        energies = figures[1:].sum(axis=1, dtype=float) / overlap
        return np.array([*energies, np.count_nonzero(before != self._labels), before.size])

    def _band(
        self, tops: np.ndarray, lefts: np.ndarray, log_weights: np.ndarray, temperature: float, key: np.uint64
    ) -> Callable[[], None]:
        device, mixture, count = self._device, self.mixture, (len(tops) - 1) * (len(lefts) - 1)
        top, bottom, width = int(tops[0]), int(tops[-2]) + mixture.side, self.noisy.shape[1]
        sums, counts = device.sums(3, bottom - top, width + WIDTH), device.sums(mixture.shapes, len(SCALES))
        figures, room = device.zeros(3, count), room_for(mixture, count, device)
        device.run(
            sweep_cliques,
            count,
            room.end,
            *(room, device.tables(mixture), log_weights, self.noisy, tops, lefts, taper(mixture.side, EDGE)),
            *(np.float32(temperature), key, sums, counts, self.drawn, figures),
        )

        def record() -> None:
            self._totals[:, top:bottom] += device.settled(sums)[..., :width]
            self._weights.counts += np.asarray(device.settled(counts))
            self._figures.append(figures)

        return record


def sweep_all(planes: Iterable[tuple[GridSweeps, int]], temperature: float, threads: int) -> Work:
    """Give each plane the sweep of its number. Their bands share the threads, so small planes use them too."""
    for record in in_order(
        call, (band for plane, sweep in planes for band in plane.bands(sweep, temperature)), threads
    ):
        record()
        yield
