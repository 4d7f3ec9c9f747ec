"""The options that say how to read a file, and what they read."""

from argparse import Namespace
from pathlib import Path

import numpy as np

from mrfstudio.cli.parser import Parser, whole_number
from mrfstudio.errors import FileError
from mrfstudio.files import Image, TruncatedError, read


def declare_reading(parser: Parser) -> None:
    group = parser.add_argument_group("reading")
    group.add_argument(
        "--series", type=whole_number, metavar="N", help="Which image of a file with several, counted from 0."
    )
    group.add_argument(
        "--axes",
        help="Correct the file's axes, such as TYX for ZYX. YXC treats RGB as three channels.",
    )
    group.add_argument("--partial", action="store_true", help="Take the planes that a truncated stack has.")


def opened(path: Path, options: Namespace) -> Image:
    try:
        return read(path, series=options.series or 0, axes=options.axes, partial=options.partial)
    except TruncatedError as error:
        raise FileError(f"{error} To do so, add --partial.") from None


def read_mask(path: Path) -> np.ndarray:
    """True where the picture is not black or, if it is partly transparent, where it is painted."""
    with read(path) as image:
        marked = np.asarray(image.data[...]) != 0
    if "S" not in image.axes:
        return marked
    if image.sizes["S"] == 3:
        return marked.any(-1)
    return marked[..., :-1].any(-1) if marked[..., -1].all() else marked[..., -1]
