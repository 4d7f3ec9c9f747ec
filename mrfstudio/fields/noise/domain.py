"""The domain in which noise is even, and the way there and back."""

from collections.abc import Sequence

import numpy as np

from mrfstudio.fields.noise.model import Noise


class Stabilised:
    """Arrays are (channel, z, row, column)."""

    def __init__(self, noises: Sequence[Noise], colour: bool = False) -> None:
        self._centre = np.array([noise.centre for noise in noises]).reshape(-1, 1, 1, 1)
        self.sigma = tuple(noise.sigma or 1e-6 * (noise.span or 1.0) for noise in noises)
        self.correlation = tuple(np.ones((1, 1)) for _ in noises)

    def forward(
        self, pixels: np.ndarray, missing: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        return (pixels - self._centre).astype(np.float32), missing

    def inverse(self, values: np.ndarray) -> np.ndarray:
        return values + self._centre

    def slope(self, values: np.ndarray) -> np.ndarray:
        return np.ones_like(values)

    def finish(self, values: np.ndarray, pixels: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
        return self.inverse(values).astype(np.result_type(pixels.dtype, np.float32))
