"""What tells noise from a picture's texture.

Once its curve is divided out, noise is Gaussian and equally strong everywhere, so no region is quieter than it.
"""

from functools import cached_property

import numpy as np

from mrfstudio.fields.noise.blocks import SIDE, Blocks, clearest, flattest, frequencies, without_spots

DOWN, ACROSS = frequencies(SIDE, SIDE)
RADIUS = np.hypot(DOWN, ACROSS)
LOWEST = (RADIUS > 0) & (RADIUS < 0.3)
LOW = (RADIUS > 0.2) & (RADIUS < 0.4)
FITTED = (RADIUS > 0.42) & (DOWN > 0) & (ACROSS > 0)
MIDDLE, UPPER = FITTED & (RADIUS < 0.65), FITTED & (RADIUS > 0.8)


class Evidence:
    """Of blocks whose coefficients have been divided by `scale`. `contrast` is the variance of all their pixels."""

    def __init__(self, blocks: Blocks, scale: np.ndarray, contrast: float) -> None:
        self.blocks, self.scale = blocks, scale
        self.energy = blocks.energy(blocks.coarse_band) + blocks.energy(blocks.fine_band)
        activity = blocks.activity(self.energy)
        usable = np.flatnonzero(blocks.usable)
        ranked = usable[np.argsort(activity[usable], kind="stable")]
        self.ranked = ranked[:: 1 + len(ranked) // 8000]
        self.flat = flattest(ranked, activity, self.energy, max(48, len(usable) // 8))
        self.power = blocks.power(self.flat)
        self.fine = float(self.power[blocks.fine_band].mean())
        self.contrast = contrast / float(np.mean(scale[usable] ** 2))

    @property
    def shows_shape(self) -> bool:
        """Whether there are enough whole blocks to show a spectrum."""
        return self.fine >= 1e-8 and self.blocks.shape == (SIDE, SIDE) and len(self.ranked) >= 16

    @property
    def filled(self) -> bool:
        """Filling holes changes a spectrum's shape."""
        return bool(self.blocks.known[self.flat].mean() < 0.97)

    @property
    def fall(self) -> float:
        """The flat blocks' power at middle frequencies over that at high ones: 1 for white noise."""
        return float(self.power[MIDDLE].mean() / (self.power[UPPER].mean() + 1e-30))

    @cached_property
    def quarters(self) -> list[np.ndarray]:
        """The power in the flattest quarter of the blocks, the next, and the next."""
        groups = np.array_split(self.ranked, 4)[:3]
        return [self.blocks.power(without_spots(group, self.energy)) + 1e-30 for group in groups]

    def rise(self, band: np.ndarray) -> float:
        """How much stronger a band is in the second quarter of the blocks than in the flattest."""
        return float(self.quarters[1][band].mean() / self.quarters[0][band].mean() - 1)

    @cached_property
    def kurtosis(self) -> np.ndarray:
        """Over the flattest third."""
        return self.blocks.kurtosis(without_spots(self.ranked[: len(self.ranked) // 3], self.energy))

    @property
    def compressed(self) -> bool:
        """JPEG rounds most fine coefficients to zero, and the rest to large steps."""
        return bool(self.kurtosis[RADIUS > 0.8].mean() > max(8, 2 * self.kurtosis[LOW].mean()))

    def spread(self, band: np.ndarray) -> float:
        """The logarithm of how far the quietest regions differ in this band, in units of what chance gives.

        Noise is a floor, on which they pile up. A texture has none.
        """
        weights = self.power[band] / self.power[band].sum()
        regions = self.blocks.activity(self.blocks.energy(band))[self.ranked] / self.power[band].mean()
        quietest, quiet = np.quantile(regions, [0.02, 0.25]) + 1e-9
        chance = np.sqrt(2 * weights @ weights / 8)  # a region is eight blocks
        return float(np.log(np.log(quiet / quietest) / chance + 0.1))

    def bend(self) -> float:
        """How far the curve leaves a straight line. One that follows textures goes up and down."""
        brightness = self.blocks.brightness[self.ranked].astype(float)
        variance = self.scale[self.ranked].astype(float) ** 2
        standard = (brightness - brightness.mean()) / (brightness.std() + 1e-9)
        design = np.vander(standard, 2) * (variance.mean() / variance)[:, None]
        fitted = design @ np.linalg.lstsq(design, np.ones(len(design)))[0]
        return float(np.log(np.maximum(fitted, 0.2)).std())

    def odds_of_coloured(self, steepest: float, stake: float) -> float:
        """Log odds that the flat blocks show noise, not texture.

        `steepest` is their spectrum's steepest fall, and `stake` their share of the picture's variance.
        The weights are from a logistic regression on two thirds of the training images, under simulated noise.
        """
        band = clearest(self.power + 1e-30)
        tilt = np.log(self.power[LOWEST].mean() / self.power[band].mean() + 1e-9)
        if (spread := self.spread(band)) < -1.5:
            return -np.inf  # far more even than chance allows: a clean gradient or grating
        signs = (1, spread, self.bend(), tilt, steepest, np.log(stake))
        return float(np.dot(signs, (6.65, -6.87, -11.89, -2.23, 0.51, -0.52)))

    def doubt_of_white(self) -> float:
        """From 0 to 1. White noise is level at high frequencies and has a floor; what shows neither is texture."""
        low, high = np.quantile(self.power[UPPER], [0.15, 0.85]) + 1e-30
        if not (slanted := float(np.interp(high / low, [1.5, 1.7], [0, 1]))):
            return 0.0
        return min(slanted, float(np.interp(self.spread(self.blocks.fine_band), [1.7, 1.95], [0, 1])))
