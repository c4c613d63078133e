"""Reading an input of `compress` as what it is: a picture, or a measurement that must come back whole."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from imgsvd.api.loading import is_stack, load, load_stack
from imgsvd.api.picture import PictureSubject
from imgsvd.api.stack import StackSubject
from imgsvd.codec.target import Target, option
from imgsvd.errors import Error
from imgsvd.files.images.readers.raster import SampleError, frame_index
from imgsvd.files.images.reading import SIGNATURE_BYTES, format_of
from imgsvd.files.sidecars import sidecar_suffixes
from imgsvd.files.source import Source, opened, peek
from imgsvd.files.stacks.reading import frame_paths, is_cube, is_measurement
from imgsvd.files.stacks.shown import as_shown, bands_of, picture_frames, picture_of
from imgsvd.model.origin import Origin
from imgsvd.model.picture import Picture, split_alpha
from imgsvd.model.stack import Stack, check_stack_size

Admit = Callable[[int, int, int], None]  # gets the frames, width and height before any pixel is read

_NO_BOUND = "reading it converts its samples, so no bound on their error can be kept; use -q or --psnr"
_AS_GRAYS = "rank-k frames have grays, which its 1-bit pages cannot hold, so they come back as plain 8-bit frames"
_AS_A_PICTURE = "at a rank it becomes an ordinary picture, without the file's descriptions"


@dataclass(frozen=True)
class Reading:
    """How to read each input. One frame of several has no `file_bytes`."""

    target: Target
    frame: int | None = None
    axes: str | None = None
    no_data: float | None = None

    def subject(self, source: Source, admit: Admit) -> PictureSubject | StackSubject:
        if isinstance(source, Path) and source.is_dir() and self.frame:
            paths = frame_paths(source)
            return replace(self, frame=None).subject(paths[frame_index(self.frame, len(paths))], admit)
        if (isinstance(source, Path) and source.is_dir()) or is_cube(source):
            image, measured = self._from_stack(source, admit), True
        else:
            sidecars = sidecar_suffixes(source) if isinstance(source, Path) else []
            with opened(source) as file:
                measured = is_measurement(file, bool(sidecars))
                image = self._from_file(file, measured, admit)
            if sidecars:
                notice = f"its {' and '.join(sidecars)}, which GDAL reads with it, will not be stored; keep that too"
                image = replace(image, notices=(*image.notices, notice))
        if image.altered and self.target.has_bound:
            raise Error(_NO_BOUND)
        if isinstance(image, Picture) and self.no_data is None:
            return PictureSubject(image, is_measurement=measured)
        subject = StackSubject(image if isinstance(image, Stack) else _as_one_frame(image)).with_no_data(self.no_data)
        return _for_rank(subject.image) if self.target.rank else subject

    def _from_file(self, file: BinaryIO, measured: bool, admit: Admit) -> Picture | Stack:
        format = format_of(peek(file, SIGNATURE_BYTES))
        if format is None and is_stack(file):
            return self._from_stack(file, admit)
        if format == "TIFF" and measured:
            from imgsvd.files.tiff.reading import is_beyond_pictures

            if self.frame is None or is_beyond_pictures(file):
                return self._from_stack(file, admit)
        try:
            picture = load(file, self.frame, admit=lambda width, height: admit(1, width, height))
        except SampleError:
            return self._from_stack(_rewound(file), admit)
        if picture.frames > 1 and self.frame is None:
            held = f"it holds {picture.frames} pictures, which are no stack"
            raise Error(f"{held}; choose one with --frame 1 to {picture.frames}")
        if format == "TIFF" and (picture.rounding[0] or (picture.altered and self.target.has_bound)):
            return self._from_stack(_rewound(file), admit)  # only a stack holds floats and inks as they are
        return replace(picture, file_bytes=None) if picture.frames > 1 else picture

    def _from_stack(self, source: Source, admit: Admit) -> Picture | Stack:
        def checked(frames: int, width: int, height: int, channels: int) -> None:
            check_stack_size(frames, width, height, channels)
            frame_index(self.frame, frames)
            admit(frames, width, height)

        stack = load_stack(source, axes=self.axes, admit=checked)
        if self.frame is None:
            return stack
        if stack.origin.other_pages:
            raise Error("its pages are unlike, and this one is no ordinary picture; compress the whole file instead")
        count = len(picture_frames(len(stack.pixels), stack.origin))
        one = picture_of(stack, frame_index(self.frame, count))
        one = replace(one, file_bytes=stack.file_bytes if count == 1 else None)
        is_plain = one.pixels.dtype in (np.uint8, np.uint16) and not bands_of(one.origin).is_scaled
        return shown if is_plain and one.holes is None and not (shown := as_shown(one)).altered else one


def _for_rank(stack: Stack) -> PictureSubject | StackSubject:
    """The rank of a single picture is that of its rows and columns. As a stack it would have but one row."""
    if len(picture_frames(len(stack.pixels), stack.origin)) > 1 or stack.origin.other_pages:
        if bands_of(stack.origin).bits == 1 and not stack.origin.other_pages:
            notices = (*stack.notices, _AS_GRAYS)
            stack = replace(stack, origin=stack.origin.for_new_frames(), shell=None, notices=notices)
        return StackSubject(stack)
    is_declared = stack.mask is not None or bool(stack.origin.no_data)
    if not (is_declared and stack.holes is not None):
        with suppress(SampleError):
            picture = as_shown(picture_of(stack, 0))
            notice = _AS_A_PICTURE + (" and georeferencing" if stack.origin.georeference else "")
            return PictureSubject(replace(picture, notices=(*picture.notices, *([notice] if stack.shell else []))))
    if stack.pixels[0].size == stack.pixels.size and stack.pixels.ndim == 3:
        cause = "a rank file holds an ordinary picture, and this frame has holes or values that none can"
        raise Error(f"{cause}; give {option('rmse')}, or try its ranks with imgsvd sweep")
    return StackSubject(stack)


def _as_one_frame(picture: Picture) -> Stack:
    if split_alpha(picture.pixels)[1] is not None:
        raise Error(f"{option('no_data')} is for measurements, and this picture has transparency; leave it out")
    return Stack(picture.pixels[None], picture.metadata, Origin(), picture.file_bytes, picture.notices, picture.altered)


def _rewound(file: BinaryIO) -> BinaryIO:
    file.seek(0)
    return file
