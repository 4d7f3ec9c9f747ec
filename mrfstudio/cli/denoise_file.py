"""mrfstudio denoise, from one image to one file."""

import time
from argparse import Namespace
from pathlib import Path

import numpy as np

from mrfstudio.cli.reading import opened
from mrfstudio.cli.terminal import progress_bar, say, say_json, tell_notes
from mrfstudio.files import check_target
from mrfstudio.restore.batch.wording import duration, figures, noise_levels
from mrfstudio.restore.recipe import Recipe


def restore_file(path: Path, recipe: Recipe, missing: np.ndarray | None, options: Namespace) -> int:
    started, output = time.perf_counter(), Path(options.output)
    with opened(path, options) as image, progress_bar() as show:
        # A mistyped name is refused before the kernels are loaded.
        check_target(output, image, dtype=options.dtype, overwrite=options.overwrite)
        show("Measuring the noise", None)
        from mrfstudio.restore.denoise import denoise

        result = denoise(
            image,
            recipe=recipe,
            missing=missing,
            threads=options.threads,
            device=options.device,
            progress=lambda report: show(
                f"{duration(report.seconds_left)} left" if report.fraction else "Starting", report.fraction
            ),
            out=output,
            dtype=options.dtype,
            overwrite=options.overwrite,
            uncertainty=options.uncertainty,
        )
    assert result.saved
    resolved, seconds = result.resolved, time.perf_counter() - started
    notes = [*image.notes, *result.notes, *result.saved.notes]
    if options.series is None and len(image.series_names) > 1:
        notes.append(
            f"{path.name} holds {len(image.series_names)} series, and only the first was restored. "
            "Choose one with --series, or give a folder after -o for all."
        )
    tell_notes(notes)
    if options.json:
        say_json(
            {
                "input": path,
                "output": output,
                "uncertainty": options.uncertainty,
                "axes": image.axes,
                "shape": image.data.shape,
                "dtype": result.saved.dtype.name,
                "model": resolved.model,
                "sigma": resolved.sigma,
                "flip_rate": resolved.flip_rate,
                "energy": result.energy,
                "device": result.device,
                "seconds": round(seconds, 3),
                "notes": notes,
                "recipe": resolved.model_dump(mode="json", exclude_none=True),
            }
        )
    else:
        measure, levels = noise_levels(resolved)
        facts = [f"model {resolved.model}", f"{measure} {figures(levels)}".strip(), duration(seconds)]
        say(f"Saved {output} ({'; '.join(filter(None, facts))}).")
        if options.uncertainty:
            say(f"Saved {options.uncertainty} (each pixel's standard deviation).")
    return 0
