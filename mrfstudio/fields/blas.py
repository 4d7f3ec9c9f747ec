"""Keeping numpy's linear algebra to the calling thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_blas, _lock = cache(ThreadpoolController), threading.RLock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS rounds differently on more threads, and on small matrices they only spin."""
    with _lock, _blas().limit(limits=1, user_api="blas"):
        yield
