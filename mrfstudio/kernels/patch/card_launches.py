"""The shared kernels on a card. Importing this needs the `gpu` extra."""

from functools import cache
from types import FunctionType
from typing import Any

from mrfstudio.kernels import card
from mrfstudio.kernels.card import cuda
from mrfstudio.kernels.patch.lanes import WARP

_body: Any = None


def _entry(room: int, arguments: tuple[Any, ...]) -> None:
    column, row = cuda.grid(2)
    columns, rows = cuda.gridsize(2)
    _body((column, columns, row, rows, room), *arguments)


@cache
def _kernel(shared: Any) -> card.Kernel:
    # A closure would do, but numba cannot cache one that holds a compiled function.
    entry = FunctionType(_entry.__code__, {**globals(), "_body": card.function(shared.py_func)})
    entry.__name__ = entry.__qualname__ = shared.__name__
    return card.Kernel(entry)


def over_items(shared: Any, warps: int, room: int, work: card.Held, *arguments: Any) -> None:
    """Each thread has `room` floats of `work`. A block is one warp, so that a few still spread over the card."""
    assert warps * WARP * room <= work.size
    _kernel(shared).launch(warps, WARP, room, (work, *arguments))


def over_pixels(shared: Any, rows: int, columns: int, *arguments: Any) -> None:
    blocks, threads = (-(-columns // 128), min(rows, 65535)), (128, 1)
    if card.SIMULATED:
        blocks, threads = (1, 2), (2, 1)
    _kernel(shared).launch(blocks, threads, 0, arguments)
