"""The sweep of a picture."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from imgsvd.figures.screen import Levels, narrow_levels, square_size
from imgsvd.files.images.export import format_notices
from imgsvd.files.metadata.policy import pixel_aspect
from imgsvd.linalg.svd import Factors
from imgsvd.model.picture import Picture, split_alpha
from imgsvd.rank_sweep.figures.animation import animation_bytes
from imgsvd.rank_sweep.picture_trial import PictureTrial, file_of
from imgsvd.rank_sweep.preview import preview, rank_picture
from imgsvd.rank_sweep.result import WHOLE, Crop, Sweep, View

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class PictureSweep(Sweep):
    """A `Sweep` of a picture.

    Example:
        >>> import imgsvd
        >>> imgsvd.sweep(imgsvd.load("sample_images/camera.png"), 20).picture(5).pixels.shape
        (512, 512)
    """

    _trial: PictureTrial

    @property
    def original(self) -> Picture:
        """The picture as it was approximated: resized or gray if that was asked for, and without EXIF or XMP."""
        return self._trial.picture

    @property
    def factors(self) -> list[Factors]:
        """u, s and vt of each channel. With blocks, each array starts with two axes for the block's row and column."""
        return list(self._trial.vectors)

    def picture(self, rank: int) -> Picture:
        """The rank-k picture, for any rank up to the sweep's highest."""
        self._check_rank(rank)
        return rank_picture(self.original, self.factors, rank, self._trial.scheme)

    @property
    def codecs(self) -> "Figure":
        """PSNR against bytes for rank files, JPEG and the photo codec."""
        return self.figure("codecs")

    def animation(self) -> bytes:
        return animation_bytes(lambda long_side: self._view(long_side, WHOLE), self.rows[-1].rank)

    def format_notices(self, format: str) -> list[str]:
        return format_notices(self.original, format)

    def _drawings(self) -> dict[str, Callable[[str | None], "Figure"]]:
        return {**super()._drawings(), "codecs": self._draw_codecs}

    def _draw_codecs(self, title: str | None) -> "Figure":
        from imgsvd.rank_sweep.comparison import compare_codecs, copy_to_compare
        from imgsvd.rank_sweep.figures.codecs import draw_codecs

        copy, note = copy_to_compare(self.original, self._levels)
        subtitle = f"{self.findings.kind} · real files without metadata · higher and further left is better"
        scheme = self._trial.scheme
        return draw_codecs(compare_codecs(copy, scheme.block, scheme.chroma_rank), scheme, note, title, subtitle)

    def _view(self, long_side: int, crop: Crop) -> View:
        return preview(self.original, self.factors, self._trial.scheme, long_side, self._levels, crop)

    def _rank_bytes(self, rank: int, format: str) -> bytes:
        return file_of(self.picture(rank), format)

    def _squared_errors(self, rank: int) -> np.ndarray:
        colour, alpha = split_alpha(self.original.pixels[self._crop])
        errors = np.subtract(colour, split_alpha(self.picture(rank).pixels[self._crop])[0], dtype=np.float32)
        squares = np.einsum("ijk,ijk->ij", errors, errors) / errors.shape[2]
        return squares if alpha is None else squares * (alpha > 0)

    @property
    def _shown_size(self) -> tuple[int, int]:
        return square_size(*super()._shown_size, pixel_aspect(self.original.metadata))

    @cached_property
    def _levels(self) -> Levels | None:
        return narrow_levels(self.original.pixels)
