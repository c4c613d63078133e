"""Jobs of NumPy work on several threads, which share the cores among them."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from imgsvd.cores import usable_cores
from imgsvd.linalg.blas import sharing_blas

Item = TypeVar("Item")
Result = TypeVar("Result")

_PIXELS_AT_ONCE = 64_000_000  # each job holds a few copies of its pixels, so this bounds the memory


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
