"""What a batch tells whoever steps through it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mrfstudio.restore.batch.wording import figures

Stage = Literal["listing", "checking", "measuring", "estimating", "connecting", "restoring", "reporting"]
Status = Literal["done", "kept", "failed", "not run", "earlier"]
"""`kept` was finished before, and is verified; `earlier` is a result in the folder from other inputs."""


@dataclass(frozen=True)
class Entry:
    """One image of a batch: a file, or one of its series."""

    source: Path
    series: int = 0
    series_name: str | None = None
    """None where the file holds one series."""
    output: Path | None = None
    """None if the source cannot be read."""
    sizes: tuple[tuple[str, int], ...] = ()
    """Each axis and its length: the picture's width and height, and then the others."""

    @property
    def label(self) -> str:
        return self.source.name + ("" if self.series_name is None else f", series {self.series}")


@dataclass(frozen=True)
class Listing:
    """Comes once, before any outcome. Later events refer to an entry by its index here."""

    entries: tuple[Entry, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Estimate:
    """Comes once, and before anything is written."""

    images: int
    """Those still to restore."""
    seconds: float | None
    disk: int
    """Bytes, before any compression."""
    free: int


@dataclass(frozen=True)
class Working:
    """Comes every twentieth of a second or so, whatever is going on."""

    stage: Stage
    fraction: float | None = None
    """Of this stage."""
    seconds_left: float | None = None
    running: tuple[tuple[int, float], ...] = ()
    """The index of each entry being restored, and how far it has come. A cluster's stay at 0."""


@dataclass(frozen=True)
class Outcome:
    index: int
    entry: Entry
    status: Status
    problem: str = ""
    kind: str = ""
    """The model, type and channels. Noise is compared only within a kind."""
    measure: str = ""
    """What `noise` is: "sigma" or "flip rate"."""
    noise: tuple[float, ...] = ()
    """The image's own, for each channel, even where one measurement served for all."""
    model: str = ""
    settings: str = ""
    seconds: float | None = None
    notes: tuple[str, ...] = ()
    outlier: str = ""
    """How it differs from the others, which is known only in the `Report`."""

    @property
    def saved(self) -> Path | None:
        return None if self.status in ("failed", "not run") else self.entry.output

    @property
    def noise_in_words(self) -> str:
        return f"{self.measure} {figures(self.noise)}".strip()


@dataclass(frozen=True)
class Report:
    """Comes last, after a stop too."""

    outcomes: tuple[Outcome, ...]
    complete: bool
    """False after a stop."""
    table: Path | None = None
    sheets: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def failed(self) -> tuple[Outcome, ...]:
        return tuple(outcome for outcome in self.outcomes if outcome.status == "failed")


Event = Listing | Estimate | Working | Outcome | Report
