"""Open an image file."""

from pathlib import Path

import numpy as np

from mrfstudio.errors import FileError
from mrfstudio.files.atomic import PathLike
from mrfstudio.files.image import Image

READ_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp")


class TruncatedError(FileError):
    """The file ends before its last plane."""


def find_images(folder: PathLike) -> list[Path]:
    return sorted(path for path in Path(folder).iterdir() if path.suffix.lower() in READ_SUFFIXES)


def read(path: PathLike, series: int = 0, axes: str | None = None, partial: bool = False) -> Image:
    import PIL.Image
    import tifffile

    path = Path(path)
    try:
        if path.suffix.lower() in (".tif", ".tiff"):
            with tifffile.TiffFile(path) as tiff:
                found = tiff.series[series]
                return Image(found.asarray(), axes or found.axes.replace("Q", "Z"), path=path)
        with PIL.Image.open(path) as picture:
            data = np.asarray(picture.convert({"1": "L", "P": "RGB"}.get(picture.mode, picture.mode)))
    except (OSError, ValueError) as error:
        raise FileError(f"Cannot read {path}: {error}") from error
    return Image(data, axes or "YXS"[: data.ndim], path=path)
