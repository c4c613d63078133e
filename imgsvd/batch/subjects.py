"""A picture or a stack on its way into files: prepared as the options say, encoded, and measured by decoding.

Each imports its codec only when it is used, so that neither a refusal nor the other kind waits for it.
"""

from dataclasses import replace

import numpy as np

from imgsvd.batch.outcome import Written
from imgsvd.batch.schedule import Lease
from imgsvd.batch.settings import Settings
from imgsvd.codec.container import read_header
from imgsvd.errors import Error
from imgsvd.files.images.colour import to_gray
from imgsvd.files.metadata.policy import location_notice, stripped
from imgsvd.files.stacks.origin import has_georeference, without_descriptions
from imgsvd.metrics import psnr_from_mse
from imgsvd.picture import Picture, as_picture, peak, split_alpha
from imgsvd.stack import Stack

_HIDDEN_COLOUR = "the colour under fully transparent pixels is replaced; --lossless keeps it"
_GEOREFERENCE = "the georeferencing, which says where the frames lie, is dropped; --keep-location keeps it"
_PLAIN_PAGES = "the gray frames come back as plain pages, without the axes and descriptions of the colour ones"


class PictureSubject:
    frames = None

    def __init__(self, picture: Picture, settings: Settings) -> None:
        self.notices = list(picture.notices)
        if settings.strip:
            picture = replace(picture, metadata=stripped(picture.metadata))
        if not settings.keep_location and (notice := location_notice(picture.metadata)):
            self.notices.append(notice)
        self._picture, self._settings = to_gray(picture) if settings.gray else picture, settings
        self._is_files_own = self._picture is picture and not picture.altered
        height, width = picture.pixels.shape[:2]
        self.matrix_shape, self.size = (height, width), (width, height)

    def kind(self) -> str:
        from imgsvd.codec.defaults import choose_default

        return choose_default(self._picture.pixels).kind

    def file(self, lease: Lease) -> bytes:
        from imgsvd.codec.encoder import encode

        return encode(self._picture, **self._settings.encoder_options, threads=lease.threads)

    def rank_files(self, ranks: list[int], lease: Lease) -> list[bytes]:
        from imgsvd.codec.encoder import encode_factors
        from imgsvd.codec.rank import check_numbers
        from imgsvd.linalg.approximation import decompose

        picture, keep_location = as_picture(self._picture), self._settings.keep_location
        check_numbers(picture.pixels.shape, max(ranks))
        factors = decompose(picture.pixels, max(ranks))
        return [
            encode_factors(picture, factors, rank, keep_location=keep_location, threads=lease.threads) for rank in ranks
        ]

    def measure(self, data: bytes, lease: Lease) -> Written:
        from imgsvd.codec.decoder import decode, measure

        pixels = self._picture.pixels
        psnr, max_error = measure(pixels, data, threads=lease.threads)
        rounding_mse, largest_rounding = self._picture.rounding
        if rounding_mse:  # the figures are against the file's own floats
            psnr = psnr_from_mse(peak(pixels) ** 2 / 10 ** (psnr / 10) + rounding_mse, peak(pixels))
        exact = max_error == 0 and self._is_files_own
        alpha = split_alpha(pixels)[1]
        if exact and alpha is not None and not alpha.all():  # the measure left out what is hidden
            exact = np.array_equal(decode(data, threads=lease.threads), pixels)
            if not exact and _HIDDEN_COLOUR not in self.notices:
                self.notices.append(_HIDDEN_COLOUR)
        return Written(
            None,
            len(data),
            layout=read_header(data).layout,
            psnr=psnr,
            max_error=max_error + largest_rounding,
            exact=exact,
        )


class StackSubject:
    def __init__(self, stack: Stack, settings: Settings) -> None:
        self.notices = list(stack.notices)
        if settings.strip:
            stack = without_descriptions(stack)
        notice = _GEOREFERENCE if has_georeference(stack) else location_notice(stack.metadata)
        if notice and not settings.keep_location:
            self.notices.append(notice)
        self._stack, self._settings = _gray_stack(stack) if settings.gray else stack, settings
        if self._stack is not stack and "page" in stack.origin:
            self.notices.append(_PLAIN_PAGES)
        self._is_files_own = self._stack is stack and not stack.altered
        self.frames, height, width = self._stack.pixels.shape[:3]
        self.matrix_shape, self.size = (self._stack.pixels.size // (height * width), height * width), (width, height)

    def kind(self) -> str:
        return "measurement"

    def file(self, lease: Lease) -> bytes:
        from imgsvd.codec.stack.encoder import encode_stack

        options = self._settings.encoder_options
        return encode_stack(self._stack, **options, threads=lease.threads, progress=lease.progress)

    def rank_files(self, ranks: list[int], lease: Lease) -> list[bytes]:
        from imgsvd.codec.stack.encoder import encode_stack_factors
        from imgsvd.codec.stack.rank import decompose_stack

        stack, keep_location = self._stack, self._settings.keep_location
        vectors, _ = decompose_stack(stack.pixels, max(ranks))
        files = []
        for rank in ranks:
            files.append(encode_stack_factors(stack, vectors, rank, keep_location=keep_location, threads=lease.threads))
            lease.progress(len(files), len(ranks))
        return files

    def measure(self, data: bytes, lease: Lease) -> Written:
        from imgsvd.codec.stack.decoder import describe_components, measure_stack

        errors = measure_stack(self._stack.pixels, data, threads=lease.threads)
        groups = describe_components(data)
        return Written(
            None,
            len(data),
            layout=read_header(data).layout,
            psnr=errors.psnr,
            max_error=errors.max_error,
            exact=errors.max_error == 0 and self._is_files_own,
            rmse=errors.rmse,
            components=sum(len(group.component_bytes) for group in groups) if groups else None,
            worst_frame=self._stack.names[errors.worst_frame] if errors.max_error else None,
            worst_frame_rmse=errors.worst_rmse,
        )


def _gray_stack(stack: Stack) -> Stack:
    if stack.pixels.ndim == 3:
        return stack
    if stack.pixels.dtype.kind != "u":
        raise Error(f"--gray takes the luma of uint8 or uint16 colours, and these are {stack.pixels.dtype.name}")
    luma = np.empty(stack.pixels.shape[:3], stack.pixels.dtype)
    for number, frame in enumerate(stack.pixels):
        gray = to_gray(Picture(frame, stack.metadata))
        luma[number] = gray.pixels
    return replace(stack, pixels=luma, metadata=gray.metadata)
