"""A trick that makes a short run shorter. benchmarks/start_up.py shows by how much."""

import gc


def skip_last_collection() -> None:
    """As Python exits, it would look through all that was imported for garbage, and find none that matters."""
    gc.freeze()
