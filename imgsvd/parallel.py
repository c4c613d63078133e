"""Work on several cores: how many there are, pools of threads, and BLAS's own threads among ours.

Kernels and NumPy release the interpreter's lock, so threads really run side by side.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy  # noqa: F401 (it loads the BLAS that is looked for below)
from threadpoolctl import ThreadpoolController

from imgsvd.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")
ParallelMap = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]
Progress = Callable[[int, int], None]  # how much is done, and of how much

# Each thread holds a tile's working arrays, so the default stops where more would cost memory and gain little.
MOST_THREADS = 8
_PIXELS_AT_ONCE = 64_000_000  # each job of `side_by_side` holds a few copies of its pixels, so this bounds the memory

# Found once, and before any thread starts: the search can deadlock with another thread that imports a library.
_BLAS = ThreadpoolController().select(user_api="blas")
_limiting = threading.Lock()  # the limit is the whole process's, so one caller at a time sets it and lifts it


def usable_cores() -> int:
    """How many cores this process may run on, which a container or `taskset` can make fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def sharing_blas(threads: int) -> Iterator[None]:
    """Divide BLAS's threads among so many of ours. If each of ours started them all, they would only wait in turn."""
    if threads < 2 or not _limiting.acquire(blocking=False):
        yield
        return
    try:
        allowed = min((library.num_threads for library in _BLAS.lib_controllers), default=1)
        with _BLAS.limit(limits=max(1, allowed // threads)):
            yield
    finally:
        _limiting.release()


def in_turn(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    return [function(item) for item in items]


@contextmanager
def thread_pool(threads: int | None) -> Iterator[ParallelMap]:
    """Give a function like `map` that returns a list, and runs on `threads` threads (by default, one a core)."""
    if threads is None:
        threads = min(usable_cores(), MOST_THREADS)
    if threads < 1:
        raise UsageError(f"threads must be at least 1, not {threads}")
    if threads == 1:
        yield in_turn
        return
    pool = ThreadPoolExecutor(threads)

    def parallel_map(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        jobs = list(items)
        if len(jobs) < 2:
            return in_turn(function, jobs)
        with sharing_blas(threads):
            return list(pool.map(function, jobs))

    try:
        yield parallel_map
    finally:
        pool.shutdown(cancel_futures=True)


def side_by_side(
    function: Callable[[Item], Result], items: Sequence[Item], pixels: int
) -> Generator[Result, None, None]:
    """Like `map`, working only a little ahead of the reader. Each job handles about this many pixels."""
    cores = usable_cores()
    # A third job on two cores, such as a picture's last channel, would otherwise leave one of them idle.
    wanted = len(items) if 1 < cores == len(items) - 1 else min(cores, len(items))
    threads = min(wanted, max(2, _PIXELS_AT_ONCE // pixels))
    if threads < 2:
        yield from map(function, items)
        return
    with sharing_blas(threads), ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
