"""The models written out naively, from their definitions, for samplers to be checked against."""

from itertools import product

import numpy as np


def pairs(shape, neighbours=4, periodic=False, z_coupling=1.0):
    """(site, site, weight) once for each pair of neighbours."""
    shape = (1,) * (3 - len(shape)) + tuple(shape)
    steps = [(0, 0, 1), (0, 1, 0)] + {4: [], 6: [(1, 0, 0)], 8: [(0, 1, 1), (0, 1, -1)]}[neighbours]
    found = []
    for site, step in product(np.ndindex(shape), steps):
        z, row, column = np.add(site, step)
        if periodic:
            row, column = row % shape[1], column % shape[2]
        if z < shape[0] and row < shape[1] and 0 <= column < shape[2]:
            ends = (np.ravel_multi_index(end, shape) for end in (site, (z, row, column)))
            found.append((*ends, z_coupling if step[0] else 1.0))
    return found


def potential(model, cap=None, huber=None):
    return {
        "ising": lambda d: 1.0 * (d != 0),
        "potts": lambda d: 1.0 * (d != 0),
        "quadratic": lambda d: d**2,
        "line": lambda d: np.minimum(d**2, cap),
        "tv": lambda d: np.where(abs(d) <= huber, d**2 / (2 * huber), abs(d) - huber / 2),
    }[model]


def energy(x, y, model, alpha, beta, missing=None, cap=None, huber=None, flips=None, **lattice):
    """E of each state in x, whose last axis runs over the sites."""
    x, pixels = np.asarray(x, float), np.ravel(y).astype(float)
    flips = model in ("ising", "potts") if flips is None else flips
    misfit = x != pixels if flips else (x - pixels) ** 2
    known = np.ones(len(pixels)) if missing is None else ~np.ravel(missing)
    a, b, weights = np.array(pairs(np.shape(y), **lattice)).reshape(-1, 3).T
    steps = x[..., a.astype(int)] - x[..., b.astype(int)]
    return beta * (misfit * known).sum(-1) + alpha * potential(model, cap, huber)(steps) @ weights


def enumerate_posterior(values, y, temperature=1.0, **model):
    """Every state, its energy and its probability."""
    states = np.asarray(values, float)[np.indices((len(values),) * np.size(y)).reshape(np.size(y), -1).T]
    energies = energy(states, y, **model)
    weights = np.exp((energies.min() - energies) / temperature)
    return states, energies, weights / weights.sum()


def standard_error(series, batches=40):
    """Of a correlated series' mean, by batch means."""
    means = np.array([part.mean(0) for part in np.array_split(series, batches)])
    return means.std(0, ddof=1) / np.sqrt(batches)
