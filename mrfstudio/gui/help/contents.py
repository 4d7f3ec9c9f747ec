"""Find the manual: the Markdown pages of docs/."""

from pathlib import Path

import mrfstudio

ORDER = [
    "manual",
    "batches",
    "error-bars",
    "noise",
    "files",
    "projects",
    "comparing",
    "learn",
    "graphs",
    "installing",
    "gpu",
    "command-line",
    "python",
    "models",
    "patch",
    "convergence",
    "benchmarks",
    "architecture",
]
"""From the window's user to the code's. Any others follow by name."""


def manual_folder() -> Path:
    """Inside an installed package, and beside a checkout's."""
    package = Path(mrfstudio.__file__).resolve().parent
    return package / "docs" if (package / "docs").is_dir() else package.parent / "docs"


def manual_pages() -> dict[Path, str]:
    """Each page's title."""
    paths = sorted(
        manual_folder().glob("*.md"), key=lambda path: ((*ORDER, path.stem).index(path.stem), path)
    )
    return {path: path.read_text("utf-8").partition("\n")[0].lstrip("# ").replace("`", "") for path in paths}
