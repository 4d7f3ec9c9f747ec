"""Restore noisy images with Markov random fields."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mrfstudio.errors import Error, FileError, ImageError, SettingError

if TYPE_CHECKING:
    from mrfstudio.files import Image, read
    from mrfstudio.restore.batch.run import Batch, denoise_files
    from mrfstudio.restore.denoise import denoise
    from mrfstudio.restore.inspection import exact_minimum
    from mrfstudio.restore.recipe import Recipe
    from mrfstudio.restore.result import Result
    from mrfstudio.sampling.schedule import Schedule

__version__ = "0.1.0"
__all__ = [
    "Batch",
    "Error",
    "FileError",
    "Image",
    "ImageError",
    "Recipe",
    "Result",
    "Schedule",
    "SettingError",
    "denoise",
    "denoise_files",
    "exact_minimum",
    "read",
]

# Loaded on first use, so that the window and --help do not wait for numba.
_HOMES = {
    "Image": "files",
    "read": "files",
    "denoise": "restore.denoise",
    "Batch": "restore.batch.run",
    "denoise_files": "restore.batch.run",
    "exact_minimum": "restore.inspection",
    "Recipe": "restore.recipe",
    "Result": "restore.result",
    "Schedule": "sampling.schedule",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mrfstudio' has no attribute {name!r}")
    return getattr(import_module(f"mrfstudio.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
