"""Measure the noise of an image from the image alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mrfstudio.fields.blas import one_blas_thread
from mrfstudio.fields.noise.channel import Channel, survey
from mrfstudio.fields.noise.domain import OPPONENT
from mrfstudio.fields.noise.evidence import Evidence
from mrfstudio.fields.noise.model import Noise
from mrfstudio.fields.noise.sample import trimmed
from mrfstudio.fields.noise.spectrum import Spectrum, coloured_spectrum, plain_spectrum


@one_blas_thread()
def measure(pixels: np.ndarray, missing: np.ndarray | None = None, colour: bool = False) -> tuple[Noise, ...]:
    """One `Noise` for each channel of (channel, z, row, column) pixels.

    Channels are measured apart, unless `colour` says that they are red, green and blue.
    """
    if colour and len(pixels) == 3:
        return _in_colour(*zip(*_surveys(pixels, missing), strict=True))
    one_by_one = (
        _surveys(pixels[c : c + 1], None if missing is None else missing[c : c + 1])
        for c in range(len(pixels))
    )
    return tuple(_alone(*found) for (found,) in one_by_one)


def _surveys(pixels: np.ndarray, missing: np.ndarray | None) -> list[tuple[Channel, Noise]]:
    pixels, missing = trimmed(pixels, missing)
    return [survey(planes, None if missing is None else missing[c]) for c, planes in enumerate(pixels)]


def variance_curve(plane: np.ndarray, missing: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Levels of brightness in a plane, and the variance of the noise found at each."""
    ((channel, facts),) = _surveys(plane[None, None], None if missing is None else missing[None, None])
    if channel.curve is None:
        return np.array([facts.centre]), np.zeros(1)
    points, level = channel.curve.points, channel.level(channel.spectrum)
    return facts.centre + facts.span * points.brightness, facts.span**2 * level * points.variance


def _alone(channel: Channel, facts: Noise) -> Noise:
    if channel.curve is None:
        return facts
    return channel.noise(facts, channel.level(channel.spectrum), channel.spectrum.correlation)


def _in_colour(channels: Sequence[Channel], facts: Sequence[Noise]) -> tuple[Noise, ...]:
    """Each colour has its own curve; the spectra are those of luminance and the two chromas."""
    apart = tuple(_alone(*each).replace(apart=True) for each in zip(channels, facts, strict=True))
    # Most channels decide where the noise is measured.
    middle = sorted((each.whole for each in channels), key=lambda it: (it.colour is None, it.fine))[1]
    channels = [
        each
        if (each.whole.colour is None, each.whole.fine) == (middle.colour is None, middle.fine)
        else each.refit(fine=middle.fine, colour=middle.colour)
        for each in channels
    ]
    usable = np.all([channel.blocks.usable for channel in channels], axis=0)
    if not all(channel.curve for channel in channels) or usable.sum() < 16:
        return apart
    evened, scales = zip(*(channel.evened for channel in channels), strict=True)
    typical = np.array([np.sqrt(np.mean(scale[usable] ** 2)) for scale in scales])
    levels = typical * [known.span for known in facts]
    if levels.max() > 3 * levels.min():
        return apart
    # Wide blocks are cut from rotated planes, so they are evened by the colours' common trend alone.
    trend = np.sqrt(np.mean((np.array(scales) / typical[:, None]) ** 2, axis=0))
    coefficients = np.tensordot(OPPONENT.astype(np.float32), [blocks.coefficients for blocks in evened], 1)
    planes = np.tensordot((OPPONENT / typical).astype(np.float32), [blocks.planes for blocks in evened], 1)
    contrast = float(planes.var(axis=(1, 2, 3)).sum())
    common_blocks = replace(evened[0], brightness=np.mean([it.brightness for it in evened], axis=0))
    spectra: list[Spectrum] = []
    for c in range(3):
        component = replace(common_blocks, coefficients=coefficients[c], planes=planes[c], usable=usable)
        evidence = Evidence(component, trend, contrast)
        sought = c > 0 or middle.colour is not None
        shared = coloured_spectrum(evidence, spectra[0] if c else None) if sought else None
        spectra.append(shared or plain_spectrum(evidence, chroma=c > 0))
    variance, fine = np.mean([(spectrum.variance, spectrum.fine) for spectrum in spectra], axis=0)
    common = spectra[0]._replace(variance=variance, fine=fine)
    shares = [max(np.sqrt(spectrum.variance / (variance or 1)), 1e-3) for spectrum in spectra]
    return tuple(
        channel.noise(known, channel.level(common), spectrum.correlation, share)
        for channel, known, spectrum, share in zip(channels, facts, spectra, shares, strict=True)
    )
