"""One sweep of the mixture over a band of cliques. Everything is in units of the noise's σ.

Given its pixels y, a clique has shape k and scale s with probability ∝ π_ks N(y; 0, s Σ_k + C). Along axis j
of that shape, where the noise has unit variance and y has coefficient c, the clean coefficient is
N(g c, g T) with g = s λ_kj / (1 + s λ_kj). A clique's mean brightness has a flat prior.
"""

import numpy as np

from mrfstudio.kernels.elementary import exp
from mrfstudio.kernels.jit import inline, kernel
from mrfstudio.kernels.patch.algebra import gather, invert, multiply, transpose
from mrfstudio.kernels.patch.lanes import (
    WIDTH,
    Pointer,
    below,
    larger,
    load,
    lowest_bit,
    pointer,
    skip,
    spread,
    store,
    total,
)
from mrfstudio.kernels.random import normal, subkey, uniform

f32 = np.float32

SCALES = (2.0 ** np.arange(-11, 29)).astype(f32)
"""Signal variance per pixel, over the noise's."""
# A clique's level is the scale nearest to its excess variance. It is scored at the sixteen scales
# from level − 8, and shortlisted at the eight from level − 5.
LOWEST_LEVEL, HIGHEST_LEVEL = 8, len(SCALES) - 8
SCORED_BELOW, SCREENED_BELOW, SCREENED = 8, 5, 8
SLACK = f32(0.15)
NEGLIGIBLE = f32(0.004)


@kernel
def read_cliques(image, corners, side, whitener, cliques, white, energies, levels, shrinks):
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
def screen(cliques, energies, members, axes, slopes, offsets, rough, work):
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
def _project(out: Pointer, vector: Pointer, blocks: Pointer, area: int, rank: int) -> None:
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
def _take_largest(scores: Pointer, count: int) -> int:
    best = 0
    most = scores[0]
    for i in range(1, count):
        if scores[i] > most:
            best, most = i, scores[i]
    scores[best] = -np.inf
    return best


