"""A fork waits while another thread imports or compiles, or else the child would inherit locks that are never released.

The package imports and compiles its parts on first use, so any thread may be doing that during its first encode.
"""

# These two take locks of their own at a fork. Imported first, they do so only when the wait below is over.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import threading
import time
from importlib import _bootstrap

compiler_lock = threading.Lock()

_MOST_SECONDS = 30  # an import may itself be waiting for the thread that forks


def _another_thread_imports() -> bool:
    locks = [reference() for reference in list(getattr(_bootstrap, "_module_locks", {}).values())]
    return any(lock and lock.owner not in (None, threading.get_ident()) for lock in locks)


def _wait() -> None:
    compiler_lock.acquire()
    deadline = time.monotonic() + _MOST_SECONDS
    while _another_thread_imports() and time.monotonic() < deadline:
        time.sleep(0.001)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_wait, after_in_parent=compiler_lock.release, after_in_child=compiler_lock.release)
