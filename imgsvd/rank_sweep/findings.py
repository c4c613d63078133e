"""What a sweep measured: all that its tables and charts need, and small enough to keep for many images."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np

from imgsvd.linalg.spectrum import Spectrum
from imgsvd.model.metrics import psnr_from_mse
from imgsvd.rank_sweep.request import Goal
from imgsvd.rank_sweep.row import Row

Item = TypeVar("Item")


class OriginalFile(NamedTuple):
    size: int  # bytes
    remark: str = ""  # such as " as PNG", if it is not the size of the input itself


@dataclass(frozen=True, eq=False)
class NoiseFloor:
    """Where a stack's singular values sink into its noise."""

    MARGIN: ClassVar[float] = math.sqrt(2)  # above this many times the floor, a component has more signal than noise

    levels: np.ndarray  # for each component, the singular value that noise alone would give it
    rank: int  # how many of the first components stand above it by the margin
    file_bytes: int  # of `compress --noise 1`


@dataclass(frozen=True, eq=False)
class Findings:
    name: str | None
    kind: str  # such as "768×512 colour"
    channels: tuple[str, ...]  # what to call each matrix
    rows: list[Row]  # in rising order of rank
    spectrum: Spectrum
    chosen: dict[Goal, int]  # the rank that each goal chose
    original: OriginalFile
    deep: bool  # more than 8 bits a sample: PSNR then flatters, so RMSE comes first
    peak: float  # what PSNR is measured against
    ssim_range: float
    rival: str  # another way to compress the original
    rival_bytes: dict[int, int]  # what that takes for the quality of some of the ranks
    noise: NoiseFloor | None
    altered: bool  # reading changed the samples, so that nothing may be called exact

    @property
    def exact(self) -> str:
        """The word for a rank that has no error."""
        return "as read" if self.altered else "exact"

    def title(self, subject: str) -> str:
        return f"{subject} of {self.name}" if self.name else subject

    def rank_label(self, rank: int) -> str:
        """Such as "k = 12", or "k = 12 (99%)" if a goal chose it."""
        goals = [goal.label for goal, chosen in self.chosen.items() if chosen == rank]
        return f"k = {rank} ({', '.join(goals)})" if goals else f"k = {rank}"

    def quality(self, rmse: float) -> str:
        """An error as a caption gives it."""
        if not rmse:
            return self.exact
        return f"RMSE {three_digits(rmse)}" if self.deep else f"{psnr_from_mse(rmse**2, self.peak):.1f} dB"

    def chosen_rows(self, most: int) -> list[Row]:
        """As many rows as a figure has room for: those that a goal chose, and an even choice of the others."""
        marked = [row for row in self.rows if row.rank in self.chosen.values()][: most // 2]
        others = [row for row in self.rows if row not in marked]
        return sorted(marked + evenly(others, most - len(marked)))


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    """The first item, the last, and others at even steps between them."""
    return [items[round(place)] for place in np.linspace(0, len(items) - 1, min(most, len(items)))]


def three_digits(value: float) -> str:
    """A number of any size, without an exponent where whole numbers will do."""
    return f"{value:,.0f}" if 99.95 <= value < 1e7 or value == 0 else f"{value:#.3g}"
