"""Default schedules, from each model's own energy gaps."""

from mrfstudio.fields.patch.presets import default_sweeps
from mrfstudio.restore.intensity_settings import EDGE_COST
from mrfstudio.restore.recipe import Recipe
from mrfstudio.sampling.loop import SETTLED
from mrfstudio.sampling.schedule import Knot, Schedule

_EFFORT = {"fast": 0.4, "balanced": 1.0, "document": 1.0, "best": 3.0}
_LEVEL_UPDATES = 4.5e8
"""Whole-number states only creep, and fill a hole by a random walk, so they get sweeps up to this much work."""


def label_schedule(alpha: float, sweeps: int, hot: float = 0.83, cold: float = 0.125) -> Schedule:
    """From a little under the critical temperature, where boundaries move but regions hold, to frozen."""
    return Schedule.geometric(hot * alpha, cold * alpha, sweeps)


def _line_schedule(edge: float, cold: float, sweeps: int) -> Schedule:
    """Most sweeps are spent where edges, each costing `edge`, can still move."""
    points = ((0, edge / 2), (sweeps * 4 // 5, edge / 10), (sweeps - 1, cold))
    return Schedule(knots=tuple(Knot(sweep=sweep, temperature=temperature) for sweep, temperature in points))


def settled_share(recipe: Recipe) -> float:
    """Over-relaxed steps bring `tv` to its final look long before its energy stops falling."""
    hurried = (recipe.model, recipe.sampler, recipe.preset, recipe.levels) == ("tv", "icm", "fast", None)
    return 1e-3 if hurried else SETTLED


def default_schedule(recipe: Recipe, sites: int, unaided: bool) -> Schedule:
    """Settings that `recipe` leaves blank are taken at their usual values. `unaided`: α was estimated."""
    if recipe.model == "patch":
        return Schedule.constant(1.0, default_sweeps(recipe.preset))
    effort = _EFFORT[recipe.preset]
    if recipe.estimate != "map":
        return Schedule.constant(1.0, round((1000 if recipe.sampler == "metropolis" else 300) * effort))
    if recipe.sampler == "gnc":
        return Schedule.geometric(1.0, 0.01, round(200 * effort))
    if recipe.sampler == "gradient":
        return Schedule.constant(0.0, round(300 * effort))
    alpha, beta, cap = recipe.one("alpha"), recipe.one("beta"), recipe.one("cap")
    pull = None if alpha is None else alpha * recipe.one("strength") * (recipe.neighbours or 4)
    if recipe.model in ("ising", "potts"):
        alpha = (pull or 4.8) / 4
        if unaided:  # an estimated α may be large, and then boundaries need longer to settle
            return label_schedule(alpha, round(400 * effort))
        if recipe.model == "ising" or recipe.classes == 2:
            return label_schedule(alpha, round(64 * effort), 0.72, 0.23)
        return label_schedule(alpha, round((150 if recipe.sampler == "gibbs" else 400) * effort), 0.78, 0.17)
    hot, cold, sweeps = 1.0, 0.02, 60
    if recipe.levels and pull is not None and beta is not None:
        bend = pull / max(2 * (recipe.one("huber") or 1), 1) if recipe.model == "tv" else pull
        hot, cold = (beta + bend) / 2 or hot, (beta + bend) / 60 or cold
    if recipe.levels:
        sweeps = int(min(max(_LEVEL_UPDATES / sites, 500), 20_000)) if recipe.sampler == "metropolis" else 300
    if recipe.model == "line":
        edge = alpha * cap if alpha and cap else EDGE_COST
        return _line_schedule(
            edge, min(cold, edge / 20) if recipe.levels else edge / 100, round(max(sweeps, 400) * effort)
        )
    return Schedule.geometric(hot, cold, round(sweeps * effort))
