"""What the jobs need of a picture or a stack, without asking which of the two it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, Self, TypeVar

from imgsvd.codec.target import Target
from imgsvd.model.picture import Picture
from imgsvd.model.stack import Stack

Image = TypeVar("Image", Picture, Stack)
Progress = Callable[[int, int], None]  # how much is done, and of how much


class Measures(NamedTuple):
    """How far a file is from its subject, found by decoding it. Errors are in the samples' own units."""

    layout: str
    psnr: float
    rmse: float
    max_error: float
    exact: bool  # whether it gives back the input file's own values
    notices: tuple[str, ...] = ()
    components: int | None = None  # this and the rest are for stacks
    worst_frame: str | None = None
    worst_frame_rmse: float | None = None
    frame_rmse: list[float] | None = None
    frame_max_error: list[float] | None = None
    comes_back: str | None = None  # "same bytes", "same values" or "same tags", if the input file is carried


@dataclass(frozen=True, eq=False)
class Subject(ABC, Generic[Image]):
    """Each method imports its codec only when it runs, so that a refusal need not wait for one."""

    image: Image
    is_changed: bool = False  # whether `prepared` has changed the samples

    @property
    @abstractmethod
    def size(self) -> tuple[int, int]:
        """The width and the height."""

    @property
    @abstractmethod
    def frames(self) -> int | None:
        """How many frames a stack has; None for a picture."""

    @property
    @abstractmethod
    def matrix_shape(self) -> tuple[int, int]:
        """The shape of the matrices that `decompose` takes apart."""

    @abstractmethod
    def kind(self) -> str:
        """What it is taken for when there is no target: "photo", "drawing" or "measurement"."""

    def prepared(self, *, gray: bool = False, resize: int | None = None, strip: bool = False) -> Self:
        """With its longer side cut to `resize` pixels, as its luma, and without descriptions, as far as asked."""
        subject = self if resize is None or resize >= max(self.size) else self._changed(self._resized(resize))
        subject = subject._changed(subject._gray()) if gray else subject
        return replace(subject, image=subject._stripped()) if strip else subject

    @abstractmethod
    def decompose(self, target: Target) -> Any:
        """The SVD up to the target's rank. It serves `encode` for that rank and every lower one."""

    @abstractmethod
    def encode(
        self,
        target: Target,
        *,
        decomposition: Any = None,
        keep_location: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> bytes:
        """The bytes of an .isvd file."""

    @abstractmethod
    def measure(self, data: bytes, *, threads: int | None = None) -> Measures:
        """Decode a file that `encode` made, piece by piece, and compare it with the subject."""

    @abstractmethod
    def location_notice(self) -> str | None:
        """What `encode` drops without `keep_location`, if a user might miss it."""

    @abstractmethod
    def _resized(self, long_side: int) -> Image: ...

    @abstractmethod
    def _gray(self) -> Image:
        """The image itself, if it is gray already."""

    @abstractmethod
    def _stripped(self) -> Image: ...

    def _changed(self, image: Image) -> Self:
        return self if image is self.image else replace(self, image=image, is_changed=True)


def loss_notices(rmse: float, deviation: float) -> tuple[str, ...]:
    """A high PSNR can hide this, where the data fills little of its type's range."""
    if rmse <= deviation / 2 or not deviation:
        return ()
    figures = f"its RMSE, {rmse:.3g}, is over half of the samples' standard deviation, {deviation:.3g}"
    return (f"most of the data is gone: {figures}. If that was not just noise, give a smaller --rmse",)
