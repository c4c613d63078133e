"""What a sweep is asked for, checked before any work is done."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal

from imgsvd.codec.target import Target, option
from imgsvd.errors import Error, UsageError
from imgsvd.linalg.rank import DEFAULT_RANKS, Rank, resolve_ranks
from imgsvd.linalg.scheme import Scheme
from imgsvd.model.stack import Stack
from imgsvd.rank_sweep.report.findings import Goal

Progress = Callable[[int, int, str], object]  # steps done, steps in all, and what comes next
Zoom = tuple[int, int, int, int]  # x, y, width, height

_BLOCK_RANKS = (1, 2, 4, 8)  # the default for blocks, which are too small for the usual ranks


def silent(done: int, total: int, label: str) -> None:
    """Show no progress."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `imgsvd.sweep`, which says what each means."""

    ranks: Sequence[Rank] | None
    goals: Sequence[Goal]
    norm: Literal["fro", 2]
    block: int | None
    chroma_rank: int | None
    resize: int | None
    gray: bool
    zoom: Zoom | None
    data_range: float | None

    def __post_init__(self) -> None:
        Target(rank=1, block=self.block, chroma_rank=self.chroma_rank)
        if self.norm not in ("fro", 2):
            raise UsageError(f"{option('norm')} must be 'fro' or 2, not {self.norm!r}")
        if self.norm == 2 and (self.block or self.chroma_rank):
            variant = option("block" if self.block else "chroma_rank")
            raise UsageError(f"with {variant} the error in the 2-norm is not σₖ₊₁; leave out {option('norm')}")
        for goal in self.goals:
            if not _is_positive(goal.value) or (goal.is_share and goal.value > 1):
                wanted = "a share above 0 and up to 1" if goal.is_share else "a finite number above 0"
                raise UsageError(f"{option(goal.kind)} must be {wanted}, not {goal.value!r}")
        if self.ranks is not None and not self.ranks and not self.goals:
            raise UsageError("there is no rank to try; give at least one, or an energy, a ratio, an error or a PSNR")
        if self.data_range is not None and not _is_positive(self.data_range):
            raise UsageError(f"the data range is a finite number above 0, such as 4095, not {self.data_range!r}")
        if self.resize is not None and not (isinstance(self.resize, Integral) and _is_positive(self.resize)):
            raise UsageError(f"{option('resize')} must be a whole number from 1 up, not {self.resize!r}")
        if (zoom := self.zoom) is not None:
            whole = len(zoom) == 4 and all(isinstance(number, Integral) for number in zoom)
            if not whole or min(zoom[:2]) < 0 or min(zoom[2:]) < 1:
                raise UsageError(
                    f"the zoom is X,Y,W,H in whole pixels from the top left, with W and H above 0, not {zoom}"
                )

    @property
    def crop(self) -> tuple[slice, slice]:
        """The rows and columns that figures show."""
        if self.zoom is None:
            return slice(None), slice(None)
        x, y, width, height = self.zoom
        return slice(y, y + height), slice(x, x + width)

    def ranks_for(self, scheme: Scheme) -> tuple[list[int], list[str]]:
        """The ranks to try on these matrices, and a notice if any was too high."""
        usual = [rank for rank in _BLOCK_RANKS if rank <= min(scheme.matrix_shape)] if scheme.block else DEFAULT_RANKS
        return resolve_ranks(usual if self.ranks is None else self.ranks, scheme.matrix_shape, scheme.block)

    def check_measurement(self, stack: Stack, noun: str) -> None:
        """Refuse what cannot be done for this "stack" or "matrix"."""
        if self.block or self.chroma_rank:
            raise UsageError(f"{option('block')} and {option('chroma_rank')} are for pictures, not for a {noun}")
        if self.norm == 2 and stack.holes is not None:
            raise Error(f"the {noun} has holes, so it has no 2-norm; leave out {option('norm')}")
        if (largest := max(abs(stack.survey.lowest), abs(stack.survey.highest))) and not 1e-130 < largest < 1e130:
            raise Error(f"the values reach {largest:.0e}, and float64 cannot work with their squares; scale them first")

    def check_zoom(self, width: int, height: int) -> None:
        if self.zoom and (self.zoom[0] + self.zoom[2] > width or self.zoom[1] + self.zoom[3] > height):
            crop = ",".join(map(str, self.zoom))
            raise Error(f"the zoom {crop} reaches outside the {width}×{height} image; move or shrink it")


def _is_positive(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < math.inf
