"""How the variance of noise grows with brightness."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from mrfstudio.fields.noise.blocks import Blocks, flattest

# Quantiles of brightness between bins. The few bright blocks of a dark image say most about the gain.
EDGES = np.array([0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.88, 0.94, 0.97, 0.99, 0.997])
MOST_CLIPPED = 0.3


class Points(NamedTuple):
    """One entry for each bin of brightness."""

    brightness: np.ndarray
    variance: np.ndarray
    error: np.ndarray
    """Relative, from chance and from texture."""
    texture: np.ndarray
    """How much more coarse detail there is than the noise explains, as a multiple of that."""


@dataclass(frozen=True)
class Curve:
    """The variance of fine detail: (intercept + gain · brightness) · bend."""

    points: Points
    intercept: float
    gain: float = 0.0
    bend: tuple[np.ndarray, np.ndarray] | None = None

    def __call__(self, brightness: np.ndarray) -> np.ndarray:
        least = max(0.1 * self.points.variance[self.points.variance > 0].min(), 1e-30)
        line = np.maximum(self.intercept + self.gain * brightness, least)
        return line if self.bend is None else line * np.interp(brightness, *self.bend)


def fit_curve(blocks: Blocks, at_floor: np.ndarray, at_ceiling: np.ndarray) -> tuple[Curve | None, Blocks]:
    """The curve, or None if there is no noise; and the blocks, with those that hold none made unusable.

    `at_floor` and `at_ceiling` are each block's share of clipped pixels.
    """
    if blocks.shape[0] * blocks.shape[1] < 4:
        return None, blocks
    fine, coarse = blocks.energy(blocks.fine_band), blocks.energy(blocks.coarse_band)
    # Padding, labels and drawings are constant to within float32's rounding.
    constant = fine + coarse <= (1e-6 * blocks.brightness) ** 2
    if _is_drawn(blocks, np.flatnonzero(blocks.usable & ~constant)):
        return None, blocks

    def attempt(dead: np.ndarray, counts: bool) -> tuple[Curve | None, Blocks]:
        """With `counts`, the floor means that no photon came, not that a darker value was cut off."""
        clipped = at_ceiling if counts else np.maximum(at_floor, at_ceiling)
        live = replace(blocks, usable=blocks.usable & ~dead & (blocks.around(dead) == 0))
        unclipped = live.usable & ~constant & (np.maximum(clipped, live.activity(clipped)) < 0.03)
        if unclipped.sum() < 0.2 * live.usable.sum() or counts:
            unclipped = live.usable & ~constant & (clipped < MOST_CLIPPED)
        live = replace(live, usable=unclipped)
        if live.usable.sum() < max(1, 0.01 * blocks.usable.sum()):
            return None, live
        kept = _variance_kept(at_ceiling) * (1 if counts else _variance_kept(at_floor))
        live = replace(live, coefficients=live.coefficients / np.sqrt(kept, dtype=np.float32)[:, None])
        return _fit(_points(live, fine / kept, coarse / kept)), live

    curve, live = attempt(constant, counts=False)
    dark = blocks.usable & ~constant & (at_floor > 0.05)
    speckled = dark & (coarse < 2.5 * fine)
    if speckled.sum() <= max(0.5 * dark.sum(), 0.05 * np.sum(blocks.usable & ~constant)):
        return curve, live
    if curve and not curve.gain and live.usable.mean() > 0.15 and not _coarse_steps(blocks, speckled):
        return curve, live
    return attempt(constant & (at_floor == 0), counts=True)


def _is_drawn(blocks: Blocks, varied: np.ndarray) -> bool:
    """Whether most blocks hold strokes on an exactly even ground, as lettering and diagrams do.

    Sparse photons have such a ground too, but they form no strokes.
    """
    if not len(varied):
        return True
    some = varied[:: 1 + len(varied) // 256]
    steps = np.abs(np.diff(blocks.pixels(some), axis=1))
    bold = steps.sum(axis=1) > 0.1 * np.count_nonzero(steps, axis=1)
    strokes = bold & (np.mean(steps == 0, axis=1) > 0.25) & (_peakedness(blocks.coefficients[some, 1:]) > 3.6)
    return bool(strokes.mean() > 0.5)


def _peakedness(coefficients: np.ndarray) -> np.ndarray:
    """The kurtosis within each block: 3 for white noise, more where a few coefficients hold the energy."""
    squares = np.square(coefficients, dtype=float) + 1e-30
    return np.mean((squares / squares.mean(axis=1, keepdims=True)) ** 2, axis=1)


def _coarse_steps(blocks: Blocks, dark: np.ndarray) -> bool:
    """Whether the first step above black is a fair part of the noise, as one photon's is."""
    pixels = blocks.pixels(np.flatnonzero(dark)[:256])
    above = pixels - pixels.min()
    return bool(above[above > 0].min() > 0.4 * np.median(pixels.std(axis=1)))


def _variance_kept(clipped: np.ndarray) -> np.ndarray:
    """The share of its variance that Gaussian noise keeps when this share of it is cut off on one side."""
    clipped = np.clip(clipped, 1e-12, 0.5)
    edge = special.ndtri(clipped)
    density = np.exp(-(edge**2) / 2) / np.sqrt(2 * np.pi)
    return 1 - clipped + edge * density + clipped * edge**2 - (density + clipped * edge) ** 2


