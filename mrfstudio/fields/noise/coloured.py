"""Noise that neighbouring pixels share: its spectrum over wide blocks, and the tests that it must pass.

A texture that fills the frame can look much like it, and to remove one would ruin the picture.
"""

from functools import cache

import numpy as np
from scipy import fft

from mrfstudio.fields.noise.blocks import SIDE, cosines, cut, frequencies, without_spots
from mrfstudio.fields.noise.evidence import LOW, LOWEST, Evidence
from mrfstudio.fields.noise.evidence import RADIUS as BLOCK_RADIUS

WIDE = 2 * SIDE
REACH = 10
RADIUS = np.hypot(*frequencies(WIDE, WIDE))
EDGES = np.array([0.05, 0.1, 0.15, 0.22, 0.32, 0.45, 0.6, 0.8, 1.0, 1.5])
"""Of the rings in which a wide block's coefficients are pooled, where Nyquist's frequency is 1."""
MIDDLES = np.sqrt(EDGES[1:] * EDGES[:-1])
RING = np.maximum(np.digitize(RADIUS, EDGES) - 1, 0)


def wide_spectra(evidence: Evidence) -> list[np.ndarray]:
    """Mean spectra of squares of four blocks: those in the flattest surroundings, the next, and the next."""
    blocks, scale, energy = evidence.blocks, evidence.scale, evidence.energy
    if min(blocks.grid[1:]) < 4:
        return []
    if blocks.colour is not None:
        energy = energy + blocks.energy(LOWEST)  # gentle shading would pass for the noise's long reach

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


def find_coloured(spectra: list[np.ndarray], evidence: Evidence, chroma: bool = False) -> np.ndarray | None:
    """The noise's spectrum, if that of the flat blocks behaves as noise does.

    A chroma is given the benefit of more doubt: cameras leave blotches in it, and it holds little detail.
    """
    flat, second, third = map(_rings, spectra)
    slope = -np.diff(np.log(flat)) / np.diff(np.log(MIDDLES))
    # The shoulder is the middle of the three rings, short of the steepest fall, that are most nearly level.
    steepest = 2 + int(np.argmax(slope[2:] * (flat[2:-1] > 0.02 * flat[3])))
    tilts = (slope[: steepest - 1] + slope[1:steepest]) / 2
    shoulder = 1 + int(np.argmin(tilts - 0.15 * np.arange(len(tilts))))
    if chroma and tilts[shoulder - 1] > min(3.0, slope[steepest] - 0.7):
        return None
    # Few textures are as level as compressed white noise.
    level = slope[3:6].mean() < 0.6 or abs(slope[4]) < 0.3
    # Optics cut a picture off above a floor of white noise, and that picture must stay.
    low, high = np.quantile((spectra[0] + spectra[1])[RADIUS > 0.85] / 2, [0.15, 0.85])
    if 0.002 * flat[shoulder] < low > high / 1.7 and third[-1] < 1.2 * flat[-1] and not (level or chroma):
        return None

    strong = shoulder + np.flatnonzero(flat[shoulder:] >= 0.15 * flat[shoulder])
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
    elif chroma:
        lowest = np.clip(EDGES[min(shoulder + 1, strong[-1] - 1)] - 0.1, 0.15, 0.4)
        band = (lowest <= BLOCK_RADIUS) & (np.clip(EDGES[strong[-1] + 1], 0.4, 0.65) > BLOCK_RADIUS)
        is_noise = evidence.rise(band) < 0.45 and evidence.kurtosis[band].mean() < 3.35
    else:
        is_noise = evidence.odds_of_coloured(slope[steepest], stake) > 0
    return spectrum if is_noise else None


@cache
def _unmixing() -> np.ndarray:
    """Along one axis, each coefficient's variance is a weighted sum of the covariances at each lag."""
    waves = fft.dct(np.eye(WIDE), norm="ortho").T
    weights = [
        np.sum(waves[:, lag:] * waves[:, : WIDE - lag], axis=1) * (2 if lag else 1)
        for lag in range(REACH + 1)
    ]
    return np.linalg.pinv(np.stack(weights, axis=1))


def autocorrelation(spectrum: np.ndarray) -> tuple[float, np.ndarray]:
    """The variance and correlation that have this spectrum."""
    lags = np.arange(REACH + 1)
    covariance = _unmixing() @ spectrum.reshape(WIDE, WIDE) @ _unmixing().T
    taper = np.minimum(1, 2 * (1 - lags / (REACH + 1)))
    covariance *= np.outer(taper, taper)
    # Alternate between a spectrum that is nowhere negative and a correlation that ends at `REACH`.
    there, back = fft.dct(np.eye(33), 1, axis=0)[:, lags], fft.idct(np.eye(33), 1, axis=0)[lags]
    for _ in range(20):
        covariance = back @ np.maximum(there @ covariance @ there.T, 0.005 * covariance[0, 0]) @ back.T
    correlation = covariance / covariance[0, 0]
    reach = int(np.argwhere(np.abs(correlation) > 0.01).max())
    return float(covariance[0, 0]), correlation[: reach + 1, : reach + 1]
