"""The conditional mean of a clique's missing pixels."""

import numpy as np

from mrfstudio.kernels.jit import kernel
from mrfstudio.kernels.patch.algebra import invert, multiply, transpose
from mrfstudio.kernels.patch.lanes import (
    WIDTH,
    load,
    pointer,
    skip,
    spread,
    store,
    total,
)
from mrfstudio.kernels.patch.weighing import SCALES, SCORED_BELOW, project, take_largest

f32 = np.float32


@kernel
def impute(
    cliques: np.ndarray,
    absent: np.ndarray,
    levels: np.ndarray,
    listed: np.ndarray,
    chances: np.ndarray,
    blocks: np.ndarray,
    variances: np.ndarray,
    moves: np.ndarray,
    doubts: np.ndarray,
    work: np.ndarray,
) -> None:
    """Move each clique's absent pixels to their mean given the rest, under its likeliest component."""
    count, area = absent.shape
    along = pointer(work)
    damping = skip(along, area)
    pull = skip(damping, area)
    spare = skip(pull, area)
    rows = skip(spare, 2 * area)
    columns = skip(rows, area * area)
    precision = skip(columns, area * area)
    for n in range(count):
        pick = take_largest(skip(pointer(chances), n * listed.shape[1] * WIDTH), listed.shape[1] * WIDTH)
        shape, scale = listed[n, pick // WIDTH], SCALES[levels[n] - SCORED_BELOW + pick % WIDTH]
        axes = skip(pointer(blocks), shape * area * area)
        project(along, skip(pointer(cliques), n * area), axes, area, area)
        for j in range(area):
            damping[j] = f32(1) / np.sqrt(f32(1) + scale * variances[shape, j])
        size = 0
        for pixel in range(area):
            if absent[n, pixel]:
                force = spread(0)
                for at in range(0, area, WIDTH):
                    row = load(axes, at * area + pixel * WIDTH) * load(damping, at)
                    store(rows, size * area + at, row)
                    force += row * load(damping, at) * load(along, at)
                pull[size] = total(force)
                size += 1
        step = (size + WIDTH - 1) // WIDTH * WIDTH
        for at in range(size * area, step * area, WIDTH):
            store(rows, at, 0)
        transpose(columns, rows, step, area)
        multiply(precision, rows, columns, (size + 3) // 4 * 4, area, step)
        for i in range(size):
            precision[i * step + i] *= f32(1.0001)  # single precision cannot invert anything stiffer
        invert(precision, size, step, spare)
        i = 0
        for pixel in range(area):
            if absent[n, pixel]:
                for j in range(size):
                    moves[n, pixel] -= precision[i * step + j] * pull[j]
                doubts[n, pixel] = precision[i * step + i]
                i += 1
