"""A folder of images of one size as a stack."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.images.reading import read_image
from imgsvd.files.metadata.policy import stripped
from imgsvd.files.signatures import format_of, white_level
from imgsvd.files.source import opened
from imgsvd.files.tree import IMAGE_SUFFIXES, is_sidecar, natural_key
from imgsvd.model.origin import Origin
from imgsvd.model.picture import Palette, join_alpha, peak, split_alpha
from imgsvd.model.shell import Shell
from imgsvd.model.stack import AdmitStack, Stack, check_stack_shape, check_stack_size
from imgsvd.parallel import usable_cores

_OWN_METADATA = "a stack keeps its frames' names, colours and resolution, but not each one's own metadata"
_LOST_INDICES = (
    "a palette has one colour twice, and a stack keeps only the colours; compress the folder with -r instead"
)
_SHARED = ("page", "colormap", "tags", "resolution", "exact_only")  # entries that say what samples mean


def is_image(path: Path) -> bool:
    """Whether a file is named as an image, so that a broken one is reported, or else starts like one."""
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return True
    try:
        with opened(path) as file:
            return format_of(file) is not None and not is_sidecar(path)
    except Error:
        return False


def frame_paths(folder: Path) -> list[Path]:
    """The images in a folder, in natural order, without hidden files."""
    try:
        paths = [path for path in folder.iterdir() if path.is_file() and not path.name.startswith(".")]
    except OSError as error:
        raise Error(f"cannot be read ({error.strerror or error})") from error
    return sorted(filter(is_image, paths), key=natural_key)


def read_folder(folder: Path, admit: AdmitStack) -> Stack:
    """TIFFs of one kind bring their samples as stored, and their shells. Other images are read as pictures."""
    paths = frame_paths(folder)
    if not paths:
        raise Error("there is no image in this folder")
    try:
        stack = _read_frames(paths, admit, as_stored=True)
    except _OddFileError as odd_one:
        for path in paths:
            _check_can_be_picture(path, odd_one)
        stack = _read_frames(paths, admit, as_stored=False)
    origin = replace(stack.origin, format="folder", names=[path.name for path in paths])
    return replace(stack, origin=origin, file_bytes=sum(path.stat().st_size for path in paths))


class _OddFileError(Error):
    """A file that is no TIFF of one frame, or whose samples mean something else than the first one's."""


def _check_can_be_picture(path: Path, odd_one: _OddFileError) -> None:
    with opened(path) as file:
        if format_of(file) == "TIFF":
            from imgsvd.files.tiff import reading as tiff

            if tiff.needs_shell(file):
                cause = f"this measurement can be kept whole only among one-frame TIFFs of its kind ({odd_one})"
                raise Error(f"{cause}; move the odd file away, or compress the folder with -r instead")


def _read_frames(paths: list[Path], admit: AdmitStack, as_stored: bool) -> Stack:
    def read(path: Path) -> Stack:
        with opened(path) as file:
            return _stored_frame(file) if as_stored else _picture_frame(file)

    first = read(paths[0])
    check_stack_shape((len(paths), *first.pixels.shape[1:]), admit)
    pixels = np.empty((len(paths), *first.pixels.shape[1:]), first.pixels.dtype)

    def place(number: int) -> Stack:
        frame = read(paths[number]) if number else first
        if as_stored and (frame.origin.page, frame.origin.colormap) != (first.origin.page, first.origin.colormap):
            raise _OddFileError(f"{paths[0].name} and {paths[number].name} store their samples differently")
        if _kind(frame) != _kind(first):
            kinds = f"{paths[0].name} is {_kind(first)} and {paths[number].name} is {_kind(frame)}"
            raise Error(f"{kinds}, and a stack's frames must be alike")
        if (frame.metadata.icc, frame.metadata.gamma) != (first.metadata.icc, first.metadata.gamma):
            raise Error(f"{paths[0].name} and {paths[number].name} have different colour profiles; give them one")
        pixels[number] = frame.pixels[0]
        return replace(frame, pixels=pixels[number : number + 1])

    with ThreadPoolExecutor(usable_cores()) as pool:
        frames = list(pool.map(place, range(len(paths))))
    notices = tuple(dict.fromkeys(chain(*(frame.notices for frame in frames))))
    stack = Stack(pixels, stripped(first.metadata), notices=notices, altered=any(frame.altered for frame in frames))
    if not as_stored:
        palettes = [next(iter(frame.origin.palettes), None) for frame in frames]
        return replace(stack, origin=Origin(palettes=palettes if any(palettes) else []))
    no_data = list(dict.fromkeys(chain(*(frame.origin.no_data for frame in frames))))
    origin = Origin(no_data=no_data, **{name: getattr(first.origin, name) for name in _SHARED})
    if all(frame.origin.georeference == first.origin.georeference for frame in frames):
        origin = replace(origin, georeference=first.origin.georeference)
    shell = Shell([file for frame in frames if frame.shell for file in frame.shell.files]).of(pixels)
    return replace(stack, origin=origin, shell=shell, mask=_masks(frames))


def _stored_frame(file: BinaryIO) -> Stack:
    if format_of(file) != "TIFF":
        raise _OddFileError("it is no TIFF")
    from imgsvd.files.tiff import reading as tiff

    def admit(frames: int, width: int, height: int, channels: int) -> None:
        check_stack_size(frames, width, height, channels)
        if frames > 1:
            raise _OddFileError(f"it holds {frames} frames")

    try:
        return tiff.read(file, admit)
    except Error as error:  # the reader of pictures knows a few more kinds, and explains any real fault
        raise _OddFileError(str(error)) from error


def _picture_frame(file: BinaryIO) -> Stack:
    """An ordinary picture as a stack of one frame."""
    white = white_level(file)
    picture = read_image(file)
    colour, alpha = split_alpha(picture.pixels)
    if picture.frames > 1:
        raise Error(f"it holds {picture.frames} pictures, and each file of a stack must hold one")
    if alpha is not None and alpha.min() < peak(alpha):
        raise Error("it has transparency, which a stack cannot hold; compress the folder with -r instead")
    pixels, notices, origin = join_alpha(colour, None), list(picture.notices), Origin()
    if white:  # undo the scaling to the full range, so that a camera's 12-bit counts stay as they were
        pixels = np.rint(pixels * (white / peak(pixels))).astype(pixels.dtype)
    if stripped(picture.metadata) != picture.metadata:
        notices.append(_OWN_METADATA)
    if picture.palette:
        entries = picture.palette.entries[:, : colour.shape[2]]
        origin = Origin(palettes=[entries.tobytes().hex()])
        if not np.array_equal(Palette.of(entries, pixels).indices, picture.palette.indices):
            notices.append(_LOST_INDICES)
    altered = picture.altered or _LOST_INDICES in notices
    return Stack(pixels[None], picture.metadata, origin, notices=tuple(notices), altered=altered)


def _masks(frames: list[Stack]) -> np.ndarray | None:
    if not (shapes := [frame.mask.shape for frame in frames if frame.mask is not None]):
        return None
    return np.concatenate([np.zeros(shapes[0], bool) if frame.mask is None else frame.mask for frame in frames])


def _kind(stack: Stack) -> str:
    height, width, *channels = stack.pixels.shape[1:]
    return f"{width}×{height} {'colour' if channels else 'gray'} {stack.pixels.dtype.name}"
