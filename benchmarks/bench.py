"""What every benchmark needs: the public images, a stopwatch, a score and a table."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

T = TypeVar("T")
DATA = Path(os.environ.get("MRFSTUDIO_DATA", Path(__file__).parents[2] / "shared" / "data"))


def grey(path: Path) -> np.ndarray:
    return np.asarray(Image.open(path).convert("L"))


def set12(sigma: float) -> list[tuple[np.ndarray, np.ndarray]]:
    """Clean and noisy pairs, the noise unclipped."""
    cleans = [grey(path).astype(float) for path in sorted((DATA / "set12").glob("*.png"))]
    return [(x, x + np.random.default_rng(i).normal(0, sigma, x.shape)) for i, x in enumerate(cleans)]


def psnr(clean: np.ndarray, restored: np.ndarray) -> float:
    return float(10 * np.log10(255**2 / np.mean((np.clip(restored, 0, 255) - clean.astype(float)) ** 2)))


def timed(work: Callable[[], T], repeats: int = 1) -> tuple[T, float]:
    """The work's outcome and its shortest time in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        outcome = work()
        times.append(time.perf_counter() - start)
    return outcome, min(times)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, each row as soon as it is measured."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
