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
        raise FileError(f"{error} Add --partial to take the planes that are there.") from None


def read_mask(path: Path) -> np.ndarray:
    """True where the picture is not black. What is transparent counts as black."""
    with read(path) as image:
        marked = np.asarray(image.data[...]) != 0
    if "S" not in image.axes:
        return marked
    samples = np.moveaxis(marked, image.axes.index("S"), 0)
    return samples[:-1].any(0) & samples[-1] if len(samples) in (2, 4) else samples.any(0)
