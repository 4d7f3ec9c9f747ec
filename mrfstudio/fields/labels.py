"""What a picture of a few values or shades says about its classes and its noise.

Pixels are (colour, z, row, column), values are (colour, pixel), and a palette is (colour, class).
"""

from functools import reduce

import numpy as np
from scipy import ndimage

MIN_FLIP_RATE = 1e-6
_MOST_CLASSES_GUESSED = 8


def palette_of(values: np.ndarray, most: int) -> np.ndarray | None:
    """The distinct values, darkest first, if there are no more than `most`."""
    found = np.unique(values[:, :: values.shape[1] // 256 | 1], axis=1)
    while found.shape[1] <= most:
        strays = np.ones(values.shape[1], bool)
        for colour in found.T:
            strays &= (values != colour[:, None]).any(0) if len(values) > 1 else values[0] != colour[0]
        if not strays.any():
            return found[:, np.argsort(found.sum(0, dtype=float), kind="stable")].astype(float)
        found = np.concatenate(
            [found, np.unique(values[:, np.flatnonzero(strays)[:: int(strays.sum()) // 256 | 1]], axis=1)], 1
        )
    return None


def nearest(pixels: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """Each pixel's nearest class."""
    if len(palette) == 1 and palette.size > 1 and (np.diff(palette) > 0).all():
        middles = (palette[0, 1:] + palette[0, :-1]) / 2
        above = (pixels[0] > (int(np.floor(at)) if pixels.dtype.kind in "iu" else at) for at in middles)
        return reduce(np.add, (steps.view(np.uint8) for steps in above))
    labels, least = np.zeros(pixels.shape[1:], np.uint8), np.full(pixels.shape[1:], np.inf)
    for label, colour in enumerate(palette.T):
        distance = sum(np.square(plane - value) for plane, value in zip(pixels, colour, strict=True))
        np.putmask(labels, distance < least, label)
        np.minimum(least, distance, out=least)
    return labels


def could_be_photons(lit: np.ndarray) -> bool:
    """Whether a picture of nothing and something is so sparse that two photons in a pixel would be rare.

    Counts with mean λ give about λ²/2 twos a pixel, and λ² pairs of lit neighbours in each direction.
    """
    pairs = np.count_nonzero(lit[..., 1:] & lit[..., :-1]) + np.count_nonzero(lit[:, 1:] & lit[:, :-1])
    return bool(pairs / 4 < 6 and lit.mean() < 0.1)


def flip_rate(labels: np.ndarray, known: np.ndarray, classes: int) -> float:
    """How often a pixel differs from its surroundings, where those agree best.

    Its own flip has no say in whether it is counted, so only edges that noise has hidden can bias this.
    """
    window = (1, 5, 5)
    votes, winner = np.full(labels.shape, -1, np.float32), np.zeros_like(labels)
    for label in np.unique(labels):
        mine = ((labels == label) & known).astype(np.float32)
        around = np.rint(ndimage.uniform_filter(mine, window, mode="constant") * 25) - mine
        np.putmask(winner, around > votes, label)
        np.maximum(votes, around, out=votes)
    judged = known & (votes > 0)
    if not judged.any():
        return MIN_FLIP_RATE
    judged &= votes >= np.quantile(votes[judged], 0.8)
    return float(np.clip((labels != winner)[judged].mean(), MIN_FLIP_RATE, 0.96 * (1 - 1 / classes)))


def beta_for_flips(rate: float, classes: int) -> float:
    return float(np.log((classes - 1) * (1 - rate) / rate))


def flips_for_beta(beta: float, classes: int) -> float:
    return float((classes - 1) / (classes - 1 + np.exp(min(beta, 500))))


def boundary_density(labels: np.ndarray) -> float:
    """The share of neighbouring pairs that differ."""
    differing = np.count_nonzero(np.diff(labels, axis=1)) + np.count_nonzero(np.diff(labels, axis=2))
    return differing / (2 * labels.size)


def commonest_nearby(labels: np.ndarray) -> np.ndarray:
    present = np.unique(labels)
    shares = [ndimage.uniform_filter((labels == label).astype(np.float32), (1, 5, 5)) for label in present]
    return present[np.argmax(shares, 0)]


def _settle(points: np.ndarray, palette: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lloyd's iteration. Returns the means, and each point's class."""
    for _ in range(30):
        labels = np.square(points[:, None] - palette[..., None]).sum(0).argmin(0)
        counts = np.bincount(labels, minlength=palette.shape[1])
        sums = np.array([np.bincount(labels, colour, len(counts)) for colour in points])
        previous, palette = palette, np.where(counts, sums / np.maximum(counts, 1), palette)
        if np.array_equal(previous, palette):
            break
    return palette, labels


def _split_widest(points: np.ndarray, palette: np.ndarray, labels: np.ndarray) -> np.ndarray:
    offsets = points - palette[:, labels]
    widest = np.bincount(labels, np.square(offsets).sum(0)).argmax()
    inside = offsets[:, labels == widest]
    variances, directions = np.linalg.eigh(inside @ inside.T / inside.shape[1])
    half = directions[:, -1:] * np.sqrt(max(variances[-1], 0))
    return np.concatenate(
        [np.delete(palette, widest, 1), palette[:, [widest]] - half, palette[:, [widest]] + half], 1
    )


class Shading:
    """A grey or colour picture seen as classes: the pixels away from edges, before and after smoothing."""

    def __init__(self, pixels: np.ndarray, known: np.ndarray, width: int = 5) -> None:
        pixels = pixels.astype(float)
        self.smooth = ndimage.uniform_filter(pixels, (1, 1, width, width))
        slope = np.square([ndimage.sobel(colour, axis) for colour in self.smooth for axis in (1, 2)]).sum(0)
        inner = ndimage.minimum_filter(known, (1, width, width))
        inner = inner if inner.any() else known if known.any() else ~known
        chosen = np.flatnonzero(inner & (slope <= np.quantile(slope[inner], 0.8 if width > 1 else 1)))
        chosen = chosen[:: max(1, len(chosen) // 8000) | 1]
        self._raw, self._points = (
            image.reshape(len(image), -1)[:, chosen] for image in (pixels, self.smooth)
        )

    def means(self, classes: int | None) -> np.ndarray:
        """By k-means. Without `classes`, the number after which one more class helps least."""
        palette, labels = _settle(self._points, self._points.mean(1, keepdims=True))
        fits = []
        for _ in range(1, classes or _MOST_CLASSES_GUESSED + 1):
            palette, labels = _settle(self._points, _split_widest(self._points, palette, labels))
            fits.append((palette, np.square(self._points - palette[:, labels]).mean()))
        if classes is None:
            # Cutting a smooth range of shades in K leaves an error of 1/K²; true classes beat that.
            palette = min(fits[:-1], key=lambda fit: fit[1] * fit[0].shape[1] ** 2)[0]
        return palette[:, np.argsort(palette.sum(0), kind="stable")]

    def spread(self, palette: np.ndarray) -> float:
        """The standard deviation of pixels about their class's mean."""
        sigma = np.sqrt(np.square(self._raw - palette[:, nearest(self._points, palette)]).mean())
        return float(max(sigma, 0.02 * np.ptp(palette) / palette.shape[1]) or 1.0)
