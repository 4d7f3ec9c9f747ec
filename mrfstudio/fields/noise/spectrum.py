"""The power spectrum of noise, told apart from that of the picture.

Noise is the same everywhere, and its spectrum levels off towards low frequencies. A picture's detail
varies from place to place, and its spectrum keeps rising. What is in doubt stays in the picture.
"""

from typing import NamedTuple

import numpy as np

from mrfstudio.fields.noise.blocks import SIDE
from mrfstudio.fields.noise.coloured import (
    autocorrelation,
    capped,
    compressed_chroma,
    find_coloured,
    wide_spectra,
)
from mrfstudio.fields.noise.evidence import ACROSS, DOWN, FITTED, LOW, MIDDLE, RADIUS, UPPER, Evidence

WHITE = np.ones((1, 1))
JPEG_KEEPS = (0.25, 0.65)
KEPT = (JPEG_KEEPS[0] < RADIUS) & (JPEG_KEEPS[1] > RADIUS) & (DOWN > 0) & (ACROSS > 0)


class Spectrum(NamedTuple):
    variance: float
    correlation: np.ndarray
    """For lags of 0, 1, … rows and columns."""
    fine: float
    """The energy that the flat blocks showed in the fine band."""
    coloured: bool = False
    """More than next neighbours share it."""
    compressed: bool = False
    """JPEG has taken its fine detail."""
    textured: bool = False
    """Even the flattest blocks hold more texture than noise."""

    @property
    def coarse(self) -> float:
        """The power at low frequencies."""
        near = self.correlation[:3, :3]
        return self.variance * max(float(np.pad(near, (len(near) - 1, 0), "reflect").sum()), 1)


def coloured_spectrum(evidence: Evidence, luminance: Spectrum | None = None) -> Spectrum | None:
    """Noise that reaches beyond next neighbours, if there is any. For a chroma, pass `luminance`'s spectrum."""
    # Where the luminance's fine detail has proved to be texture, so is the chroma's.
    if not evidence.shows_shape or evidence.filled or (luminance and luminance.textured):
        return None
    if not (spectra := wide_spectra(evidence)):
        return None
    if (found := find_coloured(spectra, evidence, chroma=luminance is not None)) is not None:
        variance, correlation = autocorrelation(found)
        most = 3 * luminance.variance if luminance else np.inf
        return Spectrum(min(variance, most), correlation, evidence.fine, coloured=True)
    if luminance and evidence.fine < 0.3 * luminance.fine:
        chroma = compressed_chroma(spectra, luminance.coarse, luminance.variance)
        return Spectrum(*autocorrelation(chroma), evidence.fine)
    return None


def plain_spectrum(evidence: Evidence, chroma: bool = False) -> Spectrum:
    """Noise that is nearly white, or was until it was compressed."""
    fine = evidence.fine
    if not evidence.shows_shape:
        return Spectrum(fine, WHITE, fine)
    if evidence.filled:
        return Spectrum(*_nearly_white(evidence.power, len(evidence.flat), most_shared=0), fine)
    if not evidence.compressed:
        white = _beneath_texture(evidence)
        doubt = 0 if chroma or len(white.correlation) > 1 else evidence.doubt_of_white()
        return white._replace(variance=(1 - 0.92 * doubt) * white.variance)
    if not chroma and (level := _under_compression(evidence)) and (spectra := wide_spectra(evidence)):
        return Spectrum(*autocorrelation(capped(spectra[0], 1.25 * level)), fine, compressed=True)
    return _beneath_texture(evidence)._replace(compressed=True)


def _beneath_texture(evidence: Evidence) -> Spectrum:
    """Nearly white noise, less whatever of it behaves like the picture."""
    rise_middle, rise_upper = evidence.rise(MIDDLE), evidence.rise(UPPER)
    most_shared = 0 if rise_middle > 0.18 else 0.15 if evidence.kurtosis[MIDDLE].mean() > 3.35 else 0.35
    variance, correlation = _nearly_white(evidence.power, len(evidence.flat), most_shared)
    textured = len(correlation) == 1 and evidence.fall > 2
    if textured and rise_upper > 0.12:
        # Texture's share of the upper band shows in how much that band varies as the middle one does.
        share = max(1 - rise_upper / max(rise_middle, 0.12), 0.1)
        variance = min(variance, evidence.power[UPPER].mean() * share)
    if rise_middle > 0.25:
        # Even the flattest parts of a busy picture have a grain of their own, which passes for faint noise.
        variance *= float(np.interp(variance / evidence.contrast, [0.005, 0.012], [0.6, 1]))
    return Spectrum(variance, correlation, evidence.fine, textured=textured)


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


def _under_compression(evidence: Evidence) -> float:
    """The level of the noise in the band that JPEG keeps, or 0 if the picture may be all there is."""
    power = evidence.power
    level = float(_fit(power, KEPT)[1][0])
    plain = level > 0.45 * power[MIDDLE].mean() and evidence.blocks.kurtosis(evidence.flat)[LOW].mean() < 6
    return level if plain and level < 0.06 * evidence.contrast else 0.0
