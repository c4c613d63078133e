"""Progress through work whose number of passes is not known at the start."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from imgsvd.parallel import ParallelMap, Progress

_TOTAL = 1000


class Meter:
    """Calls `progress(done, total)`, from one thread at a time, with a `done` that never falls."""

    def __init__(self, progress: Progress | None) -> None:
        self._progress, self._done, self._lock = progress, 0.0, threading.Lock()

    def watching(self, parallel_map: ParallelMap, share: float) -> ParallelMap:
        """A map that advances by this share of what is left, each time that it runs."""

        def watched_map(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
            stride = share * (_TOTAL - self._done) / max(len(items), 1)

            def watched(item: Any) -> Any:
                result = function(item)
                self._advance(stride)
                return result

            return parallel_map(watched, items)

        return lambda function, items: watched_map(function, list(items))

    def finish(self) -> None:
        self._advance(_TOTAL)

    def _advance(self, stride: float) -> None:
        if self._progress:
            with self._lock:
                self._done = min(self._done + stride, _TOTAL)
                self._progress(int(self._done), _TOTAL)
