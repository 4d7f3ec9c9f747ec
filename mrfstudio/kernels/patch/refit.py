"""Fit a Gaussian to each group of similar patches, and filter the group with it.

The rows of X are the group's patches in the estimate so far, and those of D what the noisy image has
beyond them, both less their means. With S = XᵀX / λ, the posterior mean of X + D is

    (X + D)(S + C)⁻¹S = X + (D C⁻¹Xᵀ − λ I)(X C⁻¹Xᵀ + λ I)⁻¹X,

which inverts a matrix only as large as the group.
"""

import numpy as np

from mrfstudio.kernels.jit import inline, kernel
from mrfstudio.kernels.patch.algebra import gather, invert, multiply, transpose
from mrfstudio.kernels.patch.lanes import WIDTH, Pointer, load, pointer, skip, spread, store, total

f32 = np.float32
STIFFEST = f32(1e6)  # beyond this ratio of signal to noise, single precision cannot invert, and need not


@kernel
def _pack(
    out: Pointer, mean: Pointer, image: np.ndarray, group: Pointer, count: int, side: int, area: int
) -> None:
    """A row for each patch, less the mean row. Each channel takes `area` places, the spare ones zero."""
    channels, depth, height, step = image.shape
    size = channels * area
    for i in range(count):
        for channel in range(channels):
            row = skip(out, i * size + channel * area)
            gather(row, skip(pointer(image), channel * depth * height * step + group[i]), side, step)
            store(row, side * side, 0)
    for at in range(0, size, WIDTH):
        sums = spread(0)
        for i in range(count):
            sums += load(out, i * size + at)
        sums *= f32(1 / count)
        store(mean, at, sums)
        for i in range(count):
            store(out, i * size + at, load(out, i * size + at) - sums)


@inline
def _add_to_diagonal(matrix: Pointer, size: int, amount: np.float32) -> np.float32:
    """Returns the trace."""
    trace = f32(0)
    for at in range(0, size * size, size + 1):
        matrix[at] += amount
        trace += matrix[at]
    return trace


@kernel
def filter_groups(
    estimate: np.ndarray,
    residual: np.ndarray,
    groups: np.ndarray,
    precisions: np.ndarray,
    taper: np.ndarray,
    ridge: np.float32,
    inertia: np.float32,
    changes: np.ndarray,
    weights: np.ndarray,
    work: np.ndarray,
) -> None:
    """Add each patch's change to `changes`, and its weight to `weights`. Images are (channel, z, row, column).

    `ridge` is λ. `precisions` holds C⁻¹ for each channel, or nothing for white noise. The group's mean moves
    towards the noisy mean by f / (f + `inertia`), where f counts the dimensions that the filter passes:
    in a flat place the estimate has already averaged more pixels than the group holds.
    """
    channels, step = estimate.shape[0], estimate.shape[3]
    side, count = len(taper), groups.shape[1]
    area = (side * side + WIDTH - 1) // WIDTH * WIDTH
    size = channels * area
    x = pointer(work)
    d = skip(x, count * size + WIDTH)
    columns = skip(d, count * size + WIDTH)
    out = skip(columns, count * size)
    gram = skip(out, count * size)
    cross = skip(gram, count * count)
    mixing = skip(cross, count * count)
    shift = skip(mixing, count * count)
    spare = skip(shift, size)
    for n in range(len(groups)):
        group = skip(pointer(groups), n * count)
        _pack(x, shift, estimate, group, count, side, area)
        _pack(d, shift, residual, group, count, side, area)
        transpose(out if len(precisions) else columns, x, count, size)
        for channel in range(len(precisions)):
            at = channel * area * count
            multiply(
                skip(columns, at),
                skip(pointer(precisions), channel * area * area),
                skip(out, at),
                area,
                area,
                count,
            )
        multiply(gram, x, columns, count, size, count)
        if _add_to_diagonal(gram, count, ridge) > STIFFEST * ridge:
            continue
        invert(gram, count, count, spare)
        multiply(cross, d, columns, count, size, count)
        _add_to_diagonal(cross, count, -ridge)
        multiply(mixing, cross, gram, count, count, count)
        multiply(out, mixing, x, count, count, size)

        _add_to_diagonal(gram, count, f32(-1) / ridge)
        squares = spread(0)
        for at in range(0, count * count, WIDTH):
            squares += load(gram, at) * load(gram, at)
        passed = total(squares) * ridge * ridge
        weight = f32(1) / (passed / f32(size) + f32(0.5 / count))
        follow = passed / (passed + inertia)
        for row in range(side):
            share = load(pointer(taper), row * WIDTH) * weight
            for i in range(count):
                at = group[i] + row * step
                store(pointer(weights), at, load(pointer(weights), at) + share)
            for channel in range(channels):
                sums, first = (
                    skip(pointer(changes), channel * weights.size + row * step),
                    channel * area + row * side,
                )
                common = load(shift, first) * follow
                for i in range(count):
                    store(
                        sums, group[i], load(sums, group[i]) + share * (load(out, i * size + first) + common)
                    )
