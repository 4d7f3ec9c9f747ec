"""The power spectrum of noise, told apart from that of the picture.

Noise is the same everywhere, and its spectrum levels off towards low frequencies. A picture's detail
varies from place to place, and its spectrum keeps rising. What is in doubt stays in the picture.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from mrfstudio.fields.noise.blocks import SIDE, Blocks, cosines, cut, flattest, frequencies, without_spots

WIDE = 2 * SIDE
REACH = 10
WHITE = np.ones((1, 1))
EDGES = np.array([0.05, 0.1, 0.15, 0.22, 0.32, 0.45, 0.6, 0.8, 1.0, 1.5])
"""Of the rings in which a wide block's coefficients are pooled, where Nyquist's frequency is 1."""
MIDDLES = np.sqrt(EDGES[1:] * EDGES[:-1])
RING = np.maximum(np.digitize(np.hypot(*frequencies(WIDE, WIDE)), EDGES) - 1, 0)


class Spectrum(NamedTuple):
    variance: float
    correlation: np.ndarray
    """For lags of 0, 1, … rows and columns."""
    fine: float
    """The energy that the flat blocks showed in the fine band."""
    strongest: tuple[float, float] | None = None
    """For strongly correlated noise, the frequencies between which it stands clearest of the picture."""


def measure_spectrum(blocks: Blocks, scale: np.ndarray, chroma: bool = False) -> Spectrum:
    """The noise in blocks whose coefficients have been divided by `scale` to make it even."""
    energy = blocks.energy(blocks.coarse_band) + blocks.energy(blocks.fine_band)
    activity = blocks.activity(energy)
    usable = np.flatnonzero(blocks.usable)
    flat = flattest(usable, activity, energy, max(48, len(usable) // 8))
    power = blocks.power(flat)
    fine = float(power[blocks.fine_band].mean())
    if fine < 1e-8 or blocks.shape != (SIDE, SIDE) or len(usable) < 16:
        return Spectrum(fine, WHITE, fine)
    # Filling holes changes a spectrum's shape.
    whole = blocks.known[flat].mean() > 0.97
    if whole and (groups := _wide_spectra(blocks, scale, energy)) and (found := _coloured(groups, chroma)):
        return Spectrum(*_autocorrelation(found[0]), fine, found[1])
    ranked = usable[np.argsort(activity[usable], kind="stable")]
    middle = (blocks.radius > 0.42) & (blocks.radius < 0.65)
    calmer, busier = (
        blocks.power(without_spots(group, energy))[middle].mean()
        for group in np.split(ranked, [len(ranked) // 5, 3 * len(ranked) // 5])[:2]
    )
    return Spectrum(*_nearly_white(power, len(flat), may_correlate=whole and busier < 1.2 * calmer), fine)


def _nearly_white(power: np.ndarray, count: int, may_correlate: bool) -> tuple[float, np.ndarray]:
    """Fit the upper frequencies as noise that at most next neighbours share, plus a picture's power law."""
    down, across = frequencies(SIDE, SIDE)
    radius = np.hypot(down, across)
    used = (radius > 0.42) & (down > 0) & (across > 0)
    top = float(np.median(power[used & (radius > 0.8)]))
    seen = power[used] + 1e-6 * power[used].mean()

    def fit(*terms: np.ndarray) -> tuple[float, np.ndarray]:
        design, fitted = np.stack([np.ones(len(seen)), *terms], axis=1), seen
        for _ in range(3):
            solution = np.linalg.lstsq(design / fitted[:, None], seen / fitted)[0]
            fitted = np.maximum(design @ solution, 0.2 * seen)
        return float(np.sum((seen / fitted - 1) ** 2) / (2 / count + 0.01**2)), solution

    def with_any_picture(*terms: np.ndarray) -> tuple[float, np.ndarray]:
        """A photograph's spectrum falls gently, and one that optics have blurred falls steeply."""
        options = [fit(*terms)]
        for exponent in (3, 6, 12):
            misfit, solution = fit(*terms, radius[used] ** -exponent)
            if solution[-1] > 0:
                options.append((misfit, solution[:-1]))
        return min(options, key=lambda option: option[0])

    misfit, (level,) = with_any_picture()
    if may_correlate:
        neighbours = (2 * np.cos(np.pi * axis[used]) * (1 - 1 / SIDE) for axis in (down, across))
        better, (variance, *shared) = with_any_picture(*neighbours)
        if better < min(misfit - 16, 0.75 * misfit) and 0 < variance < 3 * top:
            vertical, horizontal = np.clip(np.array(shared) / variance, -0.24, 0.24)
            return float(variance), np.array([[1, horizontal], [vertical, 0]])
    return float(np.clip(level, 0.05 * top, (1.02 + 1 / np.sqrt(count)) * top)), WHITE


def _rings(spectrum: np.ndarray) -> np.ndarray:
    return np.bincount(RING[1:], spectrum[1:]) / np.bincount(RING[1:]) + 1e-12


