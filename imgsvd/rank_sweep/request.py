"""What a sweep is asked for, checked before any work is done."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

from imgsvd.codec.target import Target, option
from imgsvd.errors import Error, UsageError
from imgsvd.linalg.rank import Rank

Progress = Callable[[int, int, str], object]  # steps done, steps in all, and what comes next
Zoom = tuple[int, int, int, int]  # x, y, width, height

_WORDS = {  # for each kind of goal: its label in a figure, and what its rank does
    "energy": ("{}", "keeps {} of the energy"),
    "ratio": ("ratio {}", "has a ratio of at least {}"),
    "error": ("error {}", "has a relative error of at most {}"),
    "psnr": ("{} dB", "has a PSNR of at least {} dB"),
}


class Goal(NamedTuple):
    """A demand that chooses a rank."""

    kind: str  # "energy", "ratio", "error" or "psnr"
    value: float

    @property
    def is_share(self) -> bool:
        return self.kind in ("energy", "error")

    @property
    def lost_energy(self) -> float:
        """The share of Σσ² that an energy or an error allows to be left out."""
        return 1 - self.value if self.kind == "energy" else self.value**2

    @property
    def label(self) -> str:
        return _WORDS[self.kind][0].format(self._amount)

    @property
    def rule(self) -> str:
        return _WORDS[self.kind][1].format(self._amount)

    @property
    def _amount(self) -> str:
        return f"{100 * self.value:.10g}%" if self.is_share else f"{self.value:.10g}"


def silent(done: int, total: int, label: str) -> None:
    """Show no progress."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `imgsvd.sweep`, which says what each means."""

    ranks: Sequence[Rank] | None
    goals: Sequence[Goal]
    block: int | None
    chroma_rank: int | None
    resize: int | None
    gray: bool
    zoom: Zoom | None
    data_range: float | None

    def __post_init__(self) -> None:
        Target(rank=1, block=self.block, chroma_rank=self.chroma_rank)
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

    def check_zoom(self, width: int, height: int) -> None:
        if self.zoom and (self.zoom[0] + self.zoom[2] > width or self.zoom[1] + self.zoom[3] > height):
            crop = ",".join(map(str, self.zoom))
            raise Error(f"the zoom {crop} reaches outside the {width}×{height} image; move or shrink it")


def _is_positive(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < math.inf
