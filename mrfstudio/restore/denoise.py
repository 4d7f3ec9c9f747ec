"""The whole job in one call."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mrfstudio.errors import SettingError
from mrfstudio.files import Image, Writer, check_target, read
from mrfstudio.restore.job import Job, Progress
from mrfstudio.restore.overlay import fits_in_memory
from mrfstudio.restore.recipe import Recipe
from mrfstudio.restore.result import Result

Watcher = Callable[[Progress], bool | None]


def as_image(source: Any, axes: str | None = None) -> Image:
    if isinstance(source, str | Path):
        return read(source, axes=axes)
    if isinstance(source, Image):
        return source.with_axes(axes) if axes else source
    return Image.from_array(source, axes)


def _run(job: Job, progress: Watcher | None) -> Result:
    for report in job.steps():
        if progress and progress(report):
            break
    return job.result()


def denoise(
    image: Any,
    *,
    recipe: Recipe | None = None,
    axes: str | None = None,
    missing: Any = None,
    threads: int | None = None,
    progress: Watcher | None = None,
    out: str | Path | None = None,
    dtype: Any = None,
    overwrite: bool = False,
    **settings: Any,
) -> Result:
    """Restore an `Image`, an array or a file. With no settings, everything is estimated from the image.

    `settings` are the fields of `Recipe`, and override `recipe`. `missing` is True where a pixel is to be filled
    in. A `progress` callback that returns True stops the run. `out` is a file to save to, as the work goes if the
    image is large; a stopped run leaves no file.
    """
    if recipe is not None and not isinstance(recipe, Recipe):
        raise SettingError("recipe should be a Recipe; read one from a file with Recipe.load.")
    if isinstance(image, np.ma.MaskedArray) and missing is None:
        image, missing = image.data, np.ma.getmaskarray(image)
    source, recipe = as_image(image, axes), recipe.replace(**settings) if recipe else Recipe(**settings)
    if out is None:
        return _run(Job(source, recipe, missing, threads), progress)
    check_target(out, source, dtype=dtype, overwrite=overwrite)
    if fits_in_memory(source.data.shape, np.result_type(source.data.dtype, np.float32)):
        result = _run(Job(source, recipe, missing, threads), progress)
        return (
            replace(result, saved=result.save(out, dtype=dtype, overwrite=overwrite))
            if result.complete
            else result
        )
    with Writer(out, source, dtype=dtype, overwrite=overwrite) as writer:
        result = _run(Job(source, recipe, missing, threads, into=writer), progress)
        if not result.complete:
            return replace(result, image=source.data)
        saved = writer.commit(result.resolved.to_json())
    return replace(result, image=read(saved.path).data, saved=saved)
