"""Filling in the blanks of the models whose states are intensities."""

from typing import Any

import numpy as np
from scipy import ndimage

from mrfstudio.errors import SettingError
from mrfstudio.fields.noise.domain import Stabilised
from mrfstudio.fields.noise.measure import measure
from mrfstudio.fields.noise.model import Noise
from mrfstudio.restore.recipe import Recipe
from mrfstudio.restore.survey import Survey, spread

EDGE_COST = 2.5
"""α × cap, unless either is given."""
# α in units of σ is factor × contrast^power, up to a limit: power laws fitted to photographs with added noise.
_SMOOTHNESS = {"tv": (0.48, -0.43, 1.7), "quadratic": (0.146, -1.61, 8.0), "line": (0.3, -1.15, 3.0)}
_FOR_AVERAGES = 1.5
"""A posterior mean keeps more noise than the mode does under the same prior."""


def noise_for(recipe: Recipe, survey: Survey) -> tuple[Noise, ...]:
    """Given, or measured; a given `sigma` alone means white Gaussian noise."""
    colours = len(survey.pixels)
    sigmas = recipe.each("sigma", colours)
    if recipe.noise:
        noises = recipe.noise * (colours // len(recipe.noise))
    elif None in sigmas:
        varied = survey.without_flat_planes()
        noises = measure(varied.pixels, varied.missing, colour=colours == 3 and recipe.domain != "pixels")
    else:
        return tuple(
            Noise.gaussian(sigma, _middle(row)) for sigma, row in zip(sigmas, survey.values, strict=True)
        )
    return tuple(
        noise if sigma in (None, noise.sigma) else noise.replace(sigma=sigma)
        for noise, sigma in zip(noises, sigmas, strict=True)
    )


def _middle(values: np.ndarray) -> float:
    return float(np.median(values[:: len(values) // 4096 | 1].astype(float))) if values.size else 0.0


def _contrast(values: np.ndarray, sigma: float) -> float:
    """The picture's typical step over three pixels, in units of the noise."""
    smooth = ndimage.uniform_filter(values.astype(float) / sigma, (1, 3, 3))
    steps = [
        abs(a - b)
        for a, b in ((smooth[:, 3:], smooth[:, :-3]), (smooth[..., 3:], smooth[..., :-3]))
        if a.size
    ]
    step = np.mean([part.mean() for part in steps]) if steps else 1.0
    return float(np.sqrt(np.clip(step**2 - 4 / (9 * np.pi), 0.003, 100)))


def _felt_sigma(sigma: float, correlation: np.ndarray) -> float:
    """The white noise that would leave as much after a 3×3 average."""
    near = np.pad(correlation, 2)[len(correlation) // 2 :, len(correlation) // 2 :][:5, :5]
    overlap = np.array([1, 2, 3, 2, 1]) / 3
    return sigma * float(np.sqrt(max(overlap @ near @ overlap, 0.25)))


def _one_channel(recipe: Recipe, given: dict[str, Any], sigma: float, values: np.ndarray) -> dict[str, float]:
    beta = 0.5 / sigma**2 if given["beta"] is None else given["beta"]
    alpha = given["alpha"]
    if alpha is None:
        factor, power, limit = _SMOOTHNESS[recipe.model]
        relative = min(factor * _contrast(values, sigma) ** power, limit) * 4 / (recipe.neighbours or 4)
        relative *= 1 if recipe.estimate == "map" or recipe.model == "quadratic" else _FOR_AVERAGES
        alpha = relative * 2 * (beta or 0.5 / sigma**2) * (sigma if recipe.model == "tv" else 1)
    found = {"alpha": alpha, "beta": beta}
    if recipe.model == "tv":
        found["huber"] = given["huber"] or 0.1 * sigma
    if recipe.model == "line":
        found["cap"] = given["cap"] or EDGE_COST * (2 * beta * sigma**2 or 1) / (alpha or beta or 1)
    return found


def intensity_settings(recipe: Recipe, survey: Survey) -> dict[str, Any]:
    """`recipe` is for these channels alone."""
    if recipe.model == "patch":
        return {"noise": noise_for(recipe, survey)}
    colours = len(survey.pixels)
    needed = ("alpha", "beta", *{"tv": ["huber"], "line": ["cap"]}.get(recipe.model, []))
    given = [{name: recipe.each(name, colours)[c] for name in needed} for c in range(colours)]
    if recipe.levels and survey.values.size and survey.values.max() >= 2 * recipe.levels:
        raise SettingError(
            f"levels={recipe.levels} stops at {recipe.levels - 1}, but the image reaches {survey.values.max():g}."
        )
    if recipe.domain == "pixels" and all(None not in settings.values() for settings in given):
        return {}
    noises = noise_for(recipe, survey)
    rows, columns = (spread(size, 768, 1)[0] for size in survey.pixels.shape[2:])
    values = survey.pixels[:, :: max(1, survey.pixels.shape[1] // 4), rows, columns]
    domain = Stabilised(noises, colour=colours == 3 and recipe.domain == "stabilised")
    values = domain.forward(values)[0] if recipe.domain == "stabilised" else values
    found = [
        _one_channel(recipe, given[c], _felt_sigma(domain.sigma[c], domain.correlation[c]), values[c])
        for c in range(colours)
    ]
    return {"noise": noises} | {name: tuple(settings[name] for settings in found) for name in needed}
