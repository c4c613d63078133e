"""Which ranks to use."""

from collections.abc import Iterable
from numbers import Integral
from typing import Literal

from imgsvd.errors import UsageError

Rank = int | Literal["full"]
DEFAULT_RANKS = (1, 20, 40, 60)


def resolve_ranks(
    ranks: Iterable[Rank], shape: tuple[int, ...], block: int | None = None
) -> tuple[list[int], list[str]]:
    """The distinct ranks in rising order for an image or matrix of this shape, and a notice if any was too high."""
    full = min(*shape[:2], block or shape[0])
    wanted = {full if isinstance(rank, str) and rank == "full" else _checked(rank) for rank in ranks}
    too_high = sorted(rank for rank in wanted if rank > full)
    notices = []
    if too_high:
        which = f"rank {too_high[0]} is" if len(too_high) == 1 else f"ranks {too_high[0]} to {too_high[-1]} are"
        side = "the block's side" if full == block else "the smaller side"
        notices.append(f"{which} above {side}, {full}; using the full rank, {full}")
    return sorted({min(rank, full) for rank in wanted}), notices


def _checked(rank: object) -> int:
    if isinstance(rank, bool) or not isinstance(rank, Integral) or int(rank) < 1:
        raise UsageError(f"a rank is a whole number from 1 up, or 'full', not {rank!r}")
    return int(rank)
