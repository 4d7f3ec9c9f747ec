"""From an image and a recipe with blanks to a recipe with none."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mrfstudio.errors import ImageError, SettingError
from mrfstudio.fields.labels import could_be_photons, nearest, palette_of
from mrfstudio.fields.models import CONVEX, MODELS, OPTIMISERS
from mrfstudio.files import Image
from mrfstudio.restore.arrangement import Arrangement
from mrfstudio.restore.intensity_settings import intensity_settings
from mrfstudio.restore.label_settings import label_settings
from mrfstudio.restore.proportion import check_proportion
from mrfstudio.restore.recipe import PER_CHANNEL, ROW_PER_CHANNEL, Recipe
from mrfstudio.restore.result import NO_UNCERTAINTY
from mrfstudio.restore.schedules import default_schedule
from mrfstudio.restore.survey import Survey, survey
from mrfstudio.sampling.loop import check_averaging, default_burn_in

LITTLE_NOISE = "There is little noise in this image, so the result will look much the same."


@dataclass(frozen=True)
class Plan:
    resolved: Recipe
    notes: tuple[str, ...]
    colours: int
    """Samples restored together: 3, or 1 for grey, even grey stored as colour."""


def _is_two_valued(arrangement: Arrangement, sample: Survey) -> bool:
    palette = palette_of(sample.values, 2)
    if palette is None or palette.shape[1] < 2:
        return False
    kind = arrangement.image.data.dtype
    if not sample.complete and not _holds_only(arrangement, palette):
        return False
    full_scale = kind.kind == "b" or (kind.kind in "iu" and palette.max() == np.iinfo(kind).max)
    return full_scale or not could_be_photons(nearest(sample.pixels, palette).view(bool))


def _holds_only(arrangement: Arrangement, palette: np.ndarray) -> bool:
    _, height, width = arrangement.shape
    band = max(1, (4 << 20) // width)
    for at in arrangement.positions(0):
        for top in range(0, height, band):
            place = arrangement.plane(at, slice(top, top + band))
            part = Survey(
                *arrangement.known(arrangement.block(arrangement.image.data, place), place, len(palette)),
                False,
            )
            if palette_of(np.concatenate([palette.astype(part.pixels.dtype), part.values], 1), 2) is None:
                return False
    return True


def _choose_model(recipe: Recipe, arrangement: Arrangement, sample: Survey) -> str:
    if recipe.model != "auto":
        return recipe.model
    rows = recipe.rows("means")
    if (recipe.classes or (len(rows[0]) if rows else 2)) > 2 or (
        recipe.classes and not recipe.objection("potts")
    ):
        return "potts"
    # With several channels, what one holds must not decide how another is treated.
    gaussian = recipe.sigma is not None or recipe.noise is not None
    may_be_binary = arrangement.channels == 1 and not gaussian and not recipe.objection("ising")
    if may_be_binary and _is_two_valued(arrangement, sample):
        return "ising"
    return next(
        name for name in ("patch", "tv", "line", "quadratic", "ising", "potts") if not recipe.objection(name)
    )


def _with_method(recipe: Recipe, name: str, image: Image, averaged: bool) -> Recipe:
    """Fill in the blanks that do not depend on any pixel."""
    model = MODELS[name]
    if averaged and (recipe.estimate == "map" or recipe.sampler in OPTIMISERS):
        raise SettingError(NO_UNCERTAINTY)
    estimate = recipe.estimate or model.estimates[-1 if averaged or recipe.until else 0]
    # A convex energy has one minimum, which needs no annealing to find.
    hurried = name in CONVEX and (recipe.preset, estimate, recipe.schedule) == ("fast", "map", None)
    usual = "metropolis" if recipe.levels else "icm" if hurried else model.samplers[0]
    filled: dict[str, Any] = {"sampler": recipe.sampler or usual, "estimate": estimate}
    if "domain" in model.settings:
        as_they_are = recipe.beta is not None or recipe.levels or recipe.bounds
        filled["domain"] = recipe.domain or ("pixels" if as_they_are else "stabilised")
    if "neighbours" in model.settings:
        volume = bool(Arrangement(image, coupled="Z").depth)
        if recipe.neighbours == 6 and not volume:
            raise SettingError("6 neighbours need a stack with a Z axis; a single plane has 4 or 8.")
        filled["neighbours"] = recipe.neighbours or (6 if volume else 4)
        if filled["neighbours"] == 6 and recipe.z_coupling is None:
            size = image.pixel_size or {}
            closeness = size["X"] / size["Z"] if size.get("X") and size.get("Z") else 1.0
            # V of the slope: a step over twice the distance costs half as much, or a quarter if squared.
            filled["z_coupling"] = closeness ** (2 if name in ("quadratic", "line") else 1)
    return recipe.replace(model=name, **filled)


def _merged(parts: list[dict[str, Any]], colours: int) -> dict[str, Any]:
    """The settings of each group of colours as one value a channel, or just one where all agree."""
    merged: dict[str, Any] = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        each: list[Any] = []
        for value in (part.get(name) for part in parts):
            value = tuple(map(tuple, value.tolist())) if isinstance(value, np.ndarray) else value
            each += list(value) * (colours // len(value)) if isinstance(value, tuple) else [value] * colours
        if name == "noise" or (name in (*PER_CHANNEL, *ROW_PER_CHANNEL) and len(set(each)) > 1):
            merged[name] = tuple(each)
        else:
            merged[name] = each[0]
    return merged


def _notes(resolved: Recipe) -> tuple[str, ...]:
    clean_labels = all(rate is not None and rate < 1e-3 for rate in resolved.each("flip_rate", 1))
    clean = all(noise.is_slight for noise in resolved.noise) if resolved.noise else clean_labels
    return (LITTLE_NOISE,) if clean else ()


def plan(image: Image, recipe: Recipe, missing: Any = None, averaged: bool = False, threads: int = 1) -> Plan:
    """Estimate whatever `recipe` leaves blank. With `averaged`, the result must have a standard deviation."""
    arrangement = Arrangement(image, missing)
    channels, colours = arrangement.channels, arrangement.colours
    recipe.check_channels(channels, colours)
    first = survey(arrangement, 0)
    if channels == 1 and first.complete and not first.values.size and missing is None:
        raise ImageError("Every pixel is NaN or infinite, so there is nothing to restore.")
    if colours == 3 and channels == 1 and not recipe.differs_by_channel() and first.is_grey():
        first, colours = first.first_colour(), 1
    method = _with_method(recipe, _choose_model(recipe, arrangement, first), image, averaged)
    settings = partial(label_settings, threads=threads) if MODELS[method.model].labels else intensity_settings
    parts = []
    for channel in range(channels):
        own, sample = method.for_channel(channel, colours), survey(arrangement, channel) if channel else first
        check_proportion(own, sample.values)
        parts.append(settings(own, sample))
    found = _merged(parts, colours)
    if method.model == "potts" and channels == 1:
        found["classes"] = parts[0]["means"].shape[1]
    if "noise" in found:
        sigmas = tuple(noise.sigma or None for noise in found["noise"])
        found["sigma"] = sigmas if len(sigmas) > 1 else sigmas[0]
    resolved = method.replace(**found)
    sites = int(np.prod(arrangement.shape))
    schedule = recipe.schedule or default_schedule(
        resolved if channels == 1 else method, sites, recipe.alpha is None
    )
    timing: dict[str, Any] = {"schedule": schedule}
    if resolved.estimate != "map" and resolved.model != "patch":
        timing["burn_in"] = default_burn_in(schedule) if recipe.burn_in is None else recipe.burn_in
        check_averaging(schedule, timing["burn_in"])
    return Plan(resolved.replace(**timing), _notes(resolved), colours)
