"""The variance-stabilising transform of one channel, and its unbiased inverse."""

import numpy as np
from scipy import special

from mrfstudio.fields.noise.model import Noise
from mrfstudio.kernels.noise.polyline import Polyline

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
_WEIGHTS /= _WEIGHTS.sum()
FEW_PHOTONS = 20
RUNG = 0.03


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
        self._knots = knots = self._dark + max(noise.gain, noise.read) * np.expm1(np.arange(0, 30, RUNG))
        middles = (knots[1:] + knots[:-1]) / 2
        self.sigma = float(np.sqrt(noise.sigma**2 + 0.375 * noise.gain**2))
        rises = self.sigma / np.sqrt(noise.variance(middles + noise.centre) + 0.375 * noise.gain**2)
        values, ends = np.r_[0, np.cumsum(np.diff(knots) * rises)], (rises[0], rises[-1])
        self._forward = Polyline(knots, values - Polyline(knots, values, ends)(np.zeros(1)), ends)
        expected = np.maximum.accumulate(self._expectation(noise))
        self._inverse = Polyline(expected, knots, (1 / ends[0], 1 / ends[1]))
        self._slope = Polyline(expected, np.gradient(knots) / np.maximum(np.gradient(expected), 1e-300))
        self.relative_variance = Polyline(knots, noise.variance(knots + noise.centre) / self.sigma**2)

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
        return centred if self.linear else self._forward(centred)

    def inverse(self, values: np.ndarray) -> np.ndarray:
        return values if self.linear else self._inverse(values)

    def slope(self, values: np.ndarray) -> np.ndarray:
        return np.ones_like(values) if self.linear else self._slope(values)
