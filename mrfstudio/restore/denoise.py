"""The whole job in one call."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mrfstudio.errors import FileError, SettingError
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
    return Image.from_array(np.ma.getdata(source) if np.ma.isMaskedArray(source) else source, axes)


def job_for(
    image: Any,
    *,
    recipe: Recipe | None = None,
    axes: str | None = None,
    missing: Any = None,
    threads: int | None = None,
    device: str = "auto",
    **settings: Any,
) -> Job:
    """The job that `denoise` would run, to step through."""
    if recipe is not None and not isinstance(recipe, Recipe):
        raise SettingError("recipe should be a Recipe; read one from a file with Recipe.load.")
    if np.ma.isMaskedArray(image) and missing is None:
        missing = np.ma.getmaskarray(image)
    start = None if isinstance(settings.get("start", ""), str) else settings.pop("start")
    if isinstance(start, Result):
        start = start.image
    elif isinstance(start, Image):
        start = start.data
    elif start is not None:
        start = np.asarray(start)
    recipe = (recipe or Recipe()).replace(**settings)
    return Job(as_image(image, axes), recipe, missing, threads, start=start, device=device)


def denoise(
    image: Any,
    *,
    progress: Watcher | None = None,
    out: str | Path | None = None,
    uncertainty: str | Path | None = None,
    dtype: Any = None,
    overwrite: bool = False,
    **settings: Any,
) -> Result:
    """Restore an `Image`, an array or a file. With no settings, everything is estimated from the image.

    `settings` are the fields of `Recipe`, which override a `recipe`, and also: `axes`; `threads`; `device`, which
    may be "gpu"; `missing`, True where a pixel is to be filled in; and `start`, which may be an earlier result.
    A `progress` callback that returns True stops the run. `out` and `uncertainty` are files for the result and its
    standard deviation; a stopped run leaves neither. A large result is written as the work goes.
    """
    job = job_for(image, **settings)
    source = job.image
    large = not fits_in_memory(source.data.shape, np.result_type(source.data.dtype, np.float32))
    if out is not None:
        check_target(out, source, dtype=dtype, overwrite=overwrite)
    if uncertainty is not None:
        check_target(uncertainty, source, dtype=np.float32, overwrite=overwrite)
        if out is not None and Path(out).resolve() == Path(uncertainty).resolve():
            raise FileError("The result and its uncertainty need different files.")
        job.needs_std = True
    with ExitStack() as stack:
        if large and out is not None:
            job.output = stack.enter_context(Writer(out, source, dtype=dtype, overwrite=overwrite))
        for report in job.steps():
            if progress and progress(report):
                break
        result = job.result()
        if isinstance(job.output, Writer):
            saved = job.output.commit(result.resolved.to_json()) if result.complete else None
            result = replace(result, image=read(saved.path).data if saved else source.data, saved=saved)
        elif out is not None and result.complete:
            result = replace(result, saved=result.save(out, dtype=dtype, overwrite=overwrite))
    if uncertainty is not None and result.complete:
        result.save_uncertainty(uncertainty, overwrite=overwrite)
    return result
