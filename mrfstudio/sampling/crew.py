"""Threads that work through a kernel's queue of tasks together."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any


def available_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(available_cores(), "mrfstudio-sweep")


def together(attempt: Callable[[Any], bool], scratches: Sequence[Any]) -> None:
    """Call `attempt(scratch)` on a thread for each scratch, this one included, until no task is left."""

    def persist(scratch: Any) -> None:
        while not attempt(scratch):
            time.sleep(0)

    others = [_pool().submit(persist, scratch) for scratch in scratches[1:]]
    persist(scratches[0])
    for other in others:
        if not other.cancel():
            other.result()
