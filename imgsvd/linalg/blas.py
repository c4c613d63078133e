"""BLAS's own threads. If each of our threads started them all, they would spend their time waiting for each other."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy  # noqa: F401 (it loads the BLAS that is looked for below)
from threadpoolctl import ThreadpoolController

# Found once, and before any thread starts: the search can deadlock with another thread that imports a library.
_BLAS = ThreadpoolController().select(user_api="blas")
_limiting = threading.Lock()  # the limit is the whole process's, so one caller at a time sets it and lifts it


@contextmanager
def sharing_blas(threads: int) -> Iterator[None]:
    """Divide BLAS's threads among so many of ours, for as long as the block lasts."""
    if threads < 2 or not _limiting.acquire(blocking=False):
        yield
        return
    try:
        allowed = min((library.num_threads for library in _BLAS.lib_controllers), default=1)
        with _BLAS.limit(limits=max(1, allowed // threads)):
            yield
    finally:
        _limiting.release()
