"""The power spectrum of noise, told apart from that of the picture.

Noise is the same everywhere, and its spectrum levels off towards low frequencies. A picture's detail
varies from place to place, and its spectrum keeps rising. What is in doubt stays in the picture.
"""

from typing import NamedTuple

import numpy as np

from mrfstudio.fields.noise.blocks import SIDE, Blocks, flattest, frequencies, without_spots
from mrfstudio.fields.noise.coloured import (
    LOW,
    Evidence,
    autocorrelation,
    capped,
    compressed_chroma,
    find_coloured,
    wide_spectra,
)

WHITE = np.ones((1, 1))
DOWN, ACROSS = frequencies(SIDE, SIDE)
RADIUS = np.hypot(DOWN, ACROSS)
FITTED = (RADIUS > 0.42) & (DOWN > 0) & (ACROSS > 0)
JPEG_KEEPS = (0.25, 0.65)
KEPT = (JPEG_KEEPS[0] < RADIUS) & (JPEG_KEEPS[1] > RADIUS) & (DOWN > 0) & (ACROSS > 0)
MIDDLE, UPPER = FITTED & (RADIUS < 0.65), FITTED & (RADIUS > 0.8)


class Spectrum(NamedTuple):
    variance: float
    correlation: np.ndarray
    """For lags of 0, 1, … rows and columns."""
    fine: float
    """The energy that the flat blocks showed in the fine band."""
    strongest: tuple[float, float] | None = None
    """For correlated or compressed noise, the frequencies between which it stands clearest of the picture."""
    textured: bool = False
    """Even the flattest blocks hold more texture than noise."""

    @property
    def coarse(self) -> float:
        """The power at low frequencies."""
        near = self.correlation[:3, :3]
        return self.variance * max(float(np.pad(near, (len(near) - 1, 0), "reflect").sum()), 1)


