"""The prior as seen through noise of one correlation: the tables that a sweep reads."""

from functools import lru_cache

import numpy as np

from mrfstudio.fields.blas import one_blas_thread
from mrfstudio.fields.patch.correlation import is_white, patch_covariance
from mrfstudio.fields.patch.prior import Prior, contrasts
from mrfstudio.kernels.patch.lanes import WIDTH
from mrfstudio.kernels.patch.weighing import SCALES, SCREENED, SCREENED_BELOW

FAINTEST = 0.03  # an axis with less than this share of the noise's variance is taken to hold no signal
SCREEN_FAINTEST = 1.0  # the same, when shapes are only being shortlisted
SCREEN_RANKS = (4, 8, 12)


def single(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, np.float32)


class Mixture:
    """Each shape on the axes along which both it and the noise are uncorrelated, the noise with variance 1.

    Tables are (shape, axis, ...). A patch of zero mean has one axis fewer than pixels; the last is left zero.
    """

    def __init__(self, prior: Prior, correlation: np.ndarray) -> None:
        self.side, self.weights = prior.side, prior.weights
        self.shapes, free, self.area = prior.axes.shape
        noise, basis = patch_covariance(correlation, self.side), contrasts(self.area)
        whitener = np.linalg.solve(np.linalg.cholesky(basis @ noise @ basis.T), basis)
        if is_white(correlation):
            variances, analysis, synthesis = prior.variances, prior.axes, prior.axes
        else:
            roots = (prior.axes * np.sqrt(prior.variances)[..., None]) @ whitener.T
            variances, vectors = np.linalg.eigh(roots.mT @ roots)
            variances, analysis = np.maximum(variances[:, ::-1], 0), vectors.mT[:, ::-1] @ whitener
            synthesis = analysis @ noise

        last_axis = ((0, 0), (0, 1), (0, 0))
        self.whitener = single(np.pad(whitener, last_axis[1:]).T)
        self.colourer = single(np.pad(whitener @ noise, last_axis[1:]))
        self.variances = single(np.pad(variances / variances.mean(axis=1, keepdims=True), last_axis[:2]))
        self.synthesis = single(np.pad(synthesis, last_axis))
        """Turns coefficients into pixels."""
        self.blocks = single(np.pad(analysis, last_axis).reshape(self.shapes, -1, WIDTH, self.area).mT)
        """Turns pixels into coefficients, sixteen axes at a time."""
        self._leading = {rank: single(analysis[:, :rank]) for rank in SCREEN_RANKS}
        self.powers = single(np.square(self.synthesis).mean(axis=2))
        """What a unit of variance along each axis adds to the mean variance of the pixels."""
        self.brightness_doubt = np.float32(1 / np.linalg.inv(noise).sum())
        """The variance of a clique's mean brightness, given the rest."""

        signal = SCALES[:, None] * self.variances[:, None, :free]
        self.volumes = single(np.log1p(signal).sum(axis=2))
        """log det (s Σ + C), less a constant, for each shape and scale."""
        self.ranks = np.maximum(1, -(-(signal > FAINTEST).sum(axis=2) // WIDTH)) * WIDTH
        self._screens: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def screen(self, level: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Leading axes, and the slopes and offsets that turn their squares and the energy into rough scores.

        The other axes are all given their mean variance.
        """
        if level not in self._screens:
            needed = np.mean((SCALES[level] * self.variances > SCREEN_FAINTEST).sum(axis=1))
            rank = next((rank for rank in SCREEN_RANKS if rank >= needed), SCREEN_RANKS[-1])
            scales = SCALES[level - SCREENED_BELOW :][:SCREENED, None].astype(float)
            signal = scales * self.variances[:, None, :-1]
            head, tail = 1 + signal[..., :rank], 1 + signal[..., rank:].mean(axis=2, keepdims=True)
            slopes = np.concatenate([1 / tail - 1 / head, -1 / tail], axis=2) / 2
            offsets = -(np.log(head).sum(axis=2) + (self.area - 1 - rank) * np.log(tail[..., 0])) / 2
            self._screens[level] = self._leading[rank], single(slopes), single(offsets)
        return self._screens[level]


def mixture_under(prior: Prior, correlation: np.ndarray) -> Mixture:
    """Remembered, because tiles, planes and previews ask for the same few."""
    return _remembered(prior, ((1.0,),) if is_white(correlation) else tuple(map(tuple, correlation.tolist())))


@lru_cache(maxsize=24)
def _remembered(prior: Prior, correlation: tuple[tuple[float, ...], ...]) -> Mixture:
    with one_blas_thread():
        return Mixture(prior, np.array(correlation))
