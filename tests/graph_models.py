"""Random small fields, and their answers by plain enumeration."""

import itertools
import math

import numpy as np
from hypothesis import strategies as st

from mrfstudio.fields.graph.field import Clique, GraphField, Variable


def random_field(seed, count=6, zeros=0.0, strength=1.0, observed=0):
    """Cliques of up to three variables, in any order. One configuration is always possible."""
    random = np.random.default_rng(seed)
    sizes = random.choice([1, 2, 2, 2, 3, 3, 4], count)
    possible = random.integers(sizes)
    cliques = []
    for _ in range(2 * count):
        scope = random.permutation(count)[: random.choice([0, 1, 2, 2, 2, 2, 3])]
        h = np.array(strength * random.normal(size=sizes[scope]))
        h[random.random(h.shape) < zeros] = -np.inf
        h[tuple(possible[scope])] = random.normal()
        cliques.append(Clique(scope, h))
    variables = [Variable.numbered(f"v{v}", size) for v, size in enumerate(sizes)]
    return GraphField(variables, cliques, {v: possible[v] for v in range(min(observed, count))})


def spin_glass(side, strength, seed=0):
    random, sites = np.random.default_rng(seed), range(side * side)
    pairs = [(s, s + 1) for s in sites if (s + 1) % side] + [(s, s + side) for s in sites[:-side]]
    cliques = [Clique((s,), random.uniform(-1, 1) * np.array([-1, 1])) for s in sites]
    cliques += [Clique(pair, random.uniform(-strength, strength) * (2 * np.eye(2) - 1)) for pair in pairs]
    return GraphField([Variable(f"x{s}") for s in sites], cliques)


fields = st.builds(
    random_field,
    st.integers(0, 10**6),
    st.integers(1, 6),
    st.sampled_from([0, 0.3]),
    st.sampled_from([1, 300]),
    st.integers(0, 2),
)


def enumerated(field, temperature=1.0):
    """The marginals, log Z and the lowest energy."""
    choices = [[field.evidence[v]] if v in field.evidence else range(k) for v, k in enumerate(field.sizes)]
    states = np.array(list(itertools.product(*choices)))
    h = sum((c.h[tuple(states[:, list(c.scope)].T)] for c in field.cliques), np.zeros(len(states)))
    weights = np.exp((h - h.max()) / temperature)
    marginals = [np.bincount(states[:, v], weights, k) / weights.sum() for v, k in enumerate(field.sizes)]
    return marginals, h.max() / temperature + math.log(weights.sum()), -h.max()


def flat(marginals):
    return np.concatenate(marginals)


def share_within(found, marginals, slack):
    """Of the estimates, those within four standard errors of the truth, or within `slack`."""
    misses = abs(flat(found.marginals) - flat(marginals))
    return np.mean(misses <= np.maximum(4 * flat(found.standard_errors), slack))
