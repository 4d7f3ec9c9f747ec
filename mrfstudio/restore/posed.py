"""A block of pixels posed as a field with a sampler on it, and that sampler's states read back as pixels."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mrfstudio.fields import paper
from mrfstudio.fields.labels import nearest
from mrfstudio.fields.models import MODELS
from mrfstudio.fields.noise.domain import Stabilised
from mrfstudio.fields.pairwise import Field, Lattice, prior_for
from mrfstudio.restore.recipe import Recipe
from mrfstudio.restore.survey import flat_planes
from mrfstudio.sampling.chains import Lockstep, start_chain, stream_key
from mrfstudio.sampling.lattice_chain import Method
from mrfstudio.sampling.sampler import Reading, Sampler

_READINGS: dict[Any, Reading] = {"map": "kept", "mean": "mean", "mpm": "mode"}
_BOUNDS_MARGIN = 8
"""Standard deviations by which default bounds pass the data, so that they change no estimate."""


@dataclass(frozen=True)
class Block:
    pixels: np.ndarray
    missing: np.ndarray | None
    kind: np.dtype
    """The image's own type."""
    stream: tuple[int, ...]
    """What tells its random numbers from those of every other block."""
    wanted: slice
    """The planes that are not just context."""


@dataclass(frozen=True)
class Outcome:
    image: np.ndarray
    std: np.ndarray | None
    energy: float | None


def result_type(recipe: Recipe, kind: np.dtype) -> np.dtype:
    """Labels keep the input's type; all else is a float wide enough for it."""
    flips = recipe.flip_rate is not None and None not in recipe.each("flip_rate", 1)
    if (flips or recipe.preset == "document") and recipe.estimate != "mean":
        means = np.array([value for row in recipe.rows("means") for value in row])
        with np.errstate(invalid="ignore", over="ignore"):
            if not flips or (means.astype(kind) == means).all():
                return kind
    return np.result_type(kind, np.float32)


class Posed(ABC):
    sampler: Sampler
    fields: list[Field]
    bounds: tuple[tuple[float, float], ...] = ()

    def __init__(self, recipe: Recipe, block: Block, threads: int) -> None:
        self.recipe, self.block = recipe, block
        self.estimate = _READINGS[recipe.estimate]
        coupling = 1.0 if recipe.z_coupling is None else recipe.z_coupling
        self.lattice = Lattice(recipe.neighbours or 4, recipe.borders == "periodic", coupling)
        key = stream_key(recipe.seed, *block.stream)
        self.method = Method(recipe.sampler or "gibbs", recipe.scan, key, threads, recipe.estimate == "mpm")

    @abstractmethod
    def picture(self, what: Reading, rows: slice, columns: slice) -> np.ndarray:
        """A quick look, in the image's units."""

    @abstractmethod
    def outcome(self) -> Outcome: ...

    def energy(self, states: np.ndarray) -> float:
        return float(sum(sum(field.energy(x)) for field, x in zip(self.fields, states, strict=True)))


class PosedLabels(Posed):
    def __init__(self, recipe: Recipe, block: Block, threads: int) -> None:
        super().__init__(recipe, block, threads)
        pixels, means = block.pixels, np.array(recipe.rows("means"))
        self.palette = np.broadcast_to(means, (len(pixels), means.shape[1]))
        shades = None
        if recipe.flip_rate is not None:
            pixels = nearest(pixels, self.palette)[None]
        elif recipe.preset == "document":
            pixels, shades = paper.flatten(pixels, recipe.paper_window or 1), means[:1]
            white = np.iinfo(block.kind).max if block.kind.kind in "iu" else block.pixels.max()
            self.palette = np.broadcast_to([0.0, white], self.palette.shape)
        else:
            centre = self.palette.mean(1, keepdims=True)
            pixels, shades = (pixels - centre[..., None, None]).astype(np.float32), self.palette - centre
        missing = None if block.missing is None else block.missing.any(0)
        alpha, beta, bounds = (
            recipe.one("alpha") * recipe.one("strength"),
            recipe.one("beta"),
            (0, means.shape[1] - 1),
        )
        self.fields = [
            Field(pixels, missing, self.lattice, prior_for("potts"), alpha, beta, bounds, True, True, shades)
        ]
        self.sampler = start_chain(self.fields[0], self.method)
        self._values = self.palette.astype(result_type(recipe, block.kind))

    def picture(self, what: Reading, rows: slice, columns: slice) -> np.ndarray:
        reading = self.sampler.read(what, rows, columns)
        return np.tensordot(self.palette, reading, 1) if what == "mean" else self._values.take(reading[0], 1)

    def outcome(self) -> Outcome:
        reading = self.sampler.read(self.estimate)
        if self.estimate == "kept":
            return Outcome(self._values.take(reading[0], 1), None, self.energy(reading))
        shares = self.sampler.read("mean")
        mean = np.tensordot(self.palette, shares / shares.sum(0, dtype=float), 1)
        variance = sum(
            share * np.square(value[:, None, None, None] - mean)
            for share, value in zip(shares, self.palette.T, strict=True)
        )
        if self.estimate == "mean":
            return Outcome(mean, np.sqrt(variance), None)
        return Outcome(self._values.take(reading[0], 1), np.sqrt(variance), self.energy(reading))


