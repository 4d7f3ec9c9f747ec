"""Fill missing pixels: smoothly at first, then with their mean given the rest of each clique."""

from collections.abc import Generator

import numpy as np

from mrfstudio.fields.patch.mixture import Mixture
from mrfstudio.kernels.patch.imputing import impute
from mrfstudio.sampling.patch_grid import Cliques, ComponentWeights, grid, in_bands
from mrfstudio.sampling.patch_pyramid import blurred, enlarged, shrunk
from mrfstudio.sampling.patch_work import in_order, scratch

ROUNDS, GRIDS = 3, 4
MOST_MISSING = 0.9  # a clique that lacks more than this is left as it is
RELAXATIONS = 4
CALIBRATION = 1.5  # a clique's likeliest component is too sure of itself


def smoothly_filled(plane: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Nearly harmonic in the holes, which start from the same fill at half size."""
    if missing.all() or not missing.any():
        return np.where(missing, 0, plane)
    share = shrunk((~missing).astype(np.float32))
    coarse = smoothly_filled(shrunk(np.where(missing, 0, plane)) / np.maximum(share, 0.25), share == 0)
    filled = np.where(missing, enlarged(coarse, plane.shape), plane)
    for _ in range(RELAXATIONS):
        np.copyto(filled, blurred(filled), where=missing)
    return filled


def refine(
    plane: np.ndarray, missing: np.ndarray, mixture: Mixture, threads: int
) -> Generator[None, None, np.ndarray]:
    """Improve a filled plane in place. Returns each missing pixel's variance, noise aside, in the mask's order."""
    side, image = mixture.side, scratch(*plane.shape)
    image[:] = plane
    offsets = (np.arange(side)[:, None] * plane.shape[1] + np.arange(side)).ravel()
    holes = np.flatnonzero(missing)
    log_weights = ComponentWeights(mixture).logarithms()

    def band(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        absent = missing.ravel()[corners[:, None] + offsets]
        useful = absent.any(axis=1) & (absent.mean(axis=1) <= MOST_MISSING)
        corners, absent = corners[useful], absent[useful]
        cliques = Cliques.weighed(image, corners, mixture, log_weights, 1.0)
        moves, doubts = np.zeros((2, *absent.shape), np.float32)
        work = scratch(3 * mixture.area + 4, mixture.area)
        impute(
            cliques.pixels,
            absent,
            cliques.levels,
            cliques.listed,
            cliques.chances,
            mixture.blocks,
            mixture.variances,
            moves,
            doubts,
            work,
        )
        shrinks = cliques.shrinks[:, None]
        return (
            np.searchsorted(holes, (corners[:, None] + offsets)[absent]),
            (moves / shrinks)[absent],
            (doubts / shrinks**2)[absent],
        )

    # Where no clique reaches, a pixel could be anything that the plane holds.
    variances = np.full(len(holes), plane.var(dtype=float))
    for turn in range(ROUNDS):
        weights, sums, visits = np.zeros((3, len(holes)))
        for sweep in range(turn * GRIDS, (turn + 1) * GRIDS):
            bands = in_bands(grid(plane.shape, side, sweep))
            for places, moves, doubts in in_order(band, bands, threads):
                np.add.at(weights, places, 1 / doubts.astype(float))
                np.add.at(sums, places, (moves / doubts).astype(float))
                np.add.at(visits, places, 1.0)
                yield
        reached = visits > 0
        image.ravel()[holes[reached]] += sums[reached] / weights[reached]
        variances[reached] = visits[reached] / weights[reached]
        # The depths of a hole follow its rim, or a step would show between them.
        deep = np.zeros_like(missing)
        deep.ravel()[holes[visits <= GRIDS // 2]] = True
        if deep.any():
            image[:] = smoothly_filled(image, deep)
    plane[:] = image
    return CALIBRATION * np.maximum(variances - 1, 0)
