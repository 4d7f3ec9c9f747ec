"""A second opinion on a plane of a stack, from its mean with its neighbours and its difference from that mean.

The two have independent noise. Where the planes match, the mean has a third of the noise's variance and
the difference is empty.
"""

from collections.abc import Callable

import numpy as np

from mrfstudio.sampling.patch_pyramid import Pyramid, blurred, enlarged, shrunk
from mrfstudio.sampling.patch_work import Work

UNLIKE = 0.1  # the planes' mean square difference, over the noise's variance, that halves this opinion's odds


class SplitPlane:
    def __init__(self, planes: np.ndarray, z: int, pyramid: Callable[[np.ndarray], Pyramid]) -> None:
        """`planes` has noise of unit variance, and `pyramid` sets up sweeps over such a plane."""
        near = planes[max(0, z - 1) : z + 2]
        mean = near.mean(axis=0)
        self._sigmas = (1 / len(near)) ** 0.5, (1 - 1 / len(near)) ** 0.5
        self._parts = pyramid(mean / self._sigmas[0]), pyramid((planes[z] - mean) / self._sigmas[1])

    def sweep(self, sweep: int, temperature: float, threads: int) -> Work:
        for part in self._parts:
            yield from part.sweep(sweep, temperature, threads)

    def blended_with(self, alone: Pyramid) -> np.ndarray:
        """The removed noise: from this opinion where it is the surer and the planes match, else from `alone`."""
        (mean, difference), (mean_sigma, difference_sigma) = self._parts, self._sigmas
        own, apart = alone.removed(), difference.removed()
        split = mean_sigma * mean.removed() + difference_sigma * apart
        doubt = mean_sigma**2 * mean.fine.variance() + difference_sigma**2 * difference.fine.variance()
        mismatch = _nearby(np.square(difference.fine.noisy - apart)) / UNLIKE
        odds_against = (0.5 * _nearby(doubt) / _nearby(alone.fine.variance())) ** 3 * (1 + mismatch)
        return own + enlarged(1 / (1 + odds_against), own.shape) * (split - own)


def _nearby(plane: np.ndarray) -> np.ndarray:
    """Local means, at half size."""
    return blurred(blurred(shrunk(plane))) + 1e-6
