"""What a sweep is asked for, checked before any work is done."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TypeVar

from imgsvd.errors import Error, UsageError
from imgsvd.linalg.spectrum import Spectrum

Progress = Callable[[int, int, str], object]  # steps done, steps in all, and what comes next
Zoom = tuple[int, int, int, int]  # x, y, width, height
Vectors = TypeVar("Vectors")


def silent(done: int, total: int, label: str) -> None:
    """Show no progress."""


@dataclass(frozen=True)
class Request:
    """The arguments of `imgsvd.sweep`, with the ranks fitted to the image."""

    ranks: Sequence[int]
    shares: Sequence[float]
    zoom: Zoom | None
    data_range: float | None
    name: str | None
    progress: Progress

    def __post_init__(self) -> None:
        for share in self.shares:
            if not (isinstance(share, Real) and 0 < share <= 1):
                raise UsageError(f"energy is a share above 0 and up to 1, such as 0.99, not {share!r}")
        if not self.ranks and not self.shares:
            raise UsageError("there is no rank to try; give at least one, or an energy")
        if self.data_range is not None and not (isinstance(self.data_range, Real) and 0 < self.data_range < math.inf):
            raise UsageError(f"the data range is a finite number above 0, such as 4095, not {self.data_range!r}")

    def decomposed(
        self, decompose: Callable[[int], tuple[Vectors, Spectrum]]
    ) -> tuple[Vectors, Spectrum, dict[float, int]]:
        """What `decompose(rank)` gives at a rank that serves every share too, and the rank that each share chose."""
        rank = max(self.ranks, default=1)
        while True:
            vectors, spectrum = decompose(rank)
            chosen = {share: spectrum.rank_for(share) or 2 * spectrum.values.shape[1] for share in self.shares}
            needed = max(chosen.values(), default=1)
            if needed <= rank:
                return vectors, spectrum, chosen
            rank = needed

    def measured(self, ranks: Sequence[int], results: Iterable[Vectors]) -> list[Vectors]:
        """Each rank's result, with the progress told as they come."""
        self.progress(1, len(ranks) + 1, f"Measuring rank {ranks[0]}")
        found = []
        for result in results:
            found.append(result)
            if len(found) < len(ranks):
                self.progress(len(found) + 1, len(ranks) + 1, f"Measuring rank {ranks[len(found)]}")
        return found


def check_zoom(zoom: Sequence[int] | None, width: int, height: int) -> None:
    if zoom is None:
        return
    whole = len(zoom) == 4 and all(isinstance(number, Integral) for number in zoom)
    if not whole or min(zoom[:2]) < 0 or min(zoom[2:]) < 1:
        raise UsageError(f"the zoom is X,Y,W,H in whole pixels from the top left, with W and H above 0, not {zoom}")
    if zoom[0] + zoom[2] > width or zoom[1] + zoom[3] > height:
        crop = ",".join(map(str, zoom))
        raise Error(f"the zoom {crop} reaches outside the {width}×{height} image; move or shrink it")
