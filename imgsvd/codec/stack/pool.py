"""The threads for a stack's tiles, whose matrix products would otherwise each start all of BLAS's own threads."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy  # noqa: F401 (it loads the BLAS that is looked for below)
from threadpoolctl import ThreadpoolController

from imgsvd.codec.threads import ParallelMap, in_turn, thread_pool

_BLAS = ThreadpoolController().select(user_api="blas")
_limiting = threading.Lock()  # the limit is the whole process's, so one caller at a time sets it and lifts it


@contextmanager
def tile_pool(threads: int | None) -> Iterator[ParallelMap]:
    """Like `thread_pool`, with BLAS held to one thread while several jobs run."""
    with thread_pool(threads) as parallel_map:

        def limited_map(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
            jobs = list(items)
            with ExitStack() as stack:
                if len(jobs) > 1 and _limiting.acquire(blocking=False):
                    stack.callback(_limiting.release)
                    stack.enter_context(_BLAS.limit(limits=1))
                return parallel_map(function, jobs)

        yield in_turn if parallel_map is in_turn else limited_map
