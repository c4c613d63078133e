"""The .isvd file of a stack, seen as pictures. They are the same pictures that `load` finds in the original file."""

import io
from dataclasses import replace
from functools import cached_property, partial
from typing import BinaryIO

import numpy as np

from imgsvd.codec.container import read_file, read_origin
from imgsvd.errors import untrusted_origin
from imgsvd.files.images.reading import read_image
from imgsvd.files.raster import frame_index
from imgsvd.files.stacks.pictures import one_picture, picture_frames, picture_of, to_picture
from imgsvd.files.stacks.shell import check_hash, write_from_shell, write_only_shell
from imgsvd.files.stacks.writing import PICTURE_TYPES, Writer, source_writers
from imgsvd.model.mapped import can_map, mapped_frames
from imgsvd.model.picture import Picture
from imgsvd.model.shell import Shell
from imgsvd.model.stack import Stack
from imgsvd.parallel import Progress

_FEW_FRAMES = 8  # if a stack has at most this many pictures, decoding it whole is as quick as frame by frame


class StackFile:
    """The codec is imported only when samples are asked for."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.header, self._sections = read_file(data)
        self.origin = read_origin(self._sections)
        self.has_shell = "shell" in self._sections
        self.fits_pictures = self.header.dtype in PICTURE_TYPES
        self.pictures = picture_frames(self.header.frames, self.origin)
        # Pages that are unlike the frames lie in the shell, and count as pictures too.
        self.has_other_pages = self.has_shell and bool(self.origin.other_pages)

    @cached_property
    def shell(self) -> Shell:
        from imgsvd.codec.stack.shell import read_shell

        return read_shell(self._sections["shell"], self.header)

    def whole(
        self, rank: int | None = None, threads: int | None = None, progress: Progress | None = None, *, with_shell: bool
    ) -> Stack:
        from imgsvd.codec.stack.decoder import decode_frames

        shell = self.shell if with_shell and self.has_shell else None
        stack = decode_frames(self._data, rank, threads=threads, progress=progress)
        return replace(stack, shell=shell and shell.of(stack.pixels))

    def source_writers(self, rank: int | None, threads: int | None, progress: Progress | None) -> list[Writer]:
        """For each file in the shell, the function that writes it. Large frames are decoded straight into theirs."""
        from imgsvd.codec.stack.decoder import decode_frames

        header, (*others, last) = self.header, self.shell.files
        shape = header.shape[: 3 + (header.channels > 1)]
        with untrusted_origin():
            is_one_file = self.origin.format != "folder" and len(others) == (self.origin.format == "envi")
            is_direct = is_one_file and not last.layout.get("overviews") and can_map(last.layout, shape, header.dtype)
        if not is_direct:
            return source_writers(self.whole(rank, threads, progress, with_shell=True))

        def write(file: BinaryIO) -> None:
            write_only_shell(file, last)
            with untrusted_origin():
                frames = mapped_frames(file, last.layout, shape, header.dtype)
                decode_frames(self._data, rank, threads=threads, progress=progress, out=frames)
            check_hash(file, last)

        return [*(partial(write_only_shell, shell=shell) for shell in others), write]

    def frames(self, number: int | None, rank: int | None = None, threads: int | None = None) -> Stack:
        """The samples of one picture, counted from 1, as they are stored."""
        from imgsvd.codec.stack.decoder import decode_frames

        frames = self.pictures[index := frame_index(number, len(self.pictures))]
        if len(frames) > 1 and self.header.frames <= _FEW_FRAMES * len(frames):
            return picture_of(decode_frames(self._data, rank, threads=threads), index)
        parts = [decode_frames(self._data, rank, frame=frame + 1, threads=threads) for frame in frames]
        return one_picture(replace(parts[0], pixels=np.concatenate([part.pixels for part in parts])), frames)

    def picture(self, number: int | None, rank: int | None = None, threads: int | None = None) -> Picture:
        if not self.has_other_pages:
            return replace(to_picture(self.frames(number, rank, threads)), frames=len(self.pictures))
        return replace(read_image(self.source_tiff(rank, threads), number), file_bytes=len(self._data), notices=())

    def source_tiff(self, rank: int | None = None, threads: int | None = None) -> bytes:
        """The file that the stack came from. If it `has_other_pages`, only that holds all its pictures."""
        write_from_shell(file := io.BytesIO(), self.shell.files[0], self.whole(rank, threads, with_shell=True))
        return file.getvalue()

    def pixels(self, number: int) -> np.ndarray:
        """One picture's pixels, or its samples as they are stored if no picture can hold their type."""
        return self._pixels(self.frames(number))

    def blank(self, number: int) -> np.ndarray:
        """Zeros of the shape and the type that `pixels` gives, found without decoding anything."""
        header, frames = self.header, self.pictures[number - 1]
        tiny = np.zeros((len(frames), 1, 2, header.channels)[: 3 + (header.channels > 1)], header.dtype)
        shown = self._pixels(one_picture(Stack(tiny, origin=self.origin), frames))
        size = (header.height, header.width) if len(shown) == 1 else (header.width, header.height)
        return np.broadcast_to(shown.dtype.type(), (*size, *shown.shape[2:]))

    def _pixels(self, stack: Stack) -> np.ndarray:
        return to_picture(stack).pixels if self.fits_pictures else stack.pixels[0]
