"""The variance-stabilising transform of one channel, and its unbiased inverse."""

from collections.abc import Callable

import numpy as np
from scipy import special

from mrfstudio.fields.noise.model import Noise

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
_WEIGHTS /= _WEIGHTS.sum()
FEW_PHOTONS = 20
RUNG = 0.03
STRIP = 1 << 14


def _in_strips(convert: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    """Convert a few thousand values at a time, so that the steps between stay in the processor's cache."""
    flat, result = values.ravel(), np.empty(values.size)
    for start in range(0, values.size, STRIP):
        result[start : start + STRIP] = convert(flat[start : start + STRIP])
    return result.reshape(values.shape)


class Transform:
    """Maps brightness less `noise.centre` to values whose noise has the standard deviation `sigma`.

    The slope is sigma / √(variance + ⅜ gain²), which for a straight variance line is the generalised
    Anscombe transform. The inverse maps the expected value of a noisy pixel back to its true brightness.
    """

    def __init__(self, noise: Noise) -> None:
        self.linear = not (noise.gain or (noise.bend and noise.read))
        self.sigma = noise.sigma or 1e-6 * (noise.span or abs(noise.centre) or 1.0)
        if self.linear:
            return
        # Knots close together near darkness, reaching far past any brightness that another plane may hold.
        self._dark = (noise.offset if noise.gain else noise.bend[0][0]) - noise.centre
        self._unit = max(noise.gain, noise.read)
        self._knots = self._dark + self._unit * np.expm1(np.arange(0, 30, RUNG))
        middles = (self._knots[1:] + self._knots[:-1]) / 2
        self.sigma = float(np.sqrt(noise.sigma**2 + 0.375 * noise.gain**2))
        self._rises = self.sigma / np.sqrt(noise.variance(middles + noise.centre) + 0.375 * noise.gain**2)
        self._values = np.r_[0, np.cumsum(np.diff(self._knots) * self._rises)]
        self._values -= self.forward(np.zeros(1))
        self._expected = np.maximum.accumulate(self._expectation(noise))
        self._slopes = np.gradient(self._knots) / np.maximum(np.gradient(self._expected), 1e-300)

    def _expectation(self, noise: Noise) -> np.ndarray:
        deviation = np.sqrt(noise.variance(self._knots + noise.centre))
        expected = self.forward(self._knots[:, None] + deviation[:, None] * _NODES) @ _WEIGHTS
        if noise.gain:
            photons = (self._knots - self._dark) / noise.gain
            few = photons < FEW_PHOTONS
            counts, rate = np.arange(3 * FEW_PHOTONS), photons[few, None]
            chances = np.exp(special.xlogy(counts, rate) - rate - special.gammaln(counts + 1))
            levels = self._dark + noise.gain * counts[:, None] + noise.read * _NODES
            expected[few] = chances @ (self.forward(levels) @ _WEIGHTS)
        return expected

    def forward(self, centred: np.ndarray) -> np.ndarray:
        return centred if self.linear else _in_strips(self._forward, centred)

    def _forward(self, centred: np.ndarray) -> np.ndarray:
        # Searching for each noisy pixel's knot would take five times as long as computing it.
        rungs = np.log1p(np.maximum(centred - self._dark, 0) / self._unit) / RUNG
        knot = np.minimum(rungs.astype(np.intp), len(self._rises) - 1)
        return self._values[knot] + (centred - self._knots[knot]) * self._rises[knot]

    def inverse(self, values: np.ndarray) -> np.ndarray:
        return values if self.linear else _in_strips(self._inverse, values)

    def _inverse(self, values: np.ndarray) -> np.ndarray:
        # Beyond the table, the line goes on.
        below = np.minimum(values - self._expected[0], 0) / self._rises[0]
        above = np.maximum(values - self._expected[-1], 0) / self._rises[-1]
        return np.interp(values, self._expected, self._knots) + below + above

    def slope(self, values: np.ndarray) -> np.ndarray:
        return np.ones_like(values) if self.linear else np.interp(values, self._expected, self._slopes)
