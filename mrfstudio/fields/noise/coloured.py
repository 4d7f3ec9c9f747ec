"""Noise that neighbouring pixels share: its spectrum over wide blocks, and the tests that it must pass.

A texture that fills the frame can look much like it, and to remove one would ruin the picture.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from mrfstudio.fields.noise.blocks import SIDE, Blocks, cosines, cut, frequencies, without_spots

WIDE = 2 * SIDE
REACH = 10
RADIUS = np.hypot(*frequencies(WIDE, WIDE))
BLOCK_RADIUS = np.hypot(*frequencies(SIDE, SIDE))
LOW = (BLOCK_RADIUS > 0.2) & (BLOCK_RADIUS < 0.4)
EDGES = np.array([0.05, 0.1, 0.15, 0.22, 0.32, 0.45, 0.6, 0.8, 1.0, 1.5])
"""Of the rings in which a wide block's coefficients are pooled, where Nyquist's frequency is 1."""
MIDDLES = np.sqrt(EDGES[1:] * EDGES[:-1])
RING = np.maximum(np.digitize(RADIUS, EDGES) - 1, 0)


class Evidence(NamedTuple):
    """What tells noise from texture, for each coefficient of an ordinary block."""

    quarters: list[np.ndarray]
    """The power in the flattest quarter of the blocks, the next, and the next."""
    kurtosis: np.ndarray
    """Over the flattest third."""
    contrast: float
    """The variance of the whole picture."""

    @property
    def compressed(self) -> bool:
        """JPEG rounds most fine coefficients to zero, and the rest to large steps."""
        return self.kurtosis[BLOCK_RADIUS > 0.8].mean() > max(8, 2 * self.kurtosis[LOW].mean())


class Coloured(NamedTuple):
    spectrum: np.ndarray
    strongest: tuple[float, float]
    """The frequencies between which the noise stands clearest of the picture."""


def wide_spectra(blocks: Blocks, scale: np.ndarray, energy: np.ndarray) -> list[np.ndarray]:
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


def _rings(spectrum: np.ndarray) -> np.ndarray:
    return np.bincount(RING[1:], spectrum[1:]) / np.bincount(RING[1:]) + 1e-12


def _with_rings(spectrum: np.ndarray, rings: np.ndarray) -> np.ndarray:
    """Keeps what depends on direction. A block's mean is all picture, so the first ring stands in for it."""
    return np.r_[rings[0], (spectrum * (rings / _rings(spectrum))[RING])[1:]]


def capped(spectrum: np.ndarray, most: float) -> np.ndarray:
    return _with_rings(spectrum, np.minimum(_rings(spectrum), most))


def compressed_chroma(spectra: list[np.ndarray], power: float, variance: float) -> np.ndarray:
    """The coarse noise that is left in a chroma, given the luminance noise's low-frequency power and variance.

    Up to that power it is what white noise would leave. Beyond it, only what is even across the image counts.
    """
    flat, second, third = map(_rings, spectra)
    uneven = np.mean(second[:3] / flat[:3] - 1 + (third[:3] / flat[:3] - 1) / 2) / 2
    usual = np.minimum(flat, 1.2 * power)
    blotches = (flat - usual) * np.clip(1.3 - 2 * uneven, 0, 1)
    blotches *= min(1, 2 * variance / (np.mean(blotches[RING]) + 1e-12))
    return _with_rings(spectra[0], usual + blotches)


