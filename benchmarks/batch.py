"""A batch's time, memory and stop."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
import tifffile

from benchmarks.bench import DATA, grey, table, timed
from mrfstudio.restore.batch.events import Estimate, Outcome, Working
from mrfstudio.restore.batch.run import Batch

COUNTS = (30, 100, 300)
SIDE = 128


def save_noisy(path: Path, clean: np.ndarray, seed: int) -> None:
    path.parent.mkdir(exist_ok=True)
    tifffile.imwrite(path, np.random.default_rng(seed).normal(clean + 200.0, 25).round().astype(np.uint16))


def batch(raw: Path, out: Path, count: int) -> tuple[float, float, list[int]]:
    """The time estimated, the time then taken, and the memory after each file."""
    memory, estimated, started = [], 0.0, 0.0
    for event in Batch(sorted(raw.iterdir())[:count], out).steps():
        if isinstance(event, Estimate):
            estimated, started = event.seconds or 0.0, time.perf_counter()
        elif isinstance(event, Outcome):
            assert event.saved, event.problem
            memory.append(psutil.Process().memory_info().rss)
    return estimated, time.perf_counter() - started, memory


def stopping(source: Path, out: Path) -> float:
    running, asked = Batch(source, out), 0.0
    for event in running.steps():
        if isinstance(event, Working) and event.stage == "restoring" and event.fraction and not asked:
            asked = time.perf_counter()
            running.stop()
    return time.perf_counter() - asked


def rows(folder: Path) -> Iterator[tuple[str, str, str, str]]:
    clean, one = grey(DATA / "set12" / "10.png"), folder / "one.tif"
    for index in range(max(COUNTS)):
        save_noisy(folder / "raw" / f"{index:03}.tif", clean[index:, index:][:SIDE, :SIDE], index)
    for count in COUNTS:
        estimated, seconds, memory = batch(folder / "raw", folder / str(count), count)
        figures = f"{seconds:.1f} s (estimated {estimated:.1f} s), {1000 * seconds / count:.0f} ms a file"
        yield f"A batch of {count} files of {SIDE}²", figures, "", "the same time a file"
    sizes = ", ".join(f"{np.median(memory[count - 20 : count]) / 1e6:.0f}" for count in COUNTS)
    yield (
        f"Memory, the median over the 20 files up to file {', '.join(map(str, COUNTS))}",
        f"{sizes} MB",
        "",
        "flat",
    )
    _, seconds = timed(lambda: batch(folder / "raw", folder / str(count), count))
    yield f"Resuming with all {count} finished, sheets included", f"{seconds:.1f} s", "", ""
    save_noisy(one, np.tile(clean, (4, 4)), 0)
    yield "Stopping a batch in a 2048² image", f"{stopping(one, folder / 'stopped'):.2f} s", "", "0.5 s"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        table(("Work", "Ours", "Peer", "Target"), rows(Path(scratch)))
