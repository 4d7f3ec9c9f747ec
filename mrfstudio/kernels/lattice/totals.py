"""The whole energy of a state of intensities, in double precision."""

from typing import Any

import numpy as np

from mrfstudio.kernels.jit import inline, kernel


@inline
def _row_cost(prior: Any, here: np.ndarray, there: np.ndarray) -> float:
    total = 0.0
    for column in range(len(here)):
        total += prior.cost(np.float64(here[column]) - np.float64(there[column]))
    return total


@kernel
def total_cost(
    prior: Any, x: np.ndarray, y: np.ndarray, direction: tuple[int, int, int], periodic: bool
) -> float:
    """Σ V(x_p − y_{p + direction}). The direction's first two steps are not negative."""
    depth, height, width = x.shape
    deeper, down, across = direction
    left, right = max(-across, 0), max(across, 0)
    total = 0.0
    for z in range(depth - deeper):
        for row in range(height if periodic else height - down):
            here, there = x[z, row], y[z + deeper, (row + down) % height]
            total += _row_cost(prior, here[left : width - right], there[right : width - left])
            if periodic:
                total += _row_cost(prior, here[:left], there[width - left :])
                total += _row_cost(prior, here[width - right :], there[:right])
    return total
