"""Tables that a spreadsheet opens rightly and safely."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

# A spreadsheet set for Europe starts a new cell at a semicolon, even within our quotes.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@＝＋－＠])""")


def as_text(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Cells that hold the user's words must have been through `as_text`."""
    # Without a byte-order mark, Excel garbles accents and µ.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        table = csv.writer(file)
        table.writerow(map(as_text, header))
        table.writerows(rows)
