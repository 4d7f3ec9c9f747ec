"""Exact Gibbs draws, and exact conditional modes, where the energy is quadratic between knees."""

import math
from typing import Any, NamedTuple

import numpy as np

from mrfstudio.kernels.jit import inline
from mrfstudio.kernels.lattice.extensions import compiled_methods, gather
from mrfstudio.kernels.lattice.moves import allow_any_draw, parabola
from mrfstudio.kernels.lattice.sites import Sites, Visit, coupling
from mrfstudio.kernels.lattice.terms import ABSENT, Floats
from mrfstudio.kernels.random import subkey, uniform

f32, u64 = np.float32, np.uint64

# Rows of scratch. A slope is a stretch on which the energy only rises from its foot.
KNEES, FOOT, LENGTH, ENERGY, GRADIENT, CURVATURE, TOUCH, MASS = range(8)
ROWS = MASS + 1


@inline
def _find_knees(sites: Sites, near: Any, knees: np.ndarray) -> int:
    """Sort the bounds, and each point between them where a V changes form, into `knees`."""
    knees[0], count = sites.low, 1
    for neighbour in near:
        for knee in (neighbour - sites.prior.knee, neighbour + sites.prior.knee):
            if neighbour < ABSENT and sites.low < knee < sites.high:
                place = count
                while knees[place - 1] > knee:
                    knees[place] = knees[place - 1]
                    place -= 1
                knees[place] = knee
                count += 1
    knees[count] = sites.high
    return count


@inline
def _find_slopes(sites: Sites, site: int, near: Any, table: np.ndarray) -> int:
    count = 0
    for piece in range(_find_knees(sites, near, table[KNEES])):
        left, right = table[KNEES, piece], table[KNEES, piece + 1]
        middle = f32(0.5) * (left + right)
        curvature = sites.beta_at(site)
        for k in range(len(near)):
            curvature += coupling(near[k], sites.weights[k]) * sites.prior.curvature(near[k] - middle)
        pull = parabola(sites, sites.prior, site, middle, near)[1]
        foot = min(max(middle + pull / (curvature + f32(1e-30)), left), right)
        energy = sites.energy_at(site, near, foot)
        gradient = 2 * (curvature * (foot - middle) - pull)
        for length in (left - foot, right - foot):
            if length != 0:
                table[FOOT, count], table[LENGTH, count], table[ENERGY, count] = foot, length, energy
                table[GRADIENT, count] = max(gradient if length > 0 else -gradient, 0)
                table[CURVATURE, count] = curvature
                count += 1
    return count


@inline
def _draw(table: np.ndarray, count: int, least: float, temperature: float, key: np.uint64) -> np.float32:
    """Rejection sampling. A tangent to each slope lies below it, so exponentials bound the density."""
    total = 0.0
    for slope in range(count):
        height = (table[ENERGY, slope] - least) / temperature
        if height < 40:
            length = abs(table[LENGTH, slope])
            gradient, curvature = table[GRADIENT, slope] / temperature, table[CURVATURE, slope] / temperature
            touch = min(0.5 * length, 1 / (gradient + math.sqrt(2 * curvature) + 1e-30))
            rate = gradient + 2 * curvature * touch + 1e-9 / length
            table[TOUCH, slope], table[GRADIENT, slope] = touch, rate
            total -= math.exp(curvature * touch * touch - height) * math.expm1(-rate * length) / rate
        table[MASS, slope] = total
    x = table[FOOT, 0]
    for attempt in range(0, 300, 3):  # each succeeds three times in four
        target, slope = uniform(key, attempt) * total, 0
        while slope < count - 1 and table[MASS, slope] < target:
            slope += 1
        length, rate = table[LENGTH, slope], np.float64(table[GRADIENT, slope])
        distance = -math.log1p(uniform(key, attempt + 1) * math.expm1(-rate * abs(length))) / rate
        x = f32(table[FOOT, slope] + math.copysign(distance, length))
        excess = table[CURVATURE, slope] * (distance - table[TOUCH, slope]) ** 2 / temperature
        if uniform(key, attempt + 2) < math.exp(-excess):
            break
    return x


@compiled_methods
class Piecewise(NamedTuple):
    """Gibbs for any V: the density ∝ exp(−E(x) / T) between the bounds. At T = 0, its mode."""

    filler: int = 0

    def propose(
        self, sites: Sites, first: int, count: int, visit: Visit, scratch: Any, drawn: Floats
    ) -> None:
        for site in range(first, first + count):
            x = sites.low
            if sites.data.pixels[site] < ABSENT and sites.low < sites.high:
                slopes = _find_slopes(sites, site, gather(sites.state, site, visit.offsets), scratch)
                least = np.inf
                for slope in range(slopes):
                    if scratch[ENERGY, slope] < least:
                        least, x = scratch[ENERGY, slope], scratch[FOOT, slope]
                if visit.temperature > 0:
                    key = subkey(visit.key, visit.counter + site)
                    x = _draw(scratch, slopes, least, np.float64(visit.temperature), key)
            drawn[site - first] = x

    def allow(self, first: int, count: int, visit: Visit, allowed: Floats) -> None:
        allow_any_draw(first, count, visit, allowed)
