"""Swendsen-Wang: bond equal neighbours with probability 1 − exp(−α / T), then relabel each cluster as one.

A cluster takes label k with probability ∝ exp(−β Σ D(k, y) / T), summed over its sites.
"""

import math
from functools import partial

import numpy as np

from mrfstudio.kernels.jit import inline, kernel
from mrfstudio.kernels.lattice.sites import Sites
from mrfstudio.kernels.random import subkey, uniform

f32, u32, u64 = np.float32, np.uint32, np.uint64


@inline
def _root(parents: np.ndarray, site: np.uint32) -> np.uint32:
    while parents[site] != site:
        parents[site] = parents[parents[site]]
        site = parents[site]
    return site


@inline
def _boundary(sites: Sites, cells: np.ndarray, partners: np.ndarray) -> float:
    total = 0.0
    for direction in range(len(partners)):
        count = 0
        for site in range(len(cells)):
            count += sites.state[cells[site]] != sites.state[cells[partners[direction, site]]]
        total += count * np.float64(sites.weights[direction])
    return total


@inline
def _bond(
    sites: Sites, cells: np.ndarray, partners: np.ndarray, key: int, heat: float, parents: np.ndarray
) -> None:
    """Leave in `parents` each site's cluster, named by its first site."""
    for site in range(len(cells)):
        parents[site] = site
    for direction in range(len(partners)):
        chance, stream = f32(-math.expm1(-sites.weights[direction] / heat)), subkey(key, direction)
        for site in range(len(cells)):
            other = partners[direction, site]
            if (sites.state[cells[site]] == sites.state[cells[other]]) & (uniform(stream, site) < chance):
                a, b = _root(parents, u32(site)), _root(parents, other)
                parents[max(a, b)] = min(a, b)
    for site in range(len(cells)):
        parents[site] = parents[parents[site]]


@inline
def _choose(costs: np.ndarray, heat: float, u: float) -> int:
    least, total = np.inf, 0.0
    for cost in costs:
        least = min(least, cost)
    for label in range(len(costs)):
        total += math.exp((least - costs[label]) / heat) if costs[label] > least else 1.0
        costs[label] = total
    label = 0
    while label < len(costs) - 1 and costs[label] < u * total:
        label += 1
    return label


@partial(kernel, _nrt=False)
def sweep(
    sites: Sites,
    cells: np.ndarray,
    partners: np.ndarray,
    key: int,
    number: int,
    heat: float,
    parents: np.ndarray,
    costs: np.ndarray,
) -> tuple[float, float, float]:
    """Returns the change in data energy and in prior energy, and how many sites changed.

    `cells` places each site in the state. `partners` has a row for each forward direction, and names the site
    itself at a free border. `costs` has a row for each site, and is all zero before and after.
    """
    key, before = subkey(key, number), _boundary(sites, cells, partners)
    _bond(sites, cells, partners, key, heat, parents)
    for site in range(len(cells) if sites.beta > 0 else 0):
        cell = int(np.int64(cells[site]))
        for label in range(costs.shape[1]):
            costs[parents[site], label] += sites.beta_at(cell) * sites.data.misfit(cell, f32(label))
    data, changed = 0.0, 0.0
    for site in range(len(cells)):
        cell, new = int(np.int64(cells[site])), sites.state[cells[parents[site]]]
        if parents[site] == site:
            new = f32(_choose(costs[site], heat, uniform(subkey(key, len(partners)), site)))
            for label in range(costs.shape[1]):
                costs[site, label] = 0
        old, sites.state[u64(cell)] = sites.state[u64(cell)], new
        data += sites.beta_at(cell) * (sites.data.misfit(cell, new) - sites.data.misfit(cell, old))
        changed += new != old
    return data, _boundary(sites, cells, partners) - before, changed