def _coloured(groups: list[np.ndarray], chroma: bool) -> tuple[np.ndarray, tuple[float, float]] | None:
    """The spectrum over wide blocks and its strongest band, if it has the shoulder of correlated noise."""
    flat, second, third = map(_rings, groups)
    slope = -np.diff(np.log(flat)) / np.diff(np.log(MIDDLES))
    uneven = second / flat - 1
    # The shoulder is the middle of the three rings, short of the steepest fall, that are most nearly level.
    steepest = 2 + int(np.argmax(slope[2:] * (flat[2:-1] > 0.02 * flat[3])))
    tilts = (slope[: steepest - 1] + slope[1:steepest]) / 2
    shoulder = 1 + int(np.argmin(tilts - 0.15 * np.arange(len(tilts))))
    tilt = tilts[shoulder - 1]
    strong = shoulder + np.flatnonzero(flat[shoulder:] >= 0.15 * flat[shoulder])
    least_uneven = np.maximum(uneven, (third / flat - 1) / 2.5)[strong].min()

    # No texture ends as abruptly as filtered noise does, or is as level as compressed white noise.
    abrupt, level = slope[steepest] > 4.6, slope[3:6].mean() < 0.5
    plainly_not_the_picture = uneven[:3].mean() > 0.5 + 3 * least_uneven
    most_tilt = 1.8 if chroma or abrupt or plainly_not_the_picture else 1.25 if shoulder > 1 else 0.8
    most_uneven = 1.0 if chroma else 0.5 if level or (abrupt and tilt < 1.25) else 0.15
    # Optics cut a picture off above a floor of white noise, and that picture must stay.
    low, high = np.quantile(
        (groups[0] + groups[1])[np.hypot(*frequencies(WIDE, WIDE)) > 0.85] / 2, [0.15, 0.85]
    )
    white_floor = 0.002 * flat[shoulder] < low > high / 1.7 and third[-1] < 1.2 * flat[-1]
    if white_floor and not (chroma or level):
        return None
    if tilt > min(most_tilt, slope[steepest] - 0.7) or least_uneven > most_uneven:
        return None

    spectrum = groups[0] if least_uneven > 0.08 else (groups[0] + 2 * groups[1]) / 3
    noise = np.minimum(flat, _rings(spectrum)) if least_uneven > 0.08 else _rings(spectrum)
    for ring in range(shoulder - 1, -1, -1):
        # Below the shoulder, noise is what does not vary from place to place, and rises as 1/f at most.
        even = noise[ring] * (1 - max(uneven[ring] - least_uneven - 0.2, 0))
        noise[ring] = np.clip(even, noise[ring + 1], noise[ring + 1] * MIDDLES[ring + 1] / MIDDLES[ring])
    spectrum = spectrum * (noise / _rings(spectrum))[RING]
    spectrum[0] = noise[0]
    band = max(EDGES[min(shoulder + 1, strong[-1] - 1)], 0.15), max(EDGES[strong[-1] + 1], 0.4)
    return spectrum.reshape(WIDE, WIDE), band


def _wide_spectra(blocks: Blocks, scale: np.ndarray, energy: np.ndarray) -> list[np.ndarray]:
    """Mean spectra of squares of four blocks: those in the flattest surroundings, the next, and the next."""
    if min(blocks.grid[1:]) < 4:
        return []

    def sums(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Over each square, and over the twelve blocks around it."""
        padded = np.pad(values.reshape(blocks.grid).astype(float), ((0, 0), (1, 1), (1, 1)))
        pairs = padded[:, 1:] + padded[:, :-1]
        squares = pairs[:, :, 1:] + pairs[:, :, :-1]
        corners = squares[:, 2:] + squares[:, :-2]
        inner = squares[:, 1:-1, 1:-1]
        return inner.ravel(), (corners[:, :, 2:] + corners[:, :, :-2] - inner).ravel()

    (own, around), (whole, neighbours) = sums(energy * blocks.usable), sums(blocks.usable)
    candidates = np.flatnonzero((whole == 4) & (neighbours >= 5))
    if len(candidates) < 25:
        return []
    ranked = candidates[np.argsort(around[candidates] / neighbours[candidates], kind="stable")]
    squares, variance = cut(blocks.planes, (WIDE, WIDE), (SIDE, SIDE)), sums(scale**2)[0] / 4
    spectra = []
    for group in np.split(ranked, (np.array([0.1, 0.27, 0.5]) * len(ranked)).astype(int))[:3]:
        chosen = without_spots(group[:: 1 + len(group) // 600], own)
        power = np.square(cosines(squares[np.unravel_index(chosen, squares.shape[:3])]))
        spectra.append((power / variance[chosen, None]).mean(axis=0))
    return spectra


def _autocorrelation(spectrum: np.ndarray) -> tuple[float, np.ndarray]:
    """The variance and correlation that have this spectrum."""
    lags = np.arange(REACH + 1)
    # Along one axis, each coefficient's variance is a weighted sum of the covariances at each lag.
    waves = fft.dct(np.eye(WIDE), norm="ortho").T
    weights = np.stack(
        [np.sum(waves[:, lag:] * waves[:, : WIDE - lag], axis=1) * (2 if lag else 1) for lag in lags], axis=1
    )
    unmix = np.linalg.pinv(weights)
    covariance = unmix @ spectrum @ unmix.T
    taper = np.minimum(1, 2 * (1 - lags / (REACH + 1)))
    covariance *= np.outer(taper, taper)
    # Alternate between a spectrum that is nowhere negative and a correlation that ends at `REACH`.
    for _ in range(20):
        power = fft.dctn(np.pad(covariance, (0, 32 - REACH)), type=1)
        covariance = fft.idctn(np.maximum(power, 0.005 * covariance[0, 0]), type=1)[: REACH + 1, : REACH + 1]
    correlation = covariance / covariance[0, 0]
    reach = int(np.argwhere(np.abs(correlation) > 0.01).max())
    return float(covariance[0, 0]), correlation[: reach + 1, : reach + 1]
