"""A pass that refits the cliques' Gaussians to similar patches, tile by tile, in units of the noise's σ."""

from collections.abc import Generator, Sequence
from itertools import product

import numpy as np

from mrfstudio.fields.patch.correlation import is_white, patch_covariance
from mrfstudio.fields.patch.mixture import one_blas_thread, single
from mrfstudio.fields.patch.presets import CONTEXT_PLANES, Refit
from mrfstudio.kernels.patch.lanes import WIDTH
from mrfstudio.kernels.patch.matching import find_groups
from mrfstudio.kernels.patch.refit import filter_groups
from mrfstudio.sampling.patch_work import in_order, scratch, starts, taper

TILE = 32  # groups along each side
EDGE = 0.6
GUIDES = 1


def refitted(
    noisy: np.ndarray,
    estimate: np.ndarray,
    correlations: Sequence[np.ndarray],
    refit: Refit,
    wanted: range,
    offset: int,
    threads: int,
) -> Generator[None, None, np.ndarray]:
    """A better estimate. Arrays are (channel, z, row, column); the channels share their groups and Gaussians."""
    channels, depth, height, width = noisy.shape
    side = refit.side
    if (
        min(height - side + 1, refit.rows) * min(width - side + 1, refit.columns) < refit.count
        or height < side
    ):
        return estimate
    precisions = _precisions(correlations, side)
    window = taper(side, EDGE)

    def tile(piece: tuple[int, np.ndarray, np.ndarray]) -> tuple[tuple[slice, ...], np.ndarray, np.ndarray]:
        z, tops, lefts = piece
        box = (
            slice(max(0, z - CONTEXT_PLANES), z + CONTEXT_PLANES + 1),
            slice(max(0, tops[0] - refit.rows // 2), tops[-1] + refit.rows // 2 + side),
            slice(max(0, lefts[0] - refit.columns // 2), lefts[-1] + refit.columns // 2 + side),
        )
        planes, rows, columns = estimate[0][box].shape
        padded = planes, rows + 1, max(columns, refit.columns) + WIDTH
        pilot, residual, changes = (scratch(channels, *padded) for _ in range(3))
        inside = np.s_[..., :rows, :columns]
        pilot[inside] = estimate[:, *box]
        np.subtract(noisy[:, *box], pilot[inside], out=residual[inside])
        guide = pilot[:GUIDES] + np.float32(refit.noisiness) * residual[:GUIDES]

        places = np.meshgrid(z - box[0].start, tops - box[1].start, lefts - box[2].start, indexing="ij")
        references = np.stack(places, axis=-1).reshape(-1, 3)
        groups = np.empty((len(references), refit.count), np.int64)
        reach = CONTEXT_PLANES, refit.rows, refit.columns
        find_groups(
            guide,
            (rows, columns),
            references,
            side,
            reach,
            groups,
            scratch(planes * refit.rows * refit.columns),
        )
        weights = scratch(*padded)
        work = scratch((4 * refit.count + 4) * (channels * (side * side + WIDTH) + refit.count))
        ridge, inertia = np.float32(refit.count / refit.gain), np.float32(refit.inertia)
        filter_groups(pilot, residual, groups, precisions, window, ridge, inertia, changes, weights, work)
        return box, changes[inside], weights[inside]

    tops, lefts = (starts(length, side, refit.step, offset) for length in (height, width))
    along = TILE // (1 if channels * depth == 1 else 2)
    pieces = product(wanted, *(np.array_split(places, -(-len(places) // along)) for places in (tops, lefts)))
    changes, weights = np.zeros_like(estimate), np.full(estimate.shape[1:], 1e-6, np.float32)
    for box, change, weight in in_order(tile, pieces, threads):
        changes[:, *box] += change
        weights[box] += weight
        yield
    changes /= weights
    changes += estimate
    return changes


def _precisions(correlations: Sequence[np.ndarray], side: int) -> np.ndarray:
    if all(map(is_white, correlations)):
        return np.empty((0, 0, 0), np.float32)
    with one_blas_thread():
        inverses = [np.linalg.inv(patch_covariance(correlation, side)) for correlation in correlations]
    return single(np.array([np.pad(inverse, (0, -side * side % WIDTH)) for inverse in inverses]))
