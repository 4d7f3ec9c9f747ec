"""Offsets that whole rows share. Columns are the rows of the transposed plane."""

import numpy as np
from scipy import ndimage

SHORTEST = 48
RUN = 8
NORMAL_SPREAD = 1.4826  # a standard deviation over a median absolute deviation


def _steps(plane: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each row's rise over the one before, as a mean over short runs that discounts edges and texture."""
    starts = np.arange(0, plane.shape[1], RUN)
    both = known[1:] & known[:-1]
    counts = np.add.reduceat(both, starts, axis=1, dtype=np.float32)
    rises = np.add.reduceat(np.diff(plane, axis=0) * both, starts, axis=1) / np.maximum(counts, 1)
    step = np.median(rises, axis=1, keepdims=True).astype(float)
    misses = np.abs(rises - step)[counts > 0]
    usual = NORMAL_SPREAD * np.median(misses) if misses.size else 0
    for _ in range(2 if usual else 0):
        miss = (rises - step) / usual
        busy = np.maximum(ndimage.uniform_filter(np.minimum(miss**2, 100), (7, 1)), 1.5)
        weights = counts / (busy * np.maximum(miss**2 / 6, 1)) ** 2
        step += (
            usual * (weights * miss).sum(axis=1, keepdims=True) / (weights.sum(axis=1, keepdims=True) + 1e-9)
        )
    return step[:, 0]


def measure_banding(planes: np.ndarray, known: np.ndarray, sigma: float) -> float:
    """The standard deviation of rows' offsets, or 0 unless nearly every row has one from end to end."""
    rows, columns = planes.shape[1:]
    if min(rows, columns) < SHORTEST:
        return 0.0
    stride, third = 1 + columns // 400, columns // 3
    ends = [np.s_[:1024, :third:stride], np.s_[:1024, -third::stride]]
    left, right = (
        np.array([np.diff(_steps(plane[end], known[z][end])) for z, plane in enumerate(planes[:4])])
        for end in ends
    )

    def shared(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
        """Robust covariance, and correlation, between the two ends."""
        both, apart = ((NORMAL_SPREAD * np.median(np.abs(a + sign * b)) / 2) ** 2 for sign in (1, -1))
        return both - apart, (both - apart) / (both + apart + 1e-300)

    # Medians over rows ignore a few real edges; medians over frequencies ignore a real grating.
    by_row = shared(left, right)
    waves = [np.fft.rfft(end * np.hanning(end.shape[1])) for end in (left, right)]
    by_wave = shared(*(np.stack([wave.real, wave.imag])[..., wave.shape[1] // 3 :] for wave in waves))
    banding = np.sqrt(max(by_row[0], 0) / 6)  # second differences have six times the variance
    needed = min(0.8, max(0.3, 9 / np.sqrt(left.size)))
    return float(banding) if min(by_row[1], by_wave[1]) > needed and banding < 3 * sigma else 0.0


def without_banding(
    plane: np.ndarray, known: np.ndarray, rows: float, columns: float, sigma: float
) -> np.ndarray:
    if rows:
        plane = plane - _row_offsets(plane, known, rows, sigma)
    if columns:
        plane = plane - _row_offsets(plane.T, known.T, columns, sigma).T
    return plane


def _row_offsets(plane: np.ndarray, known: np.ndarray, banding: float, sigma: float) -> np.ndarray:
    """The offsets to subtract, as a column. What varies slowly from row to row is left to the picture."""
    if min(plane.shape) < SHORTEST // 3:
        return np.zeros((len(plane), 1), plane.dtype)
    steps = _steps(plane, known)
    steps -= np.median(steps)
    steps[np.abs(steps) > 5.5 * np.hypot(banding, sigma / np.sqrt(plane.shape[1]))] = 0  # a real edge
    profile = np.r_[0, np.cumsum(steps)]
    offsets = profile - ndimage.gaussian_filter1d(profile, 7)
    return (offsets * banding**2 / (banding**2 + sigma**2 / plane.shape[1])).astype(plane.dtype)[:, None]