def find_coloured(spectra: list[np.ndarray], evidence: Evidence, chroma: bool = False) -> Coloured | None:
    """The noise's spectrum, if that of the flat blocks has a shoulder that no picture explains.

    A chroma is given the benefit of more doubt: cameras leave blotches in it, and it holds little detail.
    """
    flat, second, third = map(_rings, spectra)
    slope = -np.diff(np.log(flat)) / np.diff(np.log(MIDDLES))
    # The shoulder is the middle of the three rings, short of the steepest fall, that are most nearly level.
    steepest = 2 + int(np.argmax(slope[2:] * (flat[2:-1] > 0.02 * flat[3])))
    tilts = (slope[: steepest - 1] + slope[1:steepest]) / 2
    shoulder = 1 + int(np.argmin(tilts - 0.15 * np.arange(len(tilts))))
    # Few textures end as abruptly as filtered noise does, or are as level as compressed white noise.
    abrupt = slope[steepest] > 4.6 and (chroma or not evidence.compressed)
    level = slope[3:6].mean() < 0.6 or abs(slope[4]) < 0.3
    if tilts[shoulder - 1] > min(3.0 if chroma else 1.8 if abrupt else 1.25, slope[steepest] - 0.7):
        return None
    # Optics cut a picture off above a floor of white noise, and that picture must stay.
    low, high = np.quantile((spectra[0] + spectra[1])[RADIUS > 0.85] / 2, [0.15, 0.85])
    if 0.002 * flat[shoulder] < low > high / 1.7 and third[-1] < 1.2 * flat[-1] and not (level or chroma):
        return None

    strong = shoulder + np.flatnonzero(flat[shoulder:] >= 0.15 * flat[shoulder])
    band = max(EDGES[min(shoulder + 1, strong[-1] - 1)], 0.15), max(EDGES[strong[-1] + 1], 0.4)
    uneven = second / flat - 1
    least_uneven = uneven[strong].min()
    spectrum = spectra[0] if least_uneven > 0.05 else (spectra[0] + 2 * spectra[1]) / 3
    noise = _rings(spectrum)
    for ring in range(shoulder - 1, -1, -1):
        # Below the shoulder, noise is what does not vary from place to place, and rises only gently.
        even = noise[ring] * (1 - max(uneven[ring] - least_uneven - 0.2, 0))
        most = noise[ring + 1] * (MIDDLES[ring + 1] / MIDDLES[ring]) ** (2 if chroma else 1)
        noise[ring] = np.clip(even, noise[ring + 1], most)
    spectrum = _with_rings(spectrum, noise)
    stake = spectrum.mean() / evidence.contrast
    shared = min(np.average(np.cos(np.pi * axis), weights=spectrum) for axis in frequencies(WIDE, WIDE))
    if stake > 0.5 and shared > 0.72:
        return None  # with no picture beside it, so smooth a grain is the picture
    if level and slope[steepest] > 1.5 and stake < 0.05:
        # Compression leaves only the lowest frequencies near to Gaussian.
        is_noise = evidence.kurtosis[LOW].mean() < 5.5
    else:
        is_noise = _is_even_and_gaussian(evidence, band, stake, abrupt, level)
    return Coloured(spectrum, band) if is_noise else None


def _is_even_and_gaussian(
    evidence: Evidence, band: tuple[float, float], stake: float, abrupt: bool, level: bool
) -> bool:
    """The stricter, the larger the `stake`: the share of the picture's variance that would be removed."""
    within = (np.clip(band[0] - 0.1, 0.15, 0.4) <= BLOCK_RADIUS) & (min(band[1], 0.65) > BLOCK_RADIUS)
    flattest, second, third = (power[within] + 1e-12 for power in evidence.quarters)
    rise, further_rise = np.mean(second / flattest) - 1, np.mean(third / flattest) - 1
    even = rise < (0.45 if abrupt or level or stake < 0.12 else 0.18)
    even &= max(further_rise, 0) * (stake - 0.2) < (0.3 if abrupt else 0.05)
    return bool(even and evidence.kurtosis[within].mean() < 3.35)


def autocorrelation(spectrum: np.ndarray) -> tuple[float, np.ndarray]:
    """The variance and correlation that have this spectrum."""
    lags = np.arange(REACH + 1)
    # Along one axis, each coefficient's variance is a weighted sum of the covariances at each lag.
    waves = fft.dct(np.eye(WIDE), norm="ortho").T
    weights = np.stack(
        [np.sum(waves[:, lag:] * waves[:, : WIDE - lag], axis=1) * (2 if lag else 1) for lag in lags], axis=1
    )
    unmix = np.linalg.pinv(weights)
    covariance = unmix @ spectrum.reshape(WIDE, WIDE) @ unmix.T
    taper = np.minimum(1, 2 * (1 - lags / (REACH + 1)))
    covariance *= np.outer(taper, taper)
    # Alternate between a spectrum that is nowhere negative and a correlation that ends at `REACH`.
    for _ in range(20):
        power = fft.dctn(np.pad(covariance, (0, 32 - REACH)), type=1)
        covariance = fft.idctn(np.maximum(power, 0.005 * covariance[0, 0]), type=1)[: REACH + 1, : REACH + 1]
    correlation = covariance / covariance[0, 0]
    reach = int(np.argwhere(np.abs(correlation) > 0.01).max())
    return float(covariance[0, 0]), correlation[: reach + 1, : reach + 1]
