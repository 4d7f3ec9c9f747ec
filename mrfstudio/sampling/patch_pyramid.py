"""One plane swept at several sizes, since noise wider than a clique looks to it like the image."""

from collections.abc import Generator

import numpy as np

from mrfstudio.fields.patch.correlation import halved
from mrfstudio.fields.patch.mixture import mixture_under
from mrfstudio.fields.patch.prior import Prior
from mrfstudio.sampling.patch_grid import GridSweeps

BLURS = 2


def _along_both(operation, plane: np.ndarray) -> np.ndarray:
    return operation(operation(plane).T).T


def shrunk(plane: np.ndarray) -> np.ndarray:
    """The means of 2 × 2 blocks. An odd last row or column is counted twice."""
    even = np.pad(plane, [(0, length % 2) for length in plane.shape], "edge")
    rows = even[::2] + even[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) / 4


def blurred(plane: np.ndarray) -> np.ndarray:
    wide = np.pad(plane, 1, "edge")
    rows = wide[:-2] + 2 * wide[1:-1] + wide[2:]
    return (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16


def enlarged(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Bilinear, to the shape that was shrunk."""
    return blurred(plane.repeat(2, axis=0).repeat(2, axis=1))[: shape[0], : shape[1]]


def with_low_band(fine: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """`fine`, but for its lowest frequencies, which come from `coarse`."""
    change = coarse - shrunk(fine)
    for _ in range(BLURS):
        change = blurred(change)
    return fine + enlarged(change, fine.shape)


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

    def sweep(self, sweep: int, temperature: float, threads: int) -> Generator[None, None, np.ndarray]:
        """Returns the figures of the full size."""
        if self.coarse:
            yield from self.coarse.sweep(sweep, temperature, threads)
        return (yield from self.fine.sweep(sweep, temperature, threads))

    def removed(self) -> np.ndarray:
        fine = self.fine.removed()
        return with_low_band(fine, self.coarse.removed() * self._sigma) if self.coarse else fine
