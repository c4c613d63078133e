"""The sweep of a picture: each colour channel, or each block of one, is a matrix."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from imgsvd.api.picture import Picture as PublicPicture
from imgsvd.api.prepare import prepared
from imgsvd.codec.picture.rank import check_numbers
from imgsvd.errors import Error
from imgsvd.figures.screen import Levels, for_screen, narrow_levels, square_size, stored_side
from imgsvd.files.images.colour import reduced
from imgsvd.files.images.export import check_format, format_notices, image_bytes
from imgsvd.files.metadata.policy import pixel_aspect
from imgsvd.linalg.approximation import rebuild
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import Spectrum, decompose_with_spectrum, residual_energy
from imgsvd.linalg.svd import Factors
from imgsvd.model.picture import Picture, as_picture, join_alpha, peak, split_alpha
from imgsvd.rank_sweep.folder import Outputs
from imgsvd.rank_sweep.jpeg import EqualJpeg
from imgsvd.rank_sweep.report.findings import OriginalFile, View
from imgsvd.rank_sweep.request import Request
from imgsvd.rank_sweep.result import Sweep

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_JPEG_QUALITY = 75


class PictureSweep(Sweep):
    """A `Sweep` of a picture.

    Example:
        >>> import imgsvd
        >>> imgsvd.sweep(imgsvd.load("sample_images/camera.png"), 20).picture(5).pixels.shape
        (512, 512)
    """

    noun = "picture"
    original: Picture  # as it was approximated: resized or gray if that was asked for, and without EXIF or XMP
    _figure_names = (*Sweep._figure_names, "codecs")
    _rival, _most_rivals = "Original as JPEG, same PSNR", 40

    def __init__(self, source: Picture, request: Request) -> None:
        # The results are meant to be shared, so they keep only the colour profile and the pixels' shape.
        picture = as_picture(prepared(source, gray=request.gray, resize=request.resize, strip=True))
        metadata = replace(picture.metadata, exif=None) if pixel_aspect(picture.metadata) == 1 else picture.metadata
        picture = replace(picture, metadata=metadata, rounding=(0, 0))
        self._samples, self._source_shape = picture.pixels, source.pixels.shape
        colour, alpha = split_alpha(picture.pixels)
        scheme = Scheme.of(picture.pixels, request.block, request.chroma_rank)
        value_range = float(np.ptp(colour)) if colour.itemsize > 1 else 0
        super().__init__(picture, picture.size, scheme, peak(colour), value_range, request)
        self._shown_size = square_size(*self._shown_size, pixel_aspect(metadata))
        check_numbers(scheme, max(self.ranks, default=1))
        if source.frames > 1:
            self.notices += (f"the file holds {source.frames} pictures, and this sweep is of one of them",)
        if request.chroma_rank and not scheme.chroma_rank:
            self.notices += ("a gray picture has no chroma, so the chroma rank changes nothing",)

        colours = ("Y", "Cb", "Cr") if scheme.chroma_rank else ("red", "green", "blue")
        self._channels = colours if scheme.channels == 3 else ("gray",)
        words = {
            "16-bit ": self._is_deep,
            "colour" if scheme.channels == 3 else "gray": True,
            " with alpha": alpha is not None,
            f", in blocks of {scheme.block}": scheme.block,
            f", as YCbCr with chroma rank {scheme.chroma_rank}": scheme.chroma_rank,
        }
        self._kind = f"{scheme.width}×{scheme.height} {''.join(word for word, holds in words.items() if holds)}"
        self._facts = {"input_bytes": source.file_bytes, **asdict(scheme)}

    @property
    def factors(self) -> list[Factors]:
        """u, s and vt of each channel. With blocks, each array starts with two axes for the block's row and column."""
        return list(self._vectors)

    @property
    def codecs(self) -> "Figure":
        """PSNR against bytes for rank files, JPEG and the photo codec."""
        return self.figure("codecs")

    def picture(self, rank: int) -> PublicPicture:
        """The rank-k picture, for any rank up to the sweep's highest."""
        self._check_rank(rank)
        return _rank_picture(self.original, self._vectors, rank, self.scheme)

    def animation(self) -> bytes:
        from imgsvd.rank_sweep.report.images import animation_bytes

        return animation_bytes(lambda long_side: self.view(long_side, np.s_[:, :]), self.ranks[-1])

    def losses(self, format: str) -> list[str]:
        return [*self.original.notices, *format_notices(self.original, format)]

    def decompose(self, rank: int) -> Spectrum:
        check_numbers(self.scheme, rank)
        self._vectors, spectrum = decompose_with_spectrum(self._samples, rank, self.scheme)
        self._energy = float(spectrum.tails[0]) or 1
        return spectrum

    def at_rank(self, rank: int) -> tuple[np.ndarray, float]:
        colour, alpha = split_alpha(self._samples)
        rounded = np.empty(colour.shape, colour.dtype)
        residual = residual_energy(self._samples, self._vectors, rank, self.scheme, rounded)
        return join_alpha(rounded, alpha), residual / self._energy

    def view(self, long_side: int, crop: tuple[slice, slice]) -> View:
        """Reducing is linear, so we reduce the vectors once instead of every picture. Blocks have no such shortcut."""
        original, factors, scheme = self.original, self._vectors, self.scheme
        if not scheme.block:
            side = stored_side(long_side, pixel_aspect(original.metadata))
            original = reduced(replace(original, pixels=original.pixels[crop]), side)
            (width, height), (rows, columns) = original.size, crop
            factors = [Factors(_resized(u[rows], height), s, _resized(vt.T[columns], width).T) for u, s, vt in factors]
            scheme, crop = replace(scheme, height=height, width=width), np.s_[:, :]

        def at(rank: int | None) -> np.ndarray:
            picture = _rank_picture(original, factors, rank, scheme) if rank else original
            return for_screen(replace(picture, pixels=picture.pixels[crop]), long_side, self._levels)

        return at

    def _jpeg_size(self, copy: np.ndarray) -> int | None:
        try:
            return len(_file_of(Picture(copy, self.original.metadata), "jpg"))
        except Error:  # a side longer than JPEG holds
            return None

    def _rival_size(self, copy: np.ndarray, rmse: float) -> int | None:
        return self._equal_jpeg.size(copy)

    @cached_property
    def _equal_jpeg(self) -> EqualJpeg:
        return EqualJpeg(self._samples)

    def _original_file(self) -> OriginalFile:
        """The input's size, unless there was no file, or it held more pixels, other frames or colour under alpha 0."""
        picture, alpha = self.original, split_alpha(self._samples)[1]
        is_whole = picture.frames == 1 and self._samples.shape[:2] == self._source_shape[:2]
        if picture.file_bytes is None or not is_whole or (alpha is not None and not alpha.all()):
            return OriginalFile(len(image_bytes(picture, "png")), " as PNG")
        return OriginalFile(picture.file_bytes, "" if self._samples.shape == self._source_shape else " in colour")

    def _suffix(self, outputs: Outputs) -> str:
        check_format(self.scheme.width, self.scheme.height, outputs.format)
        return outputs.format

    def _rank_bytes(self, rank: int, format: str) -> bytes:
        return _file_of(self.picture(rank), format)

    def _draw(self, name: str, title: str | None) -> "Figure":
        if name != "codecs":
            return super()._draw(name, title)
        from imgsvd.rank_sweep.comparison import draw_codecs

        return draw_codecs(self.original, self._levels, self.scheme, self._kind, title)

    def _squared_errors(self, rank: int) -> np.ndarray:
        colour, alpha = split_alpha(self.original.pixels[self.request.crop])
        errors = np.subtract(colour, split_alpha(self.picture(rank).pixels[self.request.crop])[0], dtype=np.float32)
        squares = np.einsum("ijk,ijk->ij", errors, errors) / errors.shape[2]
        return squares if alpha is None else squares * (alpha > 0)

    @cached_property
    def _levels(self) -> Levels | None:
        return narrow_levels(self.original.pixels)

    @property
    def _remarks(self) -> list[str]:
        return ["shown from level {:.5g} to {:.5g}".format(*self._levels)] if self._levels else []


def _rank_picture(original: Picture, factors: Sequence[Factors], rank: int, scheme: Scheme) -> PublicPicture:
    """The rank-k picture, with the original's alpha and colour profile."""
    colour = rebuild(factors, rank, original.pixels.dtype, scheme)
    return PublicPicture(join_alpha(colour, split_alpha(original.pixels)[1]), original.metadata)


def _resized(columns: np.ndarray, length: int) -> np.ndarray:
    if len(columns) == length:
        return columns
    image = Image.fromarray(columns.astype(np.float32))
    return np.asarray(image.resize((image.width, length), Image.Resampling.LANCZOS))


def _file_of(picture: Picture, format: str) -> bytes:
    return image_bytes(picture, format, quality=_JPEG_QUALITY if format == "jpg" else None, quick=True)
