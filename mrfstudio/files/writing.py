"""Save a result."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mrfstudio.errors import FileError
from mrfstudio.files.atomic import PathLike, check_free, replacing
from mrfstudio.files.image import Image

WRITE_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp")


@dataclass(frozen=True)
class Saved:
    path: Path
    dtype: np.dtype
    notes: tuple[str, ...] = ()


def suggested_suffix(like: Image) -> str:
    return ".tif"


def check_target(path: PathLike, like: Image, dtype: Any = None, overwrite: bool = False) -> None:
    if like.path and Path(path).exists() and Path(path).samefile(like.path):
        raise FileError(f"{path} is the input.")
    check_free(Path(path), overwrite=overwrite)


def write(
    path: PathLike,
    data: Any,
    like: Image,
    *,
    recipe: str | None = None,
    dtype: Any = None,
    overwrite: bool = False,
) -> Saved:
    import PIL.Image
    import tifffile

    check_target(path, like, dtype, overwrite)
    path, kind = Path(path), np.dtype(dtype or like.data.dtype)
    if kind.kind in "iu":
        data = np.clip(np.rint(data), np.iinfo(kind).min, np.iinfo(kind).max)
    data = np.asarray(data).astype(kind)
    with replacing(path, overwrite=overwrite) as temporary:
        if path.suffix.lower() in (".tif", ".tiff"):
            photometric = "rgb" if "S" in like.axes else "minisblack"
            tifffile.imwrite(temporary, data, photometric=photometric, metadata={"axes": like.axes})
        else:
            PIL.Image.fromarray(data).save(temporary, PIL.Image.registered_extensions()[path.suffix.lower()])
    return Saved(path, kind)


class Writer:
    def __init__(self, path: PathLike, like: Image, *, dtype: Any = None, overwrite: bool = False) -> None:
        check_target(path, like, dtype, overwrite)
        self._path, self._like, self._dtype, self._overwrite = path, like, dtype, overwrite
        self._data = np.zeros(like.data.shape, np.float32)

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def __setitem__(self, index: Any, block: Any) -> None:
        self._data[index] = block

    def commit(self, recipe: str | None = None) -> Saved:
        return write(
            self._path, self._data, self._like, recipe=recipe, dtype=self._dtype, overwrite=self._overwrite
        )
