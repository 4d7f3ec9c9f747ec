"""A pass that refits the cliques' Gaussians to similar patches, tile by tile, in units of the noise's σ."""

from collections.abc import Generator, Sequence
from functools import partial
from itertools import product

import numpy as np

from mrfstudio.fields.blas import one_blas_thread
from mrfstudio.fields.patch.correlation import is_white, patch_covariance
from mrfstudio.fields.patch.mixture import single
from mrfstudio.fields.patch.presets import Refit
from mrfstudio.kernels.patch.lanes import WIDTH
from mrfstudio.kernels.patch.matching import find_groups
from mrfstudio.kernels.patch.refit import filter_groups
from mrfstudio.sampling.patch_work import in_order, scratch, starts, taper

TILE = 32  # groups along each side, for one plane of one channel
EDGE = 0.6
context = 2

Box = tuple[slice, slice, slice]


def refitted(
    noisy: np.ndarray,
    estimate: np.ndarray,
    correlations: Sequence[np.ndarray],
    refit: Refit,
    wanted: range,
    context: int,
    offset: int,
    threads: int,
) -> Generator[None, None, np.ndarray]:
    """A better estimate. Arrays are (channel, z, row, column); all channels use the first one's groups.

    Groups are gathered for the `wanted` planes, from `context` planes to each side.
    """
    channels, depth, height, width = noisy.shape
    rows, columns = (
        min(height - refit.side + 1, refit.window[0]),
        min(width - refit.side + 1, refit.window[1]),
    )
    if rows < 1 or rows * columns < refit.count:
        return estimate
    precisions = [_precision(correlation, refit.side) for correlation in correlations]
    tops, lefts = (starts(length, refit.side, refit.step, offset) for length in (height, width))
    along = round(TILE / (channels * min(depth, 2 * context + 1)) ** 0.4)
    tiles = product(wanted, *(np.array_split(places, -(-len(places) // along)) for places in (tops, lefts)))

    changes, weights = np.zeros_like(estimate), np.full_like(estimate, 1e-6)
    for box, change, weight in in_order(
        partial(_tile, noisy, estimate, precisions, refit, context), tiles, threads
    ):
        changes[:, *box] += change
        weights[:, *box] += weight
        yield
    changes /= weights
    changes *= refit.stride
    changes += estimate
    return changes


def _tile(
    noisy: np.ndarray,
    estimate: np.ndarray,
    precisions: Sequence[np.ndarray],
    refit: Refit,
    context: int,
    tile: tuple[int, np.ndarray, np.ndarray],
) -> tuple[Box, np.ndarray, np.ndarray]:
    """The box that the tile's groups reach, and their weighted changes and weights in it."""
    (z, tops, lefts), side = tile, refit.side
    box = (
        slice(max(0, z - context), z + context + 1),
        _searched(tops, refit.window[0], side, noisy.shape[2]),
        _searched(lefts, refit.window[1], side, noisy.shape[3]),
    )
    channels, planes, rows, columns = estimate[:, *box].shape
    padded = channels, planes, rows + 1, max(columns, refit.window[1] + side) + WIDTH
    pilot, residual, changes, weights = (scratch(*padded) for _ in range(4))
    inside = np.s_[..., :rows, :columns]
    pilot[inside] = estimate[:, *box]
    np.subtract(noisy[:, *box], pilot[inside], out=residual[inside])

    places = np.meshgrid(z - box[0].start, tops - box[1].start, lefts - box[2].start, indexing="ij")
    references = np.stack(places, axis=-1).reshape(-1, 3)
    groups = np.empty((len(references), refit.count), np.int64)
    guide = pilot[0] + np.float32(refit.noisiness) * residual[0]
    reach = context, *refit.window
    find_groups(
        guide,
        (rows, columns),
        references,
        side,
        reach,
        groups,
        scratch(planes * refit.window[0] * refit.window[1]),
    )

    window, work = taper(side, EDGE), scratch(4 * refit.count + 4, side * side + WIDTH + refit.count)
    ridge, inertia = np.float32(refit.count / refit.gain), np.float32(refit.inertia)
    for c, precision in enumerate(precisions):
        filter_groups(
            pilot[c], residual[c], groups, precision, window, ridge, inertia, changes[c], weights[c], work
        )
    return box, changes[inside], weights[inside]


def _searched(places: np.ndarray, window: int, side: int, length: int) -> slice:
    """What the windows around these places cover. A window is moved inwards at a border."""
    first, last = np.clip(places[[0, -1]] - window // 2, 0, max(0, length - side + 1 - window))
    return slice(first, last + window + side - 1)


def _precision(correlation: np.ndarray, side: int) -> np.ndarray:
    if is_white(correlation):
        return np.empty((0, 0), np.float32)
    with one_blas_thread():
        return single(np.pad(np.linalg.inv(patch_covariance(correlation, side)), (0, -side * side % WIDTH)))
