"""Lone pixels that say nothing about the picture: salt and pepper, and hot or dead pixels."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

_DOWN, _ACROSS = (offsets.ravel() for offsets in np.mgrid[-2:3, -2:3])
_DISTANCE = np.maximum(np.abs(_DOWN), np.abs(_ACROSS))
BESIDE = np.abs(_DOWN) + np.abs(_ACROSS) == 1
TOUCHING, OUTER = _DISTANCE == 1, _DISTANCE == 2
HOT = 8.0  # standard deviations; a photomultiplier's rare large pulses reach 6


def _squares(planes: np.ndarray, where: np.ndarray) -> np.ndarray:
    """The 5×5 pixels around each of these flat indices, mirrored at the borders."""
    windows = sliding_window_view(np.pad(planes, ((0, 0), (2, 2), (2, 2)), mode="reflect"), (1, 5, 5))
    return windows[np.unravel_index(where, planes.shape)].reshape(-1, 25)


def is_sprinkled(planes: np.ndarray, known: np.ndarray, extreme: np.ndarray) -> bool:
    """Whether these pixels, all at one end of a range of 1, have been put there at random.

    Clipped noise and photon counts reach an extreme through the values before it; salt jumps there.
    Lettering jumps too, but in strokes.
    """
    if not extreme.any():
        return False
    distance = np.abs(planes - planes.flat[np.argmax(extreme)])

    def far_from_extreme(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """A sample of such pixels in surroundings far from the extreme, their gaps, and the sampling step."""
        where = np.flatnonzero(mask)
        step = 1 + len(where) // 1999
        squares = _squares(distance, where[::step])
        gap = np.sort(squares, axis=1)[:, 12]
        return squares[gap >= 0.4], gap[gap >= 0.4], step

    jumps, _, step = far_from_extreme(extreme)
    if len(jumps) < 5:
        return False
    near, gap, near_step = far_from_extreme((distance > 0) & (distance <= 0.5) & known)
    on_the_way = np.count_nonzero(near[:, 12] <= gap / 2) * near_step
    # At random, every place around one is as likely to hold another as any place at all.
    anywhere, _, any_step = far_from_extreme(known)
    rate = min(len(jumps) * step / max(len(anywhere) * any_step, 1), 1)
    company = np.mean(jumps == 0, axis=0)
    chance = np.sqrt((rate + 1 / len(jumps)) / len(jumps))
    scattered = (
        abs(company[BESIDE].mean() - company[OUTER].mean()) < 0.15 * rate + 0.01 + 3 * chance
        and abs(company[OUTER].mean() - rate) < 0.3 * rate + 0.02 + 3 * chance
        and np.abs(company[TOUCHING | OUTER] - rate).max() < 0.3 * rate + 0.04 + 5 * chance
    )
    # Edges and specks of a picture put some pixels on the way too.
    if not scattered or len(jumps) * step <= 0.7 * on_the_way:
        return False
    return bool(len(jumps) * step > 0.2 * np.count_nonzero(salt_and_pepper(extreme)))


def salt_and_pepper(extreme: np.ndarray) -> np.ndarray:
    """The pixels at an extreme level, except where a whole region is."""
    return extreme & (ndimage.uniform_filter(extreme.astype(np.float32), (1, 5, 5), mode="mirror") < 0.58)


def lone_pixels(planes: np.ndarray, sigma: float) -> np.ndarray:
    """Pixels far above or below all around them, and without the skirt that optics give a real spot."""
    found = np.zeros(planes.shape, bool)
    if min(planes.shape[1:]) < 3:
        return found
    # Only a pixel well above (or below) three of its four neighbours is worth a closer look.
    votes = np.zeros(planes.shape, np.int8)
    for turned, tally in ((planes, votes), (planes.swapaxes(1, 2), votes.swapaxes(1, 2))):
        rise = np.diff(turned, axis=1)
        step = (rise > (HOT - 3) * sigma).view(np.int8) - (rise < (3 - HOT) * sigma).view(np.int8)
        tally[:, 1:] += step
        tally[:, :-1] -= step
        tally[:, [0, -1]] += step[:, [0, -1]] * np.array([[-1], [1]], np.int8)  # mirrored borders
    where = np.flatnonzero(np.abs(votes) >= 3)
    if not len(where):
        return found
    squares = _squares(planes, where) * np.sign(votes.flat[where])[:, None]
    around = np.sort(squares[:, TOUCHING], axis=1)
    height = squares[:, 12] - around[:, 3:5].mean(axis=1)
    spread = around[:, -2] - around[:, 1]  # one neighbour may be hot as well
    beside, outer = (np.sort(squares[:, ring], axis=1) for ring in (BESIDE, OUTER))
    skirt = beside[:, 1:3].mean(axis=1) - outer[:, 7:9].mean(axis=1)
    found.flat[where] = (height > HOT * sigma) & (height > 4 * spread) & (skirt < 0.05 * height + 1.5 * sigma)
    return found


def fall_anywhere(planes: np.ndarray, lone: np.ndarray, sigma: float) -> bool:
    """Whether lone pixels lie in flat surroundings as often as any pixel does. Glints keep to textures."""

    def flat_share(where: np.ndarray) -> float:
        around = np.sort(_squares(planes, where[:: 1 + len(where) // 2000])[:, TOUCHING | OUTER], axis=1)
        return float(np.mean(around[:, -3] - around[:, 2] < 4.5 * sigma))

    if not lone.any():
        return True
    return (
        flat_share(np.flatnonzero(lone))
        > 0.6 * flat_share(np.arange(0, planes.size, 1 + planes.size // 499))
        > 0.1
    )


def could_be_photons(planes: np.ndarray, lone: np.ndarray, sigma: float) -> bool:
    """Whether lone pixels are all the picture there is, and too many or too gathered to be faults."""
    rows, columns = (size // 8 * 8 for size in planes.shape[1:])
    if not rows or not columns:
        return True
    cells = planes[:, :rows, :columns].reshape(-1, rows // 8, 8, columns // 8, 8)[:, :, ::2, :, ::2]
    darkest, brightest = np.quantile(np.median(cells, axis=(2, 4)), [0.01, 0.99])
    if brightest - darkest > 3 * sigma:
        return False
    z, row, column = np.nonzero(lone)
    grid = (len(planes), *(-(-size // 32) for size in planes.shape[1:]))
    counts = np.bincount(np.ravel_multi_index((z, row // 32, column // 32), grid), minlength=np.prod(grid))
    return bool(sigma == 0 or lone.mean() > 0.015 or counts.var() > 2 * counts.mean())
