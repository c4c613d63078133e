"""Work on tiles, spread over threads. Kernels and NumPy release the interpreter's lock."""

import io
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from imgsvd.codec.chunks import length_prefix
from imgsvd.cores import usable_cores
from imgsvd.errors import UsageError
from imgsvd.linalg.blas import sharing_blas

ParallelMap = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]

# Each thread holds a tile's working arrays, so the default stops where more would cost memory and gain little.
MOST_THREADS = 8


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


def chunks_after(start: bytes, make: Callable[[Any], bytes], items: Iterable[Any], parallel_map: ParallelMap) -> bytes:
    """`start`, then a chunk for each item. Each joins the others as soon as it can, so none is in memory twice."""
    joined, waiting, lock, done = io.BytesIO(), {}, threading.Lock(), 0
    joined.write(start)

    def add(job: tuple[int, Any]) -> None:
        nonlocal done
        waiting[job[0]] = make(job[1])
        with lock:
            while done in waiting:
                joined.writelines([length_prefix(len(chunk := waiting.pop(done))), chunk])
                done += 1

    parallel_map(add, enumerate(items))
    return joined.getvalue()
