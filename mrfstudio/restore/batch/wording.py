"""Times, sizes and noise levels, as people say them."""

from collections.abc import Sequence

from mrfstudio.restore.recipe import Recipe


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.{int(seconds < 10)}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def disk_space(size: float) -> str:
    unit, name = next(pair for pair in ((1e9, "GB"), (1e6, "MB"), (0, "kB")) if size >= pair[0])
    return f"{size / (unit or 1e3):,.1f} {name}"


def noise_levels(resolved: Recipe) -> tuple[str, tuple[float, ...]]:
    """What was measured, "sigma" or "flip rate", and its value in each channel; or nothing."""
    if resolved.noise:
        return "sigma", tuple(noise.sigma for noise in resolved.noise)
    for name, value in (("flip rate", resolved.flip_rate), ("sigma", resolved.sigma)):
        if value is not None:
            return name, tuple(level or 0.0 for level in (value if isinstance(value, tuple) else (value,)))
    return "", ()


def figures(values: Sequence[float]) -> str:
    return ", ".join(f"{value:.0f}" if 100 <= value < 1e9 else f"{value:.3g}" for value in values)


def noise_in_words(resolved: Recipe) -> str:
    measure, levels = noise_levels(resolved)
    return f"{measure} {figures(levels)}".strip()
