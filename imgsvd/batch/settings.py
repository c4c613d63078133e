"""What `compress` is asked to do with each input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from imgsvd.linalg.rank import Rank


@dataclass(frozen=True)
class Settings:
    """At most one of the first six, which are the targets."""

    quality: int | None = None
    size: int | None = None
    psnr: float | None = None
    max_error: float | None = None
    lossless: bool = False
    ranks: Sequence[Rank] = ()
    gray: bool = False
    strip: bool = False
    keep_location: bool = False
    frame: int | None = None

    @property
    def has_bound(self) -> bool:
        """Whether every sample is promised to stay near the file's own value."""
        return self.lossless or self.max_error is not None

    @property
    def has_target(self) -> bool:
        return self.has_bound or any((self.quality, self.size, self.psnr, self.ranks))

    @property
    def several_each(self) -> bool:
        return len(set(self.ranks)) > 1

    @property
    def encoder_options(self) -> dict[str, Any]:
        """For `encode` and `encode_stack`, when there are no ranks."""
        names = ("quality", "size", "psnr", "max_error", "lossless", "keep_location")
        return {name: getattr(self, name) for name in names}
