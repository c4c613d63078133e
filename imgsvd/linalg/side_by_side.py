"""Jobs of NumPy work on several threads, which share the cores among them."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy  # noqa: F401 (it loads the BLAS that is looked for below)
from threadpoolctl import ThreadpoolController

from imgsvd.cores import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_PIXELS_AT_ONCE = 64_000_000  # each job holds a few copies of its pixels, so this bounds the memory
# Found once, and before any thread starts: the search can deadlock with another thread that imports a library.
_BLAS = ThreadpoolController().select(user_api="blas")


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
    # If each job started all of BLAS's own threads, they would spend their time waiting for each other.
    allowed = min((library["num_threads"] for library in _BLAS.info()), default=1)
    with _BLAS.limit(limits=max(1, allowed // threads)), ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
