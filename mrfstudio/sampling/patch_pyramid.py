"""One plane swept at several sizes, since noise wider than a clique looks to it like the image."""

import numpy as np

from mrfstudio.fields.patch.correlation import halved
from mrfstudio.fields.patch.mixture import mixture_under
from mrfstudio.fields.patch.prior import Prior
from mrfstudio.sampling.patch_grid import GridSweeps

SURE = 0.35  # a posterior variance, over the noise's, at which half of a coarse result's detail is trusted


def shrunk(plane: np.ndarray) -> np.ndarray:
    """The means of 2 × 2 blocks. An odd last row or column is counted twice."""
    odd = [(0, length % 2) for length in plane.shape]
    even = np.pad(plane, odd, "edge") if np.any(odd) else plane
    rows = even[::2] + even[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) / 4


def blurred(plane: np.ndarray) -> np.ndarray:
    wide = np.pad(plane, 1, "edge")
    rows = wide[:-2] + 2 * wide[1:-1] + wide[2:]
    return (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16


def enlarged(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Bilinear, to the shape that was shrunk."""
    return blurred(plane.repeat(2, axis=0).repeat(2, axis=1))[: shape[0], : shape[1]]


def with_low_band(fine: np.ndarray, coarse: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """`fine`, with the low frequencies of `coarse`: only the lowest where that is in doubt, as at edges."""
    change = coarse - shrunk(fine)
    lowest = blurred(blurred(change))
    return fine + enlarged(lowest + (change - lowest) / (1 + np.square(doubt / SURE)), fine.shape)


class Pyramid:
    """A plane in units of its noise's σ, over its half-size copies."""

    def __init__(
        self, noisy: np.ndarray, correlation: np.ndarray, prior: Prior, sizes: int, key: tuple[int, ...]
    ) -> None:
        self.fine = GridSweeps(noisy, mixture_under(prior, correlation), key)
        self.coarse: Pyramid | None = None
        if sizes > 1 and min(noisy.shape) >= 2 * prior.side:
            self._sigma, correlation = halved(correlation)
            self.coarse = Pyramid(shrunk(noisy) / self._sigma, correlation, prior, sizes - 1, (*key, 1))

    @property
    def sizes(self) -> list[GridSweeps]:
        return [*(self.coarse.sizes if self.coarse else ()), self.fine]

    def removed(self) -> np.ndarray:
        fine = self.fine.removed()
        if not self.coarse:
            return fine
        return with_low_band(fine, self.coarse.removed() * self._sigma, self.coarse.fine.variance())

    def variance(self) -> np.ndarray:
        """Of the estimate's error. `patch_spread` calibrates it, so a change here needs a refit there."""
        fine = self.fine.variance()
        coarse = enlarged(self.coarse.fine.variance(), fine.shape) if self.coarse else fine
        return 0.9 * np.sqrt(fine) * coarse**0.86