@kernel
def weigh(
    cliques,
    energies,
    levels,
    rough,
    blocks,
    variances,
    ranks,
    volumes,
    log_weights,
    temperature,
    listed,
    along,
    chances,
):
    """Shortlist each clique's shapes, and give each listed shape and scale its tempered probability."""
    count, shortlist, area = along.shape
    for n in range(count):
        lowest = levels[n] - SCORED_BELOW
        scales = load(pointer(SCALES), lowest)
        odds = skip(pointer(chances), n * shortlist * WIDTH)
        for place in range(shortlist):
            listed[n, place] = shape = _take_largest(skip(pointer(rough), n * rough.shape[1]), len(blocks))
            rank = ranks[shape, levels[n]]
            c = skip(pointer(along), (n * shortlist + place) * area)
            _project(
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


@inline
def _combine(out: Pointer, coefficients: Pointer, axes: Pointer, area: int, rank: int) -> None:
    """Add the first `rank` axes, each times its coefficient."""
    for at in range(0, area, WIDTH):
        a = b = c = d = spread(0)
        for j in range(0, rank, 4):
            a += load(axes, j * area + at) * coefficients[j]
            b += load(axes, (j + 1) * area + at) * coefficients[j + 1]
            c += load(axes, (j + 2) * area + at) * coefficients[j + 2]
            d += load(axes, (j + 3) * area + at) * coefficients[j + 3]
        store(out, at, load(out, at) + (a + b) + (c + d))


@kernel
def average(
    levels, listed, along, chances, synthesis, variances, powers, ranks, removed, doubts, counts, work
):
    """Take each clique's posterior mean from `removed`. Find its pixels' mean variance; count components."""
    count, shortlist, area = along.shape
    gains = pointer(work)
    for n in range(count):
        lowest = levels[n] - SCORED_BELOW
        doubt, whole = spread(0), f32(0)
        for place in range(shortlist):
            for scale in range(WIDTH):
                whole += chances[n, place, scale] if chances[n, place, scale] > NEGLIGIBLE else f32(0)
        for place in range(shortlist):
            shape = listed[n, place]
            odds = skip(pointer(chances), (n * shortlist + place) * WIDTH)
            at = shape * len(SCALES) + lowest
            store(pointer(counts), at, load(pointer(counts), at) + load(odds, 0))
            likely = below(spread(NEGLIGIBLE), load(odds, 0))
            if not likely:
                continue
            rank = ranks[shape, levels[n]]
            for at in range(0, rank, WIDTH):
                store(gains, at, 0)
            while likely:
                scale = lowest_bit(likely)
                likely &= likely - 1
                for at in range(0, rank, WIDTH):
                    variance = load(pointer(variances), shape * area + at) * SCALES[lowest + scale]
                    gain = larger(variance - SLACK, 0) / (variance + 1)
                    store(gains, at, load(gains, at) - gain * (odds[scale] / whole))
            for at in range(0, rank, WIDTH):
                doubt -= load(gains, at) * load(pointer(powers), shape * area + at)
                store(gains, at, load(gains, at) * load(pointer(along), (n * shortlist + place) * area + at))
            _combine(
                skip(pointer(removed), n * area),
                gains,
                skip(pointer(synthesis), shape * area * area),
                area,
                rank,
            )
        doubts[n] = total(doubt)


@kernel
def draw(
    corners,
    energies,
    levels,
    listed,
    along,
    chances,
    synthesis,
    variances,
    ranks,
    volumes,
    log_weights,
    brightness_doubt,
    temperature,
    key,
    removed,
    labels,
    work,
):
    """Draw each clique's component and take drawn pixels from `removed`. Returns the data and prior energies."""
    count, shortlist, area = along.shape
    data = prior = 0.0
    for n in range(count):
        mine = subkey(key, corners[n])
        odds = skip(pointer(chances), n * shortlist * WIDTH)
        left, pick = uniform(mine, area), 0
        while pick < shortlist * WIDTH - 1 and left > odds[pick]:
            left -= odds[pick]
            pick += 1
        place, scale = pick // WIDTH, levels[n] - SCORED_BELOW + pick % WIDTH
        labels[n] = shape = listed[n, place]
        rank = ranks[shape, levels[n]]
        misfit = strain = seen = f32(0)
        coefficients, spreads = along[n, place], variances[shape]
        for j in range(rank):
            variance = spreads[j] * SCALES[scale] + f32(1)
            signal = max(variance - f32(1) - SLACK, f32(0))
            # Turning the measured and a fresh normal by one angle gives the standardised signal and noise.
            c, wander = coefficients[j], np.sqrt(temperature) * normal(mine, j)
            measured, sine = c / np.sqrt(variance), np.sqrt(signal / variance)
            cosine = np.sqrt((f32(1) + min(spreads[j] * SCALES[scale], SLACK)) / variance)
            standard, error = sine * measured + cosine * wander, cosine * measured - sine * wander
            work[j] = -np.sqrt(signal) * standard
            misfit += error * error
            strain += standard * standard
            seen += c * c
        wander = np.sqrt(temperature) * normal(mine, area + 1)
        clique = skip(pointer(removed), n * area)
        _combine(clique, pointer(work), skip(pointer(synthesis), shape * area * area), area, rank)
        for at in range(0, area, WIDTH):
            store(clique, at, load(clique, at) + np.sqrt(brightness_doubt) * wander)
        data += (misfit + wander * wander + (energies[n] - seen if rank < area else 0)) / 2
        prior += (strain + volumes[shape, scale]) / 2 - log_weights[shape, scale]
    return data, prior


@kernel
def deposit(corners, removed, doubts, drawn, taper, totals, sample):
    """Add the cliques to the running sums of weight, removed noise and its square, and show their draws."""
    side = len(taper)
    step, plane = sample.shape[1], sample.size
    sums = pointer(totals)
    for n in range(len(corners)):
        for row in range(side):
            at = corners[n] + row * step
            weight = load(pointer(taper), row * WIDTH) * (f32(1) / doubts[n])
            noise = load(pointer(removed), (n * side + row) * side)
            store(sums, at, load(sums, at) + weight)
            store(sums, plane + at, load(sums, plane + at) + weight * noise)
            store(sums, 2 * plane + at, load(sums, 2 * plane + at) + weight * (noise * noise + doubts[n]))
            for column in range(side):
                pointer(sample)[at + column] = drawn[n, row * side + column]


@kernel
def impute(cliques, absent, levels, listed, chances, blocks, variances, moves, doubts, work):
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
        pick = _take_largest(skip(pointer(chances), n * listed.shape[1] * WIDTH), listed.shape[1] * WIDTH)
        shape, scale = listed[n, pick // WIDTH], SCALES[levels[n] - SCORED_BELOW + pick % WIDTH]
        axes = skip(pointer(blocks), shape * area * area)
        _project(along, skip(pointer(cliques), n * area), axes, area, area)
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
