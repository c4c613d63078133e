"""What a sweep measured: all that its tables and charts need, and small enough to keep for many images."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, TypeVar

import numpy as np

from imgsvd.linalg.spectrum import Spectrum
from imgsvd.model.metrics import psnr_from_mse
from imgsvd.model.stack import Stack

Item = TypeVar("Item")
View = Callable[[int | None], np.ndarray]  # gives a rank, or the original for None, as a figure shows it

TABLES = ("report.csv", "report.tex", "report.md")
TITLES = {  # of the figures, by the names of their files
    "grid": "Rank-k approximations",
    "chart": "Size and error",
    "spectrum": "Singular values",
    "components": "First components",
    "residuals": "Residuals",
    "codecs": "Codec comparison",
}
_WORDS = {  # for each kind of goal: its label in a figure, and what its rank does
    "energy": ("{}", "keeps {} of the energy"),
    "ratio": ("ratio {}", "has a ratio of at least {}"),
    "error": ("error {}", "has a relative error of at most {}"),
    "psnr": ("{} dB", "has a PSNR of at least {} dB"),
}


class Goal(NamedTuple):
    """A requirement, such as a PSNR of 30 dB, for which the sweep finds the rank."""

    kind: str  # "energy", "ratio", "error" or "psnr"
    value: float

    @property
    def is_share(self) -> bool:
        return self.kind in ("energy", "error")

    @property
    def label(self) -> str:
        return _WORDS[self.kind][0].format(self._amount)

    @property
    def rule(self) -> str:
        return _WORDS[self.kind][1].format(self._amount)

    @property
    def _amount(self) -> str:
        return f"{100 * self.value:.10g}%" if self.is_share else f"{self.value:.10g}"


class Row(NamedTuple):
    """One rank's line of the report. Its fields are the columns of report.csv.

    Example:
        >>> Row._fields[:3]
        ('rank', 'numbers', 'isvd_bytes')
    """

    rank: int
    numbers: int  # k(m + n + 1) for each matrix: the textbook's count
    isvd_bytes: int
    isvd_psnr: float  # of what the .isvd file decodes to
    jpeg_bytes: int | None  # the rank-k picture as JPEG at quality 75, if JPEG holds it
    psnr: float  # of the rank-k picture, as are `ssim` and the last four
    ssim: float
    relative_error: float  # ‖A − A_k‖ / ‖A‖, in the sweep's norm, before rounding
    energy: float  # the share of Σσ² kept
    ratio: float  # the samples ÷ `numbers`
    rmse: float  # in the samples' own units
    max_error: float
    mse: float
    mae: float  # the mean absolute error


class OriginalFile(NamedTuple):
    size: int  # bytes
    remark: str = ""  # such as " as PNG", if it is not the size of the input itself

    @classmethod
    def of(cls, source: Stack, used: Stack) -> "OriginalFile":
        """The size of a measurement's file if all of it is used unchanged, and otherwise that of the samples."""
        is_whole = used.pixels is source.pixels
        return cls(source.file_bytes) if source.file_bytes and is_whole else cls(used.pixels.nbytes, " raw")


@dataclass(frozen=True, eq=False)
class NoiseFloor:
    """The level below which a stack's singular values are only noise."""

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
    norm: Literal["fro", 2]  # of the relative error
    deep: bool  # more than 8 bits a sample, where the RMSE says more than the PSNR
    peak: float  # what PSNR is measured against
    ssim_range: float
    rival: str  # another way to compress the original
    rival_bytes: dict[int, int]  # its size at the same error, for some of the ranks
    noise: NoiseFloor | None
    altered: bool  # reading changed the samples, so that nothing may be called exact

    @property
    def exact(self) -> str:
        """The word for a rank that has no error."""
        return "as read" if self.altered else "exact"

    @property
    def relative_errors(self) -> np.ndarray:
        """For each rank from 1, as the singular values predict it."""
        return self.spectrum.relative_errors(self.norm)

    @property
    def norm_name(self) -> str:
        return "2-norm" if self.norm == 2 else "Frobenius norm"

    def rank_label(self, rank: int) -> str:
        """Such as "k = 12", or "k = 12 (99%)" if a goal chose it."""
        goals = [goal.label for goal, chosen in self.chosen.items() if chosen == rank]
        return f"k = {rank} ({', '.join(goals)})" if goals else f"k = {rank}"

    def quality(self, rmse: float) -> str:
        """An error as a caption gives it."""
        if not rmse:
            return self.exact
        return f"RMSE {three_digits(rmse)}" if self.deep else f"{psnr_from_mse(rmse**2, self.peak):.1f} dB"

    def file_quality(self, row: Row) -> str:
        """The error to print beside the size of a rank file. It is exact only if the file is exact too."""
        return self.quality(row.rmse or self.peak * 10 ** (-row.isvd_psnr / 20))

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
