"""The one place where cores are counted."""

import os


def usable_cores() -> int:
    """How many cores this process may run on, which a container or `taskset` can make fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
