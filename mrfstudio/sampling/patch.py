"""The sampler of the patch field: sweeps of the mixture, then passes that refit it to the image."""

from collections.abc import Generator, Sequence
from functools import partial
from os import PathLike

import numpy as np

from mrfstudio.fields.patch.correlation import repeated
from mrfstudio.fields.patch.mixture import mixture_under
from mrfstudio.fields.patch.presets import preset_named
from mrfstudio.fields.patch.prior import load_prior
from mrfstudio.sampling.patch_fill import refine, smoothly_filled
from mrfstudio.sampling.patch_grid import sweep_all
from mrfstudio.sampling.patch_pyramid import Pyramid
from mrfstudio.sampling.patch_refit import refitted
from mrfstudio.sampling.patch_spread import calibrated
from mrfstudio.sampling.patch_stack import SplitPlane
from mrfstudio.sampling.patch_work import Work
from mrfstudio.sampling.sampler import Reading

SIZES = 4  # the plane, and its copies at a half, a quarter and an eighth
SIDE_GRIDS = 4  # sweeps spent on context planes, and on a stack's second opinions


def _centre_and_unit(known: np.ndarray, sigma: float) -> tuple[float, float]:
    """A typical value, and σ, raised if need be so that no square of a value in that unit overflows."""
    if not known.size:
        return 0.0, sigma or 1.0
    centre = float(np.median(known[:: 1 + known.size // 10_000].astype(float)))
    return centre, max(sigma, 1e-12 * (float(known.max()) - float(known.min())), 1e-45)


class PatchSampler:
    """Arrays are (channel, z, row, column). Planes outside `wanted` only lend their patches to the others.

    `sigma` and `correlation` describe each channel's noise, and `strength` multiplies σ. With `colour`, the
    channels are luminance and two chromas, and luminance says which patches are similar; otherwise they
    are restored apart. Every sweep counts towards the mean, tallied or not.
    """

    batch = 1

    def __init__(
        self,
        values: np.ndarray,
        missing: np.ndarray | None,
        sigma: Sequence[float],
        correlation: Sequence[np.ndarray],
        *,
        colour: bool = False,
        strength: float = 1.0,
        preset: str = "balanced",
        seed: int = 0,
        threads: int = 1,
        prior: str | PathLike[str] | None = None,
        wanted: slice | None = None,
    ) -> None:
        self._preset, self._prior = preset_named(preset), load_prior(prior)
        self._colour, self._seed, self._threads = colour, seed, threads
        channels, depth, height, width = values.shape
        self._shape = height, width
        self._wanted = range(depth)[wanted or slice(None)]
        self.sites = channels * len(self._wanted) * height * width

        side = self._prior.side
        self._correlations = [repeated(np.asarray(each), self._shape, side) for each in correlation]
        missing = ~np.isfinite(values) | (False if missing is None else missing)
        if min(self._shape) < side:
            growth = [(0, 0), (0, 0), *((0, max(0, side - length)) for length in self._shape)]
            values, missing = np.pad(values, growth, "wrap"), np.pad(missing, growth, "wrap")
        self._missing = np.ascontiguousarray(missing)

        self._noisy = np.empty(values.shape, np.float32)
        self._centre, self._sigma = np.zeros((2, channels, 1, 1, 1))
        for c in range(channels):
            centre, unit = _centre_and_unit(values[c][~missing[c]], sigma[c] * strength)
            self._centre[c], self._sigma[c] = centre, unit
            for z in range(depth):
                plane = np.where(missing[c, z], 0, (values[c, z].astype(float) - centre) / unit)
                self._noisy[c, z] = smoothly_filled(plane.astype(np.float32), missing[c, z])

        self._pyramids: dict[tuple[int, ...], Pyramid] = {}
        self._splits: dict[tuple[int, ...], SplitPlane] = {}
        self._fill_variances: dict[tuple[int, ...], np.ndarray] = {}
        self._averaged: np.ndarray | None = None
        self._deviation: np.ndarray | None = None
        self._last_refit: np.ndarray | None = None
        self._best_refit: np.ndarray | None = None
        self._passes = 0

    def step(self, first: int, temperatures: np.ndarray, tally: bool) -> Generator[None, None, np.ndarray]:
        rows = np.empty((len(temperatures), 3))
        for row, temperature in enumerate(temperatures):
            rows[row] = yield from self._sweep(first + row, float(temperature))
            yield from self._refit(first + row)
        return rows

    def keep(self) -> None:
        """Sweeps are independent, so no draw is worth keeping: "kept" reads the mean."""

    def forget_tally(self) -> None:
        """There is no burn-in to forget."""

    def read(self, what: Reading, rows: slice = slice(None), columns: slice = slice(None)) -> np.ndarray:
        def part(array: np.ndarray) -> np.ndarray:
            return array[..., : self._shape[0], : self._shape[1]][..., rows, columns]

        if what == "std":
            return (part(self._spread()) * self._sigma).astype(np.float32)
        if what == "sample":
            state = part(self._noisy).copy()
            for plane, pyramid in self._pyramids.items():
                state[plane] -= part(pyramid.fine.drawn)
        else:
            state = part(self._mean())
        return (state * self._sigma + self._centre).astype(np.float32)

    def _prepare(self) -> Work:
        depth = len(self._noisy[0])
        for channel, correlation in enumerate(self._correlations):
            for z in range(depth) if self._preset.planes else self._wanted:
                mixture = mixture_under(self._prior, correlation)
                if (holes := self._missing[channel, z]).any():
                    refining = refine(self._noisy[channel, z], holes, mixture, self._threads)
                    self._fill_variances[channel, z] = yield from refining
                self._pyramids[channel, z] = self._pyramid(channel, z, self._noisy[channel, z])
                yield
            for z in self._wanted if self._preset.planes and depth > 1 else ():
                alone, pyramid = self._pyramids[channel, z], partial(self._pyramid, channel, z)
                self._splits[channel, z] = SplitPlane(alone, self._noisy[channel], z, pyramid)
                yield

    def _pyramid(self, channel: int, z: int, plane: np.ndarray) -> Pyramid:
        return Pyramid(
            plane, self._correlations[channel], self._prior, SIZES, (self._seed % 2**64, channel, z)
        )

    def _sweep(self, sweep: int, temperature: float) -> Generator[None, None, tuple[float, float, float]]:
        if not self._pyramids:
            yield from self._prepare()
        early = sweep < SIDE_GRIDS
        # Once a refit has taken over from the average, only the full size is still watched.
        refitting = bool(self._preset.refit_after(sweep))
        planes = [
            (size, sweep)
            for (_, z), pyramid in self._pyramids.items()
            if early or z in self._wanted
            for size in ([pyramid.fine] if refitting else pyramid.sizes)
        ]
        if early:
            planes += [(size, sweep + SIDE_GRIDS) for split in self._splits.values() for size in split.sizes]
        yield from sweep_all(planes, temperature, self._threads)
        self._averaged = self._deviation = None
        wanted = [pyramid for (_, z), pyramid in self._pyramids.items() if z in self._wanted]
        data, prior, changed, cliques = sum((pyramid.fine.figures() for pyramid in wanted), np.zeros(4))
        return data, prior, changed / max(cliques, 1)

    def _refit(self, sweep: int) -> Work:
        place = self._preset.refit_after(sweep)
        if place is None:
            return
        estimate = self._last_refit if place and self._last_refit is not None else self._average()
        search = self._preset.refits[place], self._wanted, self._preset.planes, 3 * place, self._threads
        parts = []
        for c in [slice(None)] if self._colour else [slice(c, c + 1) for c in range(len(estimate))]:
            parts.append((yield from refitted(self._noisy[c], estimate[c], self._correlations[c], *search)))
        self._last_refit = np.concatenate(parts)
        if place + 1 >= self._passes:
            self._best_refit, self._passes, self._deviation = self._last_refit, place + 1, None

    def _average(self) -> np.ndarray:
        """The mixture's estimate, worked out at most once a sweep."""
        if self._averaged is None:
            self._averaged = self._noisy.copy()
            for plane, pyramid in self._pyramids.items():
                self._averaged[plane] -= self._splits.get(plane, pyramid).removed()
        return self._averaged

    def _mean(self) -> np.ndarray:
        return self._average() if self._best_refit is None else self._best_refit

    def _spread(self) -> np.ndarray:
        if self._deviation is None:
            variance = np.ones_like(self._noisy)
            for plane, pyramid in self._pyramids.items():
                own = self._splits.get(plane, pyramid).variance()
                variance[plane] = calibrated(own, self._noisy[plane], self._mean()[plane])
            for plane, extra in self._fill_variances.items():
                variance[plane][self._missing[plane]] += extra
            self._deviation = np.sqrt(variance, out=variance)
        return self._deviation
