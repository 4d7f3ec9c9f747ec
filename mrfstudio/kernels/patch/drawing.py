"""The means and draws of weighed cliques, in units of the noise's σ.

Along axis j of shape k at scale s, the clique's coefficient c has variance 1 + s λ_kj. Of that,
v = max(s λ_kj − SLACK, 0) is signal. So the clean coefficient is N(g c, (1 − g) v T), g = v / (1 + s λ_kj).
"""

import numpy as np

from mrfstudio.kernels.jit import inline, kernel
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
from mrfstudio.kernels.patch.weighing import SCALES, SCORED_BELOW
from mrfstudio.kernels.random import normal, subkey, uniform

f32 = np.float32

SLACK = f32(0.15)
"""So much more variance counts as noise. Else, were σ a little low, the weights would learn noise as texture."""
HUMILITY = f32(0.1)  # added to a clique's variance for its weight, or flat cliques would outvote faint spots
NEGLIGIBLE = f32(0.004)  # a component with a smaller chance is left out of the mean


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
    levels: np.ndarray,
    listed: np.ndarray,
    along: np.ndarray,
    chances: np.ndarray,
    synthesis: np.ndarray,
    variances: np.ndarray,
    ranks: np.ndarray,
    powers: np.ndarray,
    removed: np.ndarray,
    doubts: np.ndarray,
    counts: np.ndarray,
    work: np.ndarray,
) -> None:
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
        doubts[n] = total(doubt) * (f32(1) + SLACK)


@kernel
def draw(
    corners: np.ndarray,
    energies: np.ndarray,
    levels: np.ndarray,
    listed: np.ndarray,
    along: np.ndarray,
    chances: np.ndarray,
    synthesis: np.ndarray,
    variances: np.ndarray,
    ranks: np.ndarray,
    volumes: np.ndarray,
    log_weights: np.ndarray,
    brightness_doubt: np.float32,
    temperature: np.float32,
    key: np.uint64,
    removed: np.ndarray,
    labels: np.ndarray,
    work: np.ndarray,
) -> tuple[float, float]:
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
def deposit(
    corners: np.ndarray,
    removed: np.ndarray,
    doubts: np.ndarray,
    drawn: np.ndarray,
    taper: np.ndarray,
    totals: np.ndarray,
    sample: np.ndarray,
) -> None:
    """Add the cliques to the running sums of weight, removed noise and its square, and show their draws."""
    side = len(taper)
    step, plane = sample.shape[1], sample.size
    sums = pointer(totals)
    for n in range(len(corners)):
        for row in range(side):
            at = corners[n] + row * step
            weight = load(pointer(taper), row * WIDTH) * (f32(1) / (doubts[n] + HUMILITY))
            noise = load(pointer(removed), (n * side + row) * side)
            store(sums, at, load(sums, at) + weight)
            store(sums, plane + at, load(sums, plane + at) + weight * noise)
            store(sums, 2 * plane + at, load(sums, 2 * plane + at) + weight * (noise * noise + doubts[n]))
            for column in range(side):
                pointer(sample)[at + column] = drawn[n, row * side + column]
