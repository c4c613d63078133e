"""What the experiment needs of a picture, a stack or a matrix. Nothing here loads Matplotlib."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from imgsvd.api.encode import encode_image
from imgsvd.api.measure import measure
from imgsvd.api.prepare import Image
from imgsvd.codec.target import Target, option
from imgsvd.errors import Error, UsageError
from imgsvd.linalg.rank import DEFAULT_RANKS, resolve_ranks
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import Spectrum
from imgsvd.model.metrics import Errors
from imgsvd.parallel import side_by_side
from imgsvd.rank_sweep.findings import NoiseFloor, OriginalFile
from imgsvd.rank_sweep.folder import Outputs
from imgsvd.rank_sweep.request import Request

Result = TypeVar("Result")
_BLOCK_RANKS = (1, 2, 4, 8)  # by default; the usual ranks are more than a block has


def check_magnitude(lowest: float, highest: float) -> None:
    """Energies are sums of squares, which must neither overflow nor vanish."""
    if (largest := max(abs(lowest), abs(highest))) and not 1e-130 < largest < 1e130:
        raise Error(f"the values reach {largest:.0e}, and float64 cannot work with their squares; scale them first")


class Trial(ABC):
    """A subject that is ready to be tried at several ranks. Making one checks the request, and does no heavy work."""

    noun: str  # "picture", "stack" or "matrix"
    kind: str  # such as "768×512 colour"
    channels: tuple[str, ...]  # what to call each matrix
    facts: dict[str, Any]  # for `Sweep.summary`
    rival, most_rivals = "", 0  # another way to compress it, and for how many of the ranks to try that
    vectors: Any  # this and the next are set by `decompose`
    spectrum: Spectrum

    def __init__(self, image: Image, scheme: Scheme, peak: float, request: Request) -> None:
        if self.noun != "picture" and (request.block or request.chroma_rank):
            raise UsageError(f"{option('block')} and {option('chroma_rank')} are for pictures, not for a {self.noun}")
        self.image, self.scheme, self.request = image, scheme, request
        self.peak = request.data_range or peak
        self.is_deep: bool = image.pixels.itemsize > 1
        usual = [rank for rank in _BLOCK_RANKS if rank <= min(scheme.matrix_shape)] if scheme.block else DEFAULT_RANKS
        wanted = usual if request.ranks is None else request.ranks
        self.ranks, notices = resolve_ranks(wanted, scheme.matrix_shape, scheme.block)
        self.notices = [*image.notices, *notices]

    def paths(self, folder: Path, outputs: Outputs, ranks: list[int]) -> list[Path]:
        """The files that a sweep at these ranks writes."""
        return outputs.paths(folder, ranks, self.suffix(outputs), components=self.noun == "stack")

    def encode(self, rank: int) -> tuple[bytes, float]:
        """The rank's .isvd file, and the mean squared error of what it decodes to."""
        target = Target(rank=rank, block=self.scheme.block, chroma_rank=self.scheme.chroma_rank)
        data = encode_image(self.image, target, decomposition=self.decomposition)
        return data, measure(self.image, data).rmse ** 2

    @property
    def decomposition(self) -> Any:
        """The vectors, as the subject takes them."""
        return self.vectors

    def each(self, work: Callable[[int], Result], ranks: list[int]) -> Generator[Result, None, None]:
        """Like `map`, on as many ranks at once as pays."""
        return side_by_side(work, ranks, self.scheme.height * self.scheme.width)

    @property
    def ssim_range(self) -> float:
        """Deep data seldom fills its type's range, and against that, every rank would have an SSIM of almost 1."""
        return self.request.data_range or (self.is_deep and self.range_in_use) or self.peak

    def jpeg_size(self, copy: np.ndarray) -> int | None:
        return None

    def rival_size(self, copy: np.ndarray, rmse: float) -> int | None:
        """The bytes that the `rival` takes to come as close to the original as this copy does, if it can."""
        return None

    def noise_floor(self) -> NoiseFloor | None:
        return None

    @abstractmethod
    def decompose(self, rank: int) -> None:
        """Find at least this many components, and the spectrum."""

    @abstractmethod
    def at_rank(self, rank: int) -> tuple[np.ndarray, float]:
        """The rank-k samples, and ‖A − A_k‖² ÷ ‖A‖² as measured before they were rounded."""

    @abstractmethod
    def errors(self, copy: np.ndarray) -> Errors: ...

    @abstractmethod
    def ssim(self, copy: np.ndarray) -> float: ...

    @property
    @abstractmethod
    def range_in_use(self) -> float: ...

    @abstractmethod
    def original_file(self) -> OriginalFile: ...

    @abstractmethod
    def suffix(self, outputs: Outputs) -> str:
        """Of the rank-k files that are not .isvd. It refuses outputs that do not suit."""
