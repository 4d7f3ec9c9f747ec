"""Find the manual: the Markdown pages of docs/."""

from pathlib import Path

import mrfstudio

FIRST = ("manual", "noise", "files", "batches", "learn")
"""Those for the window's user. The rest follow by name."""


def manual_folder() -> Path:
    """Inside an installed package, and beside a checkout's."""
    package = Path(mrfstudio.__file__).resolve().parent
    return package / "docs" if (package / "docs").is_dir() else package.parent / "docs"


def manual_pages() -> dict[Path, str]:
    """Each page's title."""
    paths = sorted(
        manual_folder().glob("*.md"), key=lambda path: ((*FIRST, path.stem).index(path.stem), path)
    )
    return {path: path.read_text("utf-8").partition("\n")[0].lstrip("# ").replace("`", "") for path in paths}
