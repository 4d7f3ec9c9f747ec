"""The two-valued field with flips, 32 sites to a word. Bit b of every word belongs to strip b of the image.

A site's conditional depends only on whether its pixel is known, and on its score: 2 for each neighbour that
differs from the pixel, and 1 for each beyond the border. So the sites of a block are sorted into one mask a
class, and each class's probability is compared with 16 random bits a site, a whole word at a time.
"""

from typing import Any, NamedTuple

import numpy as np

from mrfstudio.kernels.elementary import wrapping_sum
from mrfstudio.kernels.jit import inline
from mrfstudio.kernels.lattice.extensions import compiled_methods, count_ones, fold, gather, on_stack
from mrfstudio.kernels.lattice.sites import Visit
from mrfstudio.kernels.random import bits

u32, u64 = np.uint32, np.uint64

LANES = 32
BLOCK = 512
"""The most words in a task, and the length of each row of masks."""
PRECISION = 16
_SCORES = 5 * BLOCK
_CLASSES = (1 + 2 * 17) * BLOCK
Words = Any
"""A pointer to rows of BLOCK words."""


def class_sets(
    alpha: float, beta: float, neighbours: int, any_missing: bool, metropolis: bool, temperatures: np.ndarray
) -> np.ndarray:
    """For each sweep, sets of classes as bit masks.

    First, for each binary digit, the classes whose chance of their rarer value has that digit set (that chance
    rounds to zero when cold). Then those whose likelier value is not the pixel's; then those tied at T = 0.
    """
    prior = alpha * (neighbours - np.arange(2 * neighbours + 1))
    gap = np.concatenate([prior + beta, prior]) if any_missing else prior + beta
    gap[abs(gap) < 1e-12 * beta] = 0
    t = temperatures.astype(float)[:, None]
    odds = np.exp(-np.minimum(abs(gap) / np.maximum(t, 1e-200), 50)) * (t > 0)
    chance = odds if metropolis else odds / (1 + odds)
    digits = np.minimum(np.rint(chance * 2**PRECISION), 2**PRECISION - 1).astype(np.int64)
    members = np.empty((len(t), PRECISION + 2, len(gap)), np.int64)
    members[:, :PRECISION] = digits[:, None] >> np.arange(PRECISION)[:, None] & 1
    members[:, PRECISION] = gap < 0
    members[:, PRECISION + 1] = (gap == 0) & (t == 0)
    return members @ (1 << np.arange(len(gap)))


@inline
def _add_score(score: Any, neighbour: np.uint32, present: np.uint32, pixel: np.uint32) -> Any:
    """Add one neighbour to a five-bit counter whose bits are kept in five words."""
    absent = ~present
    twos = ((neighbour ^ pixel) & present) | (score[0] & absent)
    fours = score[1] & twos
    eights = score[2] & fours
    sixteens = score[3] & eights
    return (
        u32(score[0] ^ absent),
        u32(score[1] ^ twos),
        u32(score[2] ^ fours),
        u32(score[3] ^ eights),
        u32(score[4] | sixteens),
    )


@inline
def _take(chosen: int) -> tuple[int, int]:
    """Where the row of a set's first class starts, and the rest of the set. Row 0 stands for no class."""
    rest = chosen & (chosen - 1)
    return (BLOCK * (1 + count_ones((chosen ^ rest) - 1)) if chosen else 0), rest


@inline
def _unite(classes: Words, chosen: int, count: int, united: Words) -> None:
    """Mark the sites of all these classes."""
    kept = u32(0)
    while chosen or not kept:
        a, chosen = _take(chosen)
        b, chosen = _take(chosen)
        c, chosen = _take(chosen)
        d, chosen = _take(chosen)
        for j in range(count):
            united[j] = (united[j] & kept) | classes[a + j] | classes[b + j] | classes[c + j] | classes[d + j]
        kept = u32(0xFFFFFFFF)


@inline
def _count(words: Words, count: int) -> int:
    total = u32(0)
    for j in range(count):
        total = wrapping_sum(total, count_ones(words[j]))
    return int(np.int64(total))


@inline
def _spread(digit: int) -> np.uint32:
    return u32(-(digit & 1))