def _points(blocks: Blocks, fine: np.ndarray, coarse: np.ndarray) -> Points:
    usable = np.flatnonzero(blocks.usable)
    ranked = usable[np.argsort(blocks.brightness[usable], kind="stable")]
    cuts = [0]
    for cut in (EDGES * len(ranked)).astype(int):
        if min(cut - cuts[-1], len(ranked) - cut) >= 8:
            cuts.append(cut)
    bins = np.split(ranked, cuts[1:])
    rough = np.interp(
        blocks.brightness,
        [blocks.brightness[members].mean() for members in bins],
        [np.median(fine[members]) + 1e-30 for members in bins],
    )
    energy = (coarse + fine) / rough
    activity = blocks.activity(energy)
    chosen = [flattest(members, activity, energy, max(6, len(members) // 4)) for members in bins]
    brightness, variance, structure = (
        np.array([values[flat].mean() for flat in chosen], float)
        for values in (blocks.brightness, fine, coarse)
    )
    freedom = np.array([len(flat) for flat in chosen]) * blocks.fine_band.sum()
    slant = (structure + 1e-30) / (variance + 1e-30)
    texture = np.maximum(slant / max(slant.min(), 1) - 1, 0)
    # Stripes fine enough to leave the coarse band alone put their energy into a few coefficients.
    peaked = np.array(
        [_peakedness(blocks.coefficients[flat[:64]][:, blocks.fine_band]).mean() for flat in chosen]
    )
    texture += 5 * np.maximum(peaked / max(peaked.min(), 2.8) - 1.1, 0)
    error = np.sqrt(2 / freedom + (0.02 + 0.06 * np.minimum(texture, 100)) ** 2)
    return Points(brightness, variance + 1e-30, error, texture)


def _robust(design: np.ndarray, points: Points, slack: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Least squares in relative terms, wary of points above the fit, since texture only ever adds."""
    slack += 0.05 * np.median(points.variance)
    fitted, trust = points.variance, np.ones(len(design))
    for _ in range(6):
        weight = trust / (points.error * (np.maximum(fitted, 0) + slack))
        inverse = np.linalg.pinv(design * weight[:, None])
        solution = inverse @ (points.variance * weight)
        fitted = design @ solution
        misfit = (points.variance - fitted) / (points.error * (np.maximum(fitted, 0) + slack))
        trust = (1 + (misfit / np.where(misfit > 0, 2, 4)) ** 2) ** -0.5
    return solution, np.linalg.norm(inverse, axis=1)


def level_curve(points: Points) -> Curve:
    """The best variance that does not depend on brightness."""
    return Curve(points, float(_robust(np.ones((len(points.variance), 1)), points)[0][0]))


def _fit(points: Points) -> Curve:
    brightness, curve = points.brightness, level_curve(points)
    if len(brightness) < 4:
        return curve
    # Variances far below one photon's say little about the gain, however many bins have them.
    half = len(brightness) // 2
    slopes = (points.variance[half + 1 :] - points.variance[half]) / (
        brightness[half + 1 :] - brightness[half] + 1e-12
    )
    slack = min(0.1 * max(np.median(slopes), 0) ** 2, points.variance.mean())
    line = np.stack([np.ones_like(brightness), brightness], axis=1)
    (intercept, gain), (_, doubt) = _robust(line, points, slack)
    darkest, brightest = intercept + gain * brightness[[0, -1]]
    if gain > 4 * doubt and brightest > 1.25 * darkest:
        curve = Curve(points, float(intercept), float(gain))
    return replace(curve, bend=_bend(curve))


def _bend(curve: Curve) -> tuple[np.ndarray, np.ndarray] | None:
    """Where a tone curve has bent the line, the smooth factor by which it has."""
    brightness, variance, error, texture = curve.points
    line = curve(brightness)
    slack = 0.375 * curve.gain**2  # what stabilising adds anyway
    misfit = np.log((variance + slack) / (line + slack))
    misfit = np.where(misfit > 0, np.maximum(misfit - 0.5 * texture, 0), misfit)
    weight = 1 / np.where(misfit > 0, 3 * error - 0.04, error) ** 2
    order = np.arange(len(misfit))
    nearby = np.exp(-((order[:, None] - order) ** 2) / 1.0) * weight
    smooth = nearby @ misfit / (nearby.sum(axis=1) + 1 / 0.15**2)
    if np.abs(smooth).max() < 0.2:
        return None
    return brightness, np.exp(np.clip(smooth, -1.5, 1.0))


def photon_share(blocks: Blocks, curve: Curve, gain: float) -> tuple[float, float]:
    """A dark brightness, and the share of its variance that photons cause.

    The line alone cannot tell read noise from an offset. The third moment can: photons skew, and read
    noise does not.
    """
    usable = np.flatnonzero(blocks.usable)
    dark = usable[np.argsort(blocks.activity(blocks.brightness)[usable], kind="stable")]
    dark = dark[: max(16, len(dark) // 5)]
    energy = blocks.energy(blocks.coarse_band) / curve(blocks.brightness)
    pixels = blocks.pixels(flattest(dark, blocks.activity(energy), energy, 1 + len(dark) // 2)).astype(float)
    deviation = pixels - pixels.mean(axis=1, keepdims=True)
    variance = np.mean(deviation**2) + 1e-30
    third = np.mean(deviation**2 * deviation) * 1.03  # a block's own mean takes 3 % of the skew
    return float(pixels.mean()), float(np.clip(third / (gain * variance), 0, 1))
