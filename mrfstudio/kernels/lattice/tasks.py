"""Sweeps as a queue of small tasks, which any number of threads take in order.

A task waits until the tasks that it depends on are done, and writes its own row of totals. So the outcome does
not depend on how many threads there are, and a thread that is slow to get a core holds nobody up for long.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mrfstudio.kernels.jit import inline, kernel
from mrfstudio.kernels.lattice.extensions import atomic_advance, atomic_increment, atomic_read, tuple_like
from mrfstudio.kernels.lattice.sites import Visit
from mrfstudio.kernels.random import subkey

UPDATE, MIRROR, TALLY = range(3)
TAKEN, DONE = 0, 8
"""Places in the queue's counters, a cache line apart."""
PATIENCE = 20_000
"""How often a thread looks for a task before it gives up its core."""


class Queue(NamedTuple):
    tasks: np.ndarray
    """A row for each task of a sweep: kind, start, stop, row of `offsets`, tasks that must be done before."""
    offsets: np.ndarray
    ghosts: np.ndarray
    """Rows of cells that copy another, their sources (sorted), and how far the bits turn."""
    key: np.uint64
    first: int
    temperatures: np.ndarray
    moments: np.ndarray
    counts: np.ndarray
    counters: np.ndarray
    totals: np.ndarray


class Order(NamedTuple):
    """One site at a time. The cell of (z, row, column) is the sum of three entries."""

    planes: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    random: bool


@inline
def _visit_in_order(
    rule: Any, queue: Queue, order: Order, task: np.ndarray, sweep: Visit, scratch: Any
) -> Any:
    height, width = len(order.rows), len(order.columns)
    sites = np.uint64(len(order.planes) * height * width)
    data, prior, changed = 0.0, 0.0, 0
    for number in range(task[1], task[2]):
        index = np.int64(subkey(subkey(sweep.key, 1), number) % sites) if order.random else number
        line, column = divmod(index, width)
        z, row = divmod(line, height)
        site = order.planes[z] + order.rows[row] + order.columns[column]
        offsets = tuple_like(rule.weights, queue.offsets[2 * (row & 1) + (column & 1)])
        visit = Visit(offsets, sweep.key, number - site, sweep.sweep, sweep.temperature)
        change = rule.update(site, site + 1, visit, scratch)
        data, prior, changed = data + change[0], prior + change[1], changed + change[2]
        if queue.ghosts.shape[1] and (row in (0, height - 1) or column in (0, width - 1)):
            ghost, beyond = 0, queue.ghosts.shape[1]
            while ghost < beyond:
                middle = (ghost + beyond) // 2
                ghost, beyond = (middle + 1, beyond) if queue.ghosts[1, middle] < site else (ghost, middle)
            while ghost < queue.ghosts.shape[1] and queue.ghosts[1, ghost] == site:
                rule.mirror(queue.ghosts[0, ghost], site, 0)
                ghost += 1
    return data, prior, changed


@partial(kernel, _nrt=False)  # threads would fight over the arrays' reference counts
def work(rule: Any, queue: Queue, order: Order | None, until: int, scratch: np.ndarray) -> bool:
    """Do tasks until number `until` is reached. Returns False if it gave up waiting for another thread."""
    waited = 0
    while waited < PATIENCE:
        ticket = atomic_read(queue.counters, TAKEN)
        if ticket >= until:
            return True
        sweep, index = divmod(ticket, len(queue.tasks))
        task = queue.tasks[index]
        ready = atomic_read(queue.counters, DONE) >= ticket - index + task[4]
        if not (ready and atomic_advance(queue.counters, TAKEN, ticket)):
            waited += 1
            continue
        waited = 0
        if task[0] == UPDATE:
            offsets = tuple_like(rule.weights, queue.offsets[task[3]])
            number = queue.first + sweep
            visit = Visit(offsets, subkey(queue.key, number), 0, number, queue.temperatures[sweep])
            if order is None:
                change = rule.update(task[1], task[2], visit, scratch)
            else:
                change = _visit_in_order(rule, queue, order, task, visit, scratch)
            totals = queue.totals[sweep, index]
            totals[0], totals[1], totals[2] = change
        elif task[0] == MIRROR:
            for ghost in range(task[1], task[2]):
                rule.mirror(queue.ghosts[0, ghost], queue.ghosts[1, ghost], queue.ghosts[2, ghost])
        else:
            rule.tally(task[1], task[2], queue.moments, queue.counts)
        atomic_increment(queue.counters, DONE)
    return False
