"""What the loop asks of a sampler."""

from collections.abc import Generator
from typing import Literal, Protocol

import numpy as np

Reading = Literal["sample", "kept", "mean", "mode", "std"]
STEP_SECONDS = 0.02


class Sampler(Protocol):
    """A chain on one field. Making it is its `init`; it is told temperatures and knows no schedule."""

    sites: int
    """Site updates in one sweep."""

    batch: int
    """The most sweeps to ask of one `step`. It depends on the field alone."""

    def step(self, first: int, temperatures: np.ndarray, tally: bool) -> Generator[None, None, np.ndarray]:
        """Run sweeps `first`, `first + 1`, … at these temperatures, yielding about every STEP_SECONDS.

        With `tally`, each sweep counts towards the mean, mode and standard deviation.
        Returns a row for each sweep: data energy, prior energy, acceptance.
        The outcome does not depend on how sweeps are grouped into steps.
        """

    def keep(self) -> None:
        """Remember the present state, unless one with a lower energy is already kept."""

    def forget_tally(self) -> None:
        """Start the mean, mode and standard deviation afresh."""

    def read(self, what: Reading, rows: slice = slice(None), columns: slice = slice(None)) -> np.ndarray:
        """A new float32 array, (channel, z, row, column). The slices may have steps. Valid at any yield.

        A field of labels gives bytes, and its "mean" has a channel for each label's share.
        """
