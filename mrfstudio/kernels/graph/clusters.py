"""Swendsen and Wang's move, for any field: whole clusters exchange two of their states at once.

Whether each variable exchanges them is an Ising spin. A function of two such variables becomes a pull on
each and a coupling w, which bonds them with chance 1 − e^(βw) if it is satisfied. A larger function always
bonds its variables. Each cluster then exchanges with chance 1 / (1 + e^(−β Σ pulls)).
"""

from functools import partial

import numpy as np

from mrfstudio.kernels.elementary import exp
from mrfstudio.kernels.graph.program import Chains, Program
from mrfstudio.kernels.jit import inline, kernel
from mrfstudio.kernels.random import subkey, uniform

f32, u32, u64 = np.float32, np.uint32, np.uint64


@inline
def _root(leaders: np.ndarray, site: np.uint32) -> np.uint32:
    while leaders[site] != site:
        leaders[site] = leaders[leaders[site]]
        site = leaders[site]
    return site


@inline
def _bond(leaders: np.ndarray, a: np.uint32, b: np.uint32) -> None:
    """The lower number leads, so that a variable always comes after its leader."""
    a, b = _root(leaders, a), _root(leaders, b)
    leaders[max(a, b)] = min(a, b)


@partial(kernel, _nrt=False)
def flip_clusters(p: Program, s: Chains, states: np.ndarray, beta: float, key: np.uint64) -> None:
    count, chains = states.shape
    leaders, pulls, now, step = s.leaders, s.pulls, s.visiting[0], s.visiting[1]
    size = u64(max(2, p.sizes[subkey(key, 0) % u64(count)]))
    one = np.int64(subkey(key, 1) % size)
    other = np.int64((u64(one + 1) + subkey(key, 2) % (size - u64(1))) % size)
    for c in range(chains):
        chain_key = subkey(key, 3 + c)
        for site in range(count):
            value = states[site, c]
            moves = p.sizes[site] > max(one, other) and (value == one or value == other)  # noqa: SIM109
            now[site], step[site] = value, (one + other - 2 * value) * moves
            leaders[site], pulls[site] = site, 0
        for k in range(len(p.cliques)):
            here, first, end = p.cliques[k, 0], u32(p.cliques[k, 1]), u32(p.cliques[k, 2])
            if end - first == 2:
                b, a, stride = u32(p.links[first, 0]), u32(p.links[end - u32(1), 0]), p.links[end - u32(1), 1]
                here += stride * now[a] + now[b]
                da, db = stride * step[a], step[b]
                kept, both = np.float64(p.h[u32(here)]), np.float64(p.h[u32(here + da + db)])
                only_a, only_b = np.float64(p.h[u32(here + da)]), np.float64(p.h[u32(here + db)])
                coupling = 0.5 * ((only_a - kept) + (only_b - both)) if da != 0 and db != 0 else 0.0
                pulls[a] += only_a - kept - coupling
                pulls[b] += only_b - kept - coupling
                if uniform(chain_key, k) > exp(f32(min(beta * coupling, 0.0))):
                    _bond(leaders, a, b)
                continue
            shift, lead = 0, -1
            for link in range(first, end):
                site = p.links[link, 0]
                here += p.links[link, 1] * now[site]
                shift += p.links[link, 1] * step[site]
                if step[site] and lead >= 0:
                    _bond(leaders, u32(lead), u32(site))
                elif step[site]:
                    lead = site
            if lead >= 0:
                pulls[lead] += np.float64(p.h[u32(here + shift)]) - p.h[u32(here)]
        for site in range(count - 1, -1, -1):
            if leaders[site] != site:
                pulls[leaders[site]] += pulls[site]
        for site in range(count):
            if leaders[site] == site:
                odds = exp(f32(-abs(beta * pulls[site])))
                unlikely = uniform(chain_key, len(p.cliques) + site) * (1 + odds) < odds
                pulls[site] = (pulls[site] > 0) != unlikely
            else:
                pulls[site] = pulls[leaders[site]]
            states[site, c] += step[site] if pulls[site] else 0
