"""mrfstudio fit-prior."""

from argparse import Namespace
from pathlib import Path

from mrfstudio.cli.parser import Parser
from mrfstudio.cli.terminal import progress_bar, say


def declare(parser: Parser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="FOLDER", help="Clean images like those that you will restore."
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help="The prior to save, such as cells.npz.",
    )
    parser.add_argument("--overwrite", action="store_true", help="Replace an earlier prior.")


def run(options: Namespace) -> int:
    from mrfstudio.restore.train import train

    with progress_bar() as show:
        saved = train(
            options.folder, options.output, lambda share: show("Fitting", share), overwrite=options.overwrite
        )
    say(f"Saved {saved}. To use it, give it to denoise after --prior.")
    return 0