class Unchanged:
    """Pixel values as they are, less a constant that keeps float32 precise."""

    def __init__(self, pixels: np.ndarray, whole: bool) -> None:
        middle = np.median(pixels[:, :, ::8, ::8].astype(float), (1, 2, 3), keepdims=True)
        self.centre = np.zeros_like(middle) if whole else middle

    def forward(self, pixels: np.ndarray, missing: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
        return pixels - self.centre, missing

    def inverse(self, values: np.ndarray) -> np.ndarray:
        return values + self.centre

    def deviation(self, values: np.ndarray, deviation: np.ndarray) -> np.ndarray:
        return deviation

    def finish(self, values: np.ndarray, pixels: np.ndarray, missing: np.ndarray | None) -> np.ndarray:
        return self.inverse(values)


class PosedIntensities(Posed):
    def __init__(self, recipe: Recipe, block: Block, threads: int) -> None:
        super().__init__(recipe, block, threads)
        pixels, missing, colours = block.pixels, block.missing, len(block.pixels)
        self._blank = np.zeros(pixels.shape[1], bool)
        self.domain: Stabilised | Unchanged
        if recipe.domain == "pixels":
            self.domain = Unchanged(pixels, bool(recipe.levels))
        else:
            assert recipe.noise
            self.domain = Stabilised(recipe.noise * (colours // len(recipe.noise)), colour=colours == 3)
            # A dropped frame stays as it is, and must not darken its neighbours.
            self._blank = flat_planes(pixels) & (True if missing is None else ~missing.any((0, 2, 3)))
            if self._blank.any() and not self._blank.all():
                missing = self._blank[:, None, None] | (
                    np.zeros(pixels.shape, bool) if missing is None else missing
                )
        self._start(*self.domain.forward(pixels, missing))

    def _start(self, values: np.ndarray, missing: np.ndarray | None) -> None:
        self.fields = [self._field(c, values, missing) for c in range(len(values))]
        methods = [replace(self.method, key=stream_key(self.method.key, c)) for c in range(len(values))]
        self.sampler = Lockstep([start_chain(*pair) for pair in zip(self.fields, methods, strict=True)])

    def _field(self, c: int, values: np.ndarray, missing: np.ndarray | None) -> Field:
        recipe = self.recipe
        alpha, beta, cap, huber, strength = (
            recipe.each(name, len(values))[c] for name in ("alpha", "beta", "cap", "huber", "strength")
        )
        shift = float(self.domain.centre[c].item()) if isinstance(self.domain, Unchanged) else 0.0
        if rows := recipe.rows("bounds"):
            low, high = rows[c % len(rows)]
        else:
            width = _BOUNDS_MARGIN / np.sqrt(2 * (beta or alpha or 1))
            if recipe.model == "quadratic" and missing is not None and alpha:
                width = max(width, _BOUNDS_MARGIN / np.sqrt(alpha * strength))
            low, high = float(values[c].min() + shift - width), float(values[c].max() + shift + width)
            low, high = (0, recipe.levels - 1) if recipe.levels else (low, high)
        if recipe.levels:
            low, high = (float(np.clip(end, 0, recipe.levels - 1)) for end in (np.ceil(low), np.floor(high)))
            high = max(low, high)
        self.bounds += ((low, high),)
        holes = None if missing is None or not missing[c].any() else missing[c]
        prior, bounds = prior_for(recipe.model, cap, huber), (low - shift, high - shift)
        return Field(
            values[c : c + 1], holes, self.lattice, prior, alpha * strength, beta, bounds, bool(recipe.levels)
        )

    def picture(self, what: Reading, rows: slice, columns: slice) -> np.ndarray:
        return self.domain.inverse(self.sampler.read(what, rows, columns))

    def outcome(self) -> Outcome:
        values, block = self.sampler.read(self.estimate), self.block
        image = self.domain.finish(values, block.pixels, block.missing)
        image[:, self._blank] = block.pixels[:, self._blank]
        std = None if self.estimate == "kept" else self.domain.deviation(values, self.sampler.read("std"))
        return Outcome(image, std, self.energy(values) if self.fields else None)


class PosedPatches(PosedIntensities):
    def _start(self, values: np.ndarray, missing: np.ndarray | None) -> None:
        from mrfstudio.sampling.patch import PatchSampler

        assert isinstance(self.domain, Stabilised)
        self.fields = []
        self.sampler = PatchSampler(
            values,
            missing,
            self.domain.sigma,
            self.domain.correlation,
            colour=len(values) == 3,
            strength=self.recipe.one("strength"),
            preset=self.recipe.preset,
            seed=self.method.key >> 1,
            threads=self.method.threads,
            prior=self.recipe.prior,
            wanted=self.block.wanted,
        )


def pose(recipe: Recipe, block: Block, threads: int) -> Posed:
    """`recipe` is resolved, and for this block's channel alone."""
    kind = (
        PosedPatches
        if recipe.model == "patch"
        else PosedLabels
        if MODELS[recipe.model].labels
        else PosedIntensities
    )
    return kind(recipe, block, threads)
