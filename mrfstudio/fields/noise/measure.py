"""Measure the noise of an image from the image alone."""

import numpy as np

from mrfstudio.fields.noise.model import Noise


def measure(pixels: np.ndarray, missing: np.ndarray | None = None, colour: bool = False) -> tuple[Noise, ...]:
    """One `Noise` for each channel of (channel, z, row, column) pixels."""
    return tuple(_channel(planes.astype(float)) for planes in pixels)


def _channel(planes: np.ndarray) -> Noise:
    detail = np.diff(np.diff(planes, axis=1), axis=2) / 2
    sigma = float(np.median(np.abs(detail))) / 0.6745 if detail.size else 0.0
    return Noise.gaussian(sigma, float(planes.mean())).replace(span=float(np.ptp(planes)))


def variance_curve(plane: np.ndarray, missing: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Brightness, and the noise variance found at each."""
    noise = _channel(plane[None].astype(float))
    return np.array([noise.centre]), np.array([noise.sigma**2])