@compiled_methods
class Spins(NamedTuple):
    state: np.ndarray
    pixels: np.ndarray
    known: np.ndarray
    present: np.ndarray
    """Bits that count as neighbours: the image's sites, and their ghosts."""
    live: np.ndarray
    """Bits that are the image's own sites."""
    weights: tuple[float, ...]
    """α for each direction; all are equal."""
    beta: float
    any_missing: bool
    metropolis: bool
    sets: np.ndarray
    """`class_sets`, from sweep `first` on."""
    first: int

    def classify(self, start: int, count: int, visit: Visit, scores: Words, classes: Words) -> None:
        none = (u32(0), u32(0), u32(0), u32(0), u32(0))
        for j in range(count):
            near = gather(self.state, start + j, visit.offsets)
            present = gather(self.present, start + j, visit.offsets)
            score = fold(_add_score, none, near, present, self.pixels[u64(start + j)])
            scores[j], scores[BLOCK + j], scores[2 * BLOCK + j] = score[:3]
            scores[3 * BLOCK + j], scores[4 * BLOCK + j], classes[j] = score[3], score[4], u32(0)
        kinds = 2 * len(self.weights) + 1
        for row in range(kinds * (1 + self.any_missing)):
            wanted, unknown = row % kinds, _spread(row // kinds)
            for j in range(count):
                member = u32(self.known[u64(start + j)] ^ unknown)
                for digit in range(5 if kinds > 16 else 4):
                    member = u32(member & (scores[digit * BLOCK + j] ^ _spread(~wanted >> digit)))
                classes[(1 + row) * BLOCK + j] = member

    def draw(self, start: int, count: int, visit: Visit, classes: Words, rare: Words) -> None:
        """Mark the sites whose random number is under their class's chance, comparing from the lowest digit up."""
        chance = on_stack(u32, BLOCK)
        for j in range(count):
            rare[j] = u32(0)
        for digit in range(PRECISION if visit.temperature > 0 else 0):
            _unite(classes, self.sets[visit.sweep - self.first, digit], count, chance)
            counter = start + digit * len(self.state)
            for j in range(count):
                random = bits(visit.key, counter + j)
                rare[j] = (chance[j] & random) | (rare[j] & (chance[j] | random))

    def update(self, start: int, stop: int, visit: Visit, scratch: np.ndarray) -> tuple[float, float, int]:
        count = stop - start
        scores, classes = on_stack(u32, _SCORES), on_stack(u32, _CLASSES)
        rare, other, tied = on_stack(u32, BLOCK), on_stack(u32, BLOCK), on_stack(u32, BLOCK)
        self.classify(start, count, visit, scores, classes)
        self.draw(start, count, visit, classes, rare)
        _unite(classes, self.sets[visit.sweep - self.first, PRECISION], count, other)
        _unite(classes, self.sets[visit.sweep - self.first, PRECISION + 1], count, tied)
        gibbs = _spread(not self.metropolis)
        flips, backs = rare, other
        for j in range(count):
            site = u64(start + j)
            differs = self.state[site] ^ self.pixels[site]
            unlikely = differs ^ other[j]
            # Metropolis always leaves the unlikely value; Gibbs may draw it again.
            flips[j] = (unlikely ^ (rare[j] & (gibbs | ~unlikely))) & self.live[site] & ~tied[j]
            backs[j] = flips[j] & differs
        for j in range(count):
            self.state[u64(start + j)] ^= flips[j]
        flipped, returned, unknown, signed_score = _count(flips, count), _count(backs, count), 0, 0
        for digit in range(5 if len(self.weights) > 7 else 4):
            for j in range(count):
                tied[j] = flips[j] & (scores[digit * BLOCK + j] ^ backs[j])
            signed_score += (_count(tied, count) - returned) << digit
        if self.any_missing:
            for j in range(count):
                flips[j] &= ~self.known[u64(start + j)]
                backs[j] &= flips[j]
            unknown = _count(flips, count) - 2 * _count(backs, count)
        # Leaving the pixel's value costs α × (neighbours − score), and coming back gains it.
        away = flipped - 2 * returned
        prior = self.weights[0] * (len(self.weights) * away - signed_score)
        return self.beta * (away - unknown), prior, flipped

    def mirror(self, ghost: int, source: int, turn: int) -> None:
        word = u64(self.state[source])
        self.state[ghost] = ((word << u64(LANES)) | word) >> u64(turn % LANES)

    def tally(self, start: int, stop: int, moments: np.ndarray, counts: np.ndarray) -> None:
        for lane in range(LANES):
            for j in range(stop - start):
                counts[lane, u64(start + j)] += (self.state[u64(start + j)] >> u32(lane)) & u32(1)
