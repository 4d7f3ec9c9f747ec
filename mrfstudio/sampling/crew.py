"""Threads that work through a kernel's queue of tasks together."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache


def available_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(available_cores(), "mrfstudio-sweep")


def together(attempt: Callable[[int], bool], threads: int) -> None:
    """Call `attempt(thread)` on each thread, this one included, until it says that no task is left."""

    def persist(thread: int) -> None:
        while not attempt(thread):
            time.sleep(0)

    helpers = [_pool().submit(persist, thread) for thread in range(1, threads)]
    persist(0)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
