"""The table of models: what each is for, and which settings and samplers it takes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    summary: str
    settings: tuple[str, ...]
    """Names of the recipe's fields that apply."""
    samplers: tuple[str, ...] = ("gibbs", "metropolis", "icm", "gradient")
    """The first is the default."""
    estimates: tuple[str, ...] = ("map", "mean")
    """The first is the default."""
    labels: bool = False


_EVERY = ("preset", "strength", "sigma", "noise", "sampler", "estimate", "schedule", "seed", "skip")
_PAIRWISE = (
    *_EVERY,
    "alpha",
    "beta",
    "neighbours",
    "z_coupling",
    "borders",
    "scan",
    "burn_in",
    "start",
    "chains",
    "until",
)
_LABELS = (*_PAIRWISE, "flip_rate", "means")
_INTENSITY = (*_PAIRWISE, "levels", "bounds", "domain")
_STEPPING = ("metropolis", "gibbs", "icm", "gradient")
_RELABELLING = ("gibbs", "metropolis", "icm", "swendsen-wang")

DOWNHILL = ("icm", "gradient")
"""Samplers that take no temperature."""
OPTIMISERS = (*DOWNHILL, "gnc")
"""Those that draw no samples."""
CONVEX = ("tv", "quadratic")

MODELS = {
    model.name: model
    for model in (
        Model(
            "patch",
            "Patches (best quality)",
            "Knows what small patches of clean images look like. For photographs and microscope frames.",
            (*_EVERY, "prior"),
            samplers=("gibbs",),
            estimates=("mean",),
        ),
        Model(
            "ising",
            "Two values (Ising)",
            "Neighbours prefer to agree. For black-and-white pictures, scans and masks.",
            (*_LABELS, "paper_window"),
            samplers=_RELABELLING,
            estimates=("map", "mean", "mpm"),
            labels=True,
        ),
        Model(
            "potts",
            "Classes (Potts)",
            "Neighbours prefer the same class. For label maps, and to segment an image into a few shades.",
            (*_LABELS, "classes"),
            samplers=_RELABELLING,
            estimates=("map", "mean", "mpm"),
            labels=True,
        ),
        Model(
            "tv",
            "Keep edges (total variation)",
            "A step costs in proportion to its height, so edges survive while noise flattens.",
            (*_INTENSITY, "huber"),
            samplers=_STEPPING,
        ),
        Model(
            "line",
            "Sharp edges (line process)",
            "Smooth, until a step is high enough to count as an edge, which has a fixed cost.",
            (*_INTENSITY, "cap"),
            samplers=(*_STEPPING, "gnc"),
        ),
        Model(
            "quadratic",
            "Smooth (quadratic)",
            "The textbook model: a step costs its height squared, which blurs edges too.",
            _INTENSITY,
        ),
    )
}
AUTO_SUMMARY = "Two values for a black-and-white picture, and patches for anything else."
