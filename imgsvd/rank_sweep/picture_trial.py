"""A picture at any rank: each colour channel, or each block of one, is a matrix."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from imgsvd.api.prepare import prepared
from imgsvd.codec.picture.rank import check_numbers
from imgsvd.errors import Error
from imgsvd.files.images.export import check_format, image_bytes
from imgsvd.files.metadata.policy import pixel_aspect
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import decompose_with_spectrum, residual_energy
from imgsvd.model.metrics import Errors, errors, ssim
from imgsvd.model.picture import Picture, as_picture, join_alpha, peak, split_alpha
from imgsvd.rank_sweep.findings import OriginalFile
from imgsvd.rank_sweep.folder import Outputs
from imgsvd.rank_sweep.jpeg import EqualJpeg
from imgsvd.rank_sweep.request import Request
from imgsvd.rank_sweep.trial import Trial

JPEG_QUALITY = 75


class PictureTrial(Trial):
    noun = "picture"
    rival, most_rivals = "Original as JPEG, same PSNR", 40

    def __init__(self, source: Picture, request: Request) -> None:
        # The results are made to be handed round, so they keep only what the colours and the pixels' shape need.
        picture = as_picture(prepared(source, gray=request.gray, resize=request.resize, strip=True))
        metadata = replace(picture.metadata, exif=None) if pixel_aspect(picture.metadata) == 1 else picture.metadata
        self.picture = replace(picture, metadata=metadata, rounding=(0, 0))
        self.pixels, self._source_shape = picture.pixels, source.pixels.shape
        scheme = Scheme.of(self.pixels, request.block, request.chroma_rank)
        super().__init__(self.picture, scheme, peak(self.pixels), request)
        request.check_zoom(scheme.width, scheme.height)
        check_numbers(scheme, max(self.ranks, default=1))
        if source.frames > 1:
            self.notices.append(f"the file holds {source.frames} pictures, and this sweep is of one of them")
        if request.chroma_rank and not scheme.chroma_rank:
            self.notices.append("a gray picture has no chroma, so the chroma rank changes nothing")

        colours = ("Y", "Cb", "Cr") if scheme.chroma_rank else ("red", "green", "blue")
        self.channels = colours if scheme.channels == 3 else ("gray",)
        words = {
            "16-bit ": self.is_deep,
            "colour" if scheme.channels == 3 else "gray": True,
            " with alpha": split_alpha(self.pixels)[1] is not None,
            f", in blocks of {scheme.block}": scheme.block,
            f", as YCbCr with chroma rank {scheme.chroma_rank}": scheme.chroma_rank,
        }
        self.kind = f"{scheme.width}×{scheme.height} {''.join(word for word, holds in words.items() if holds)}"
        sizes = {"width": scheme.width, "height": scheme.height, "channels": scheme.channels}
        self.facts = {
            "input_bytes": source.file_bytes,
            **sizes,
            "block": scheme.block,
            "chroma_rank": scheme.chroma_rank,
        }

    def decompose(self, rank: int) -> None:
        check_numbers(self.scheme, rank)
        self.vectors, self.spectrum = decompose_with_spectrum(self.pixels, rank, self.scheme)

    def at_rank(self, rank: int) -> tuple[np.ndarray, float]:
        colour, alpha = split_alpha(self.pixels)
        rounded = np.empty(colour.shape, colour.dtype)
        residual = residual_energy(self.pixels, self.vectors, rank, self.scheme, rounded)
        return join_alpha(rounded, alpha), residual / float(self.spectrum.tails[0] or 1)

    def errors(self, copy: np.ndarray) -> Errors:
        return errors(self.pixels, copy)

    def ssim(self, copy: np.ndarray) -> float:
        return ssim(self.pixels, copy, self.ssim_range)

    @cached_property
    def range_in_use(self) -> float:
        return float(np.ptp(split_alpha(self.pixels)[0]))

    def jpeg_size(self, copy: np.ndarray) -> int | None:
        try:
            return len(file_of(Picture(copy, self.picture.metadata), "jpg"))
        except Error:  # a side longer than JPEG holds
            return None

    def rival_size(self, copy: np.ndarray, rmse: float) -> int | None:
        return self._equal_jpeg.size(copy)

    @cached_property
    def _equal_jpeg(self) -> EqualJpeg:
        return EqualJpeg(self.pixels)

    def original_file(self) -> OriginalFile:
        """The input's size, unless there was no file, or it held more pixels, other frames or colour under alpha 0."""
        picture, alpha = self.picture, split_alpha(self.pixels)[1]
        is_whole = picture.frames == 1 and self.pixels.shape[:2] == self._source_shape[:2]
        if picture.file_bytes is None or not is_whole or (alpha is not None and not alpha.all()):
            return OriginalFile(len(image_bytes(picture, "png")), " as PNG")
        return OriginalFile(picture.file_bytes, "" if self.pixels.shape == self._source_shape else " in colour")

    def suffix(self, outputs: Outputs) -> str:
        check_format(self.scheme.width, self.scheme.height, outputs.format)
        return outputs.format


def file_of(picture: Picture, format: str) -> bytes:
    return image_bytes(picture, format, quality=JPEG_QUALITY if format == "jpg" else None, quick=True)
