"""How likely each component is for a band of cliques. Everything is in units of the noise's σ.

Given its pixels y, a clique has shape k and scale s with probability ∝ π_ks N(y; 0, s Σ_k + C).
Its mean brightness has a flat prior, and so plays no part.
"""

import numpy as np

from mrfstudio.kernels.elementary import exp
from mrfstudio.kernels.jit import inline, kernel
from mrfstudio.kernels.patch.algebra import gather, multiply, transpose
from mrfstudio.kernels.patch.lanes import (
    WIDTH,
    Pointer,
    larger,
    load,
    pointer,
    skip,
    spread,
    store,
    total,
)

f32 = np.float32

SCALES = (2.0 ** np.arange(-11, 29)).astype(f32)
"""Signal variance per pixel, over the noise's."""
# A clique's level is the scale nearest to its excess variance. It is scored at the sixteen scales
# from level − 8, and shortlisted at the eight from level − 5.
LOWEST_LEVEL, HIGHEST_LEVEL = 8, len(SCALES) - 8
SCORED_BELOW, SCREENED_BELOW, SCREENED = 8, 5, 8


@kernel
def read_cliques(
    image: np.ndarray,
    corners: np.ndarray,
    side: int,
    whitener: np.ndarray,
    cliques: np.ndarray,
    white: np.ndarray,
    energies: np.ndarray,
    levels: np.ndarray,
    shrinks: np.ndarray,
) -> None:
    """Pack the cliques, less their means, and find each one's whitened energy and level."""
    area = side * side
    y, w = pointer(cliques), pointer(white)
    for n in range(len(corners)):
        mine = skip(y, n * area)
        gather(mine, skip(pointer(image), corners[n]), side, image.shape[1])
        sums = spread(0)
        for at in range(0, area, WIDTH):
            sums += load(mine, at)
        mean = total(sums) / f32(area)
        for at in range(0, area, WIDTH):
            store(mine, at, load(mine, at) - mean)
    multiply(w, y, pointer(whitener), (len(corners) + 3) // 4 * 4, area, area)
    for n in range(len(corners)):
        sums = spread(0)
        for at in range(n * area, (n + 1) * area, WIDTH):
            sums += load(w, at) * load(w, at)
        energy = total(sums)
        # Contrast beyond the highest level is treated as that level's, where the noise is already negligible.
        shrink = min(f32(1), np.sqrt(SCALES[HIGHEST_LEVEL] * f32(area) / (energy + f32(1))))
        for at in range(n * area, (n + 1) * area, WIDTH):
            store(y, at, load(y, at) * shrink)
            store(w, at, load(w, at) * shrink)
        energies[n], shrinks[n] = energy * shrink * shrink, shrink
        excess = energies[n] / f32(area - 1) - f32(1)
        level = LOWEST_LEVEL
        while level < HIGHEST_LEVEL and SCALES[level] * f32(1.414) < excess:
            level += 1
        levels[n] = level


@kernel
def screen(
    cliques: np.ndarray,
    energies: np.ndarray,
    members: np.ndarray,
    axes: np.ndarray,
    slopes: np.ndarray,
    offsets: np.ndarray,
    rough: np.ndarray,
    work: np.ndarray,
) -> None:
    """Score every shape roughly, on its leading axes, for cliques of one level, sixteen at a time."""
    shapes, rank, area = axes.shape
    rows = pointer(work)
    columns = skip(rows, WIDTH * area)
    along = skip(columns, WIDTH * area)
    scores = skip(along, (rank + 1) * WIDTH)
    best = skip(scores, SCREENED * WIDTH)
    for first in range(0, len(members), WIDTH):
        for lane in range(WIDTH):
            n = members[min(first + lane, len(members) - 1)]
            along[rank * WIDTH + lane] = energies[n]
            for at in range(0, area, WIDTH):
                store(rows, lane * area + at, load(pointer(cliques), n * area + at))
        transpose(columns, rows, WIDTH, area)
        for shape in range(shapes):
            multiply(along, skip(pointer(axes), shape * rank * area), columns, rank, area, WIDTH)
            for at in range(0, rank * WIDTH, WIDTH):
                store(along, at, load(along, at) * load(along, at))
            multiply(
                scores, skip(pointer(slopes), shape * SCREENED * (rank + 1)), along, SCREENED, rank + 1, WIDTH
            )
            most = spread(-np.inf)
            for scale in range(SCREENED):
                most = larger(most, load(scores, scale * WIDTH) + offsets[shape, scale])
            store(best, shape * WIDTH, most)
        for lane in range(min(WIDTH, len(members) - first)):
            for shape in range(shapes):
                rough[members[first + lane], shape] = best[shape * WIDTH + lane]


@inline
def project(out: Pointer, vector: Pointer, blocks: Pointer, area: int, rank: int) -> None:
    """Coefficients on the first `rank` axes, which are stored in blocks of sixteen."""
    for first in range(0, rank, WIDTH):
        block = skip(blocks, first * area)
        a = b = c = d = spread(0)
        for i in range(0, area, 4):
            a += load(block, i * WIDTH) * vector[i]
            b += load(block, (i + 1) * WIDTH) * vector[i + 1]
            c += load(block, (i + 2) * WIDTH) * vector[i + 2]
            d += load(block, (i + 3) * WIDTH) * vector[i + 3]
        store(out, first, (a + b) + (c + d))


@inline
def take_largest(scores: Pointer, count: int) -> int:
    best = 0
    most = scores[0]
    for i in range(1, count):
        if scores[i] > most:
            best, most = i, scores[i]
    scores[best] = -np.inf
    return best


@kernel
def weigh(
    cliques: np.ndarray,
    energies: np.ndarray,
    levels: np.ndarray,
    rough: np.ndarray,
    blocks: np.ndarray,
    variances: np.ndarray,
    ranks: np.ndarray,
    volumes: np.ndarray,
    log_weights: np.ndarray,
    temperature: np.float32,
    listed: np.ndarray,
    along: np.ndarray,
    chances: np.ndarray,
) -> None:
    """Shortlist each clique's shapes, and give each listed shape and scale its tempered probability."""
    count, shortlist, area = along.shape
    for n in range(count):
        lowest = levels[n] - SCORED_BELOW
        scales = load(pointer(SCALES), lowest)
        odds = skip(pointer(chances), n * shortlist * WIDTH)
        for place in range(shortlist):
            listed[n, place] = shape = take_largest(skip(pointer(rough), n * rough.shape[1]), len(blocks))
            rank = ranks[shape, levels[n]]
            c = skip(pointer(along), (n * shortlist + place) * area)
            project(
                c, skip(pointer(cliques), n * area), skip(pointer(blocks), shape * area * area), area, rank
            )
            distance = spread(0)
            rest = energies[n]
            for j in range(rank):
                distance += c[j] * c[j] / (scales * variances[shape, j] + 1)
                rest -= c[j] * c[j]
            distance += rest if rank < area else 0
            at = shape * len(SCALES) + lowest
            store(
                odds,
                place * WIDTH,
                load(pointer(log_weights), at) - (distance + load(pointer(volumes), at)) * 0.5,
            )
        most, whole = odds[0], f32(0)
        for i in range(shortlist * WIDTH):
            most = max(most, odds[i])
        for i in range(shortlist * WIDTH):
            odds[i] = exp((odds[i] - most) / temperature)
            whole += odds[i]
        for i in range(shortlist * WIDTH):
            odds[i] /= whole
