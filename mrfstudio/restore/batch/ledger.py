"""Where each image of a batch stands."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any

from mrfstudio import __version__
from mrfstudio.errors import Error, FileError, SettingError
from mrfstudio.restore.batch import resuming
from mrfstudio.restore.batch.contact import Row
from mrfstudio.restore.batch.events import Entry, Outcome, Status
from mrfstudio.restore.batch.journal import Journal, Record
from mrfstudio.restore.batch.method import Method
from mrfstudio.restore.batch.names import output_names
from mrfstudio.restore.batch.report import with_outliers
from mrfstudio.restore.batch.sources import Source, content
from mrfstudio.restore.batch.task import Made
from mrfstudio.restore.batch.wording import trouble
from mrfstudio.restore.recipe import Recipe

_FACTS = {known.name for known in fields(Outcome)}


@dataclass
class Item:
    index: int
    source: Source
    entry: Entry
    name: str
    """Of its result, within the folder."""
    outcome: Outcome | None = None
    own: dict[str, Any] = field(default_factory=dict)
    """Its own noise, where one measurement serves for all."""
    shared: Recipe | None = None

    def settle(self, status: Status, **facts: Any) -> Outcome:
        self.outcome = Outcome(self.index, self.entry, status, **facts)
        return self.outcome

    def fail(self, error: Exception) -> Outcome:
        return self.settle("failed", problem=trouble(error), **self.own)


def _facts(record: Record) -> dict[str, Any]:
    return {k: tuple(v) if isinstance(v, list) else v for k, v in record.facts.items() if k in _FACTS}


class Ledger:
    def __init__(self, journal: Journal, overwrite: bool) -> None:
        self._journal, self._folder, self._overwrite = journal, journal.folder, overwrite
        self._content, self._share = cache(content), cache(journal.share)
        self._records: dict[str, Record] = {}
        self.items: list[Item] = []

    def enter(
        self, sources: Sequence[Source], left_alone: Sequence[Path], method: Method, suffix: str | None
    ) -> None:
        """Name the results, and refuse a folder that other settings have filled."""
        self._records, self._method = self._journal.records(), method.described()
        names = output_names(sources, self._folder, suffix, self._records)
        if not self._overwrite:
            earlier = [self._records[name] for name in names.values() if name in self._records]
            resuming.check_same_method(earlier, self._method, self._folder)
        images = [path for source in sources if not source.found.problem for path in source.files]
        self._inputs = resuming.Inputs([*images, *left_alone])
        self._inputs.protect(self._folder)
        for index, source in enumerate(sources):
            output = self._folder / names[index] if index in names else None
            entry = Entry(source.path, source.series, source.series_name, output, source.sizes)
            self.items.append(Item(index, source, entry, names.get(index, "")))

    def check(self, item: Item) -> Outcome | None:
        """Settle an item that needs no work: it is finished, or must not be done."""
        target, record, source = item.entry.output, self._records.get(item.name), item.source
        try:
            if not target:
                raise FileError(source.problem)
            self._inputs.protect(target)
            self._inputs.protect(self._journal.uncertainty(item.name))
            if not os.path.lexists(target):
                return None
            now = self._content(source.files)
            objection = resuming.objection(self._journal, target, record, source, now, self._method)
            if objection and not self._overwrite:
                raise FileError(objection)
        except (Error, OSError) as error:
            return item.fail(error)
        return item.settle("kept", **_facts(record)) if record and not objection else None

    def pending(self) -> list[Item]:
        return [item for item in self.items if item.outcome is None]

    def shared_keys(self) -> dict[str, str | None]:
        """For each kind, the measurement that its finished results were made with."""
        keys: dict[str, str | None] = {}
        for item in self.items:
            if item.outcome and item.outcome.status == "kept":
                key = self._records[item.name].shared
                if keys.setdefault(item.outcome.kind, key) != key:
                    raise SettingError(
                        f"The results in {self._folder} come from batches whose noise was measured apart. "
                        "Choose another folder."
                    )
        return keys

    def admit(self, item: Item, made: Made) -> Outcome:
        record = Record(
            name=item.name,
            checksum=made.checksum,
            source=str(item.source.path),
            series=item.source.series,
            series_name=item.source.series_name,
            source_checksum=made.source_checksum,
            method=self._method,
            shared=self._share(item.shared) if item.shared else None,
            version=__version__,
            facts=made.facts | item.own,
            uncertainty=made.uncertainty,
        )
        try:
            self._journal.admit(made.staged, made.picture, record, overwrite=self._overwrite)
        finally:
            shutil.rmtree(made.staged.parent, ignore_errors=True)
        return item.settle("done", **_facts(record))

    def outcomes(self) -> list[Outcome]:
        """Of this batch, and then of the folder's other results."""
        outcomes = [item.outcome or Outcome(item.index, item.entry, "not run") for item in self.items]
        own = {item.name for item in self.items}
        for record in (record for name, record in self._records.items() if name not in own):
            entry = Entry(Path(record.source), record.series, record.series_name, self._folder / record.name)
            outcomes.append(Outcome(len(outcomes), entry, "earlier", **_facts(record)))
        return with_outliers(outcomes)

    def rows(self) -> Iterator[Row]:
        for outcome in self.outcomes():
            if outcome.saved:
                name = outcome.saved.relative_to(self._folder).as_posix()
                line = f"Outlier: {outcome.outlier}" if outcome.outlier else outcome.noise_in_words
                yield self._journal.picture(name), name, line, bool(outcome.outlier)