def measure_spectrum(
    blocks: Blocks, scale: np.ndarray, contrast: float, luminance: Spectrum | None = None
) -> Spectrum:
    """The noise in blocks whose coefficients have been divided by `scale` to make it even.

    `contrast` is the variance of the whole picture's pixels. For a chroma, pass the spectrum that `luminance` has.
    """
    energy = blocks.energy(blocks.coarse_band) + blocks.energy(blocks.fine_band)
    activity = blocks.activity(energy)
    usable = np.flatnonzero(blocks.usable)
    flat = flattest(usable, activity, energy, max(48, len(usable) // 8))
    power = blocks.power(flat)
    fine = float(power[blocks.fine_band].mean())
    if fine < 1e-8 or blocks.shape != (SIDE, SIDE) or len(usable) < 16:
        return Spectrum(fine, WHITE, fine)
    # Filling holes changes a spectrum's shape.
    if blocks.known[flat].mean() < 0.97:
        return Spectrum(*_nearly_white(power, len(flat), most_shared=0), fine)

    ranked = usable[np.argsort(activity[usable], kind="stable")]
    ranked = ranked[:: 1 + len(ranked) // 8000]
    evidence = Evidence(
        quarters=[blocks.power(without_spots(group, energy)) for group in np.array_split(ranked, 4)[:3]],
        kurtosis=blocks.kurtosis(without_spots(ranked[: len(ranked) // 3], energy)),
        contrast=contrast / float(np.mean(scale[usable] ** 2)),
    )
    # Where the luminance's fine detail has proved to be texture, so is the chroma's.
    if not (luminance and luminance.textured) and (spectra := wide_spectra(blocks, scale, energy)):
        if found := find_coloured(spectra, evidence, chroma=luminance is not None):
            variance, correlation = autocorrelation(found.spectrum)
            most = 3 * luminance.variance if luminance else np.inf
            return Spectrum(min(variance, most), correlation, fine, found.strongest)
        if luminance and fine < 0.3 * luminance.fine:
            chroma = compressed_chroma(spectra, luminance.coarse, luminance.variance)
            return Spectrum(*autocorrelation(chroma), fine)
        if (
            evidence.compressed
            and not luminance
            and (level := _under_compression(blocks, flat, evidence.contrast))
        ):
            return Spectrum(*autocorrelation(capped(spectra[0], 1.25 * level)), fine, JPEG_KEEPS)
    white = _beneath_texture(power, len(flat), evidence, fine)
    return white._replace(strongest=JPEG_KEEPS) if evidence.compressed else white


def _beneath_texture(power: np.ndarray, count: int, evidence: Evidence, fine: float) -> Spectrum:
    """Nearly white noise, less whatever of it behaves like the picture."""
    rise_middle, rise_upper = (_rise(evidence.quarters, band) for band in (MIDDLE, UPPER))
    most_shared = 0 if rise_middle > 0.18 else 0.15 if evidence.kurtosis[MIDDLE].mean() > 3.35 else 0.35
    variance, correlation = _nearly_white(power, count, most_shared)
    textured = len(correlation) == 1 and power[MIDDLE].mean() > 2 * power[UPPER].mean()
    if textured and rise_upper > 0.12:
        # Texture's share of the upper band shows in how much that band varies as the middle one does.
        variance = min(variance, power[UPPER].mean() * max(1 - rise_upper / max(rise_middle, 0.12), 0.1))
    if rise_middle > 0.25:
        # Even the flattest parts of a busy picture have a grain of their own, which passes for faint noise.
        variance *= float(np.interp(variance / evidence.contrast, [0.005, 0.012], [0.6, 1]))
    return Spectrum(variance, correlation, fine, textured=bool(textured))


def _rise(quarters: list[np.ndarray], band: np.ndarray) -> float:
    """How much stronger a band is in the second quarter of the blocks than in the flattest."""
    return float(quarters[1][band].mean() / (quarters[0][band].mean() + 1e-30) - 1)


def _fit(power: np.ndarray, band: np.ndarray, *terms: np.ndarray) -> tuple[float, np.ndarray]:
    """The squared relative misfit and the weights of a constant and these terms, beside any picture.

    A photograph's spectrum falls gently, and one that optics have blurred falls steeply.
    """
    seen = power[band] + 1e-6 * power[band].mean()
    options = []
    for picture in ([], *([RADIUS[band] ** -exponent] for exponent in (3, 6, 12))):
        design, fitted = (
            np.stack([np.ones(len(seen)), *(term[band] for term in terms), *picture], axis=1),
            seen,
        )
        for _ in range(3):
            solution = np.linalg.lstsq(design / fitted[:, None], seen / fitted)[0]
            fitted = np.maximum(design @ solution, 0.2 * seen)
        if not picture or solution[-1] > 0:
            options.append((float(np.sum((seen / fitted - 1) ** 2)), solution[: 1 + len(terms)]))
    return min(options, key=lambda option: option[0])


def _nearly_white(power: np.ndarray, count: int, most_shared: float) -> tuple[float, np.ndarray]:
    """The variance and correlation of noise that at most next neighbours share."""
    misfit, (level,) = _fit(power, FITTED)
    if most_shared:
        neighbours = (2 * np.cos(np.pi * axis) * (1 - 1 / SIDE) for axis in (DOWN, ACROSS))
        better, (variance, *shared) = _fit(power, FITTED, *neighbours)
        significant = better < min(misfit - 16 * (2 / count + 0.01**2), 0.75 * misfit)
        if significant and np.abs(shared).max() < most_shared * variance:
            vertical, horizontal = np.clip(np.array(shared) / variance, -0.24, 0.24)
            return float(variance), np.array([[1, horizontal], [vertical, 0]])
    # White noise can be no stronger than the weakest part of the spectrum.
    top = float(np.median(power[UPPER]))
    most = min(top, power[MIDDLE].mean()) * (1.02 + 1 / np.sqrt(count))
    return float(min(max(level, 0.05 * top), most)), WHITE


def _under_compression(blocks: Blocks, flat: np.ndarray, contrast: float) -> float:
    """The level of the noise in the band that JPEG keeps, or 0 if the picture may be all there is."""
    power = blocks.power(flat)
    level = float(_fit(power, KEPT)[1][0])
    plain = level > 0.45 * power[MIDDLE].mean() and blocks.kurtosis(flat)[LOW].mean() < 6
    return level if plain and level < 0.06 * contrast else 0.0
