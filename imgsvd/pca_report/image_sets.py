"""Reading the images that a PCA compares: those in a folder, or the frames of a stack file."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NoReturn

import numpy as np

from imgsvd.codec.container import MAGIC
from imgsvd.errors import Error
from imgsvd.files.images.colour import over_white, to_8_bits, to_gray, to_srgb8
from imgsvd.files.images.reading import SIGNATURE_BYTES, format_of
from imgsvd.files.metadata.exif import Exif, Resolution
from imgsvd.files.metadata.policy import stripped
from imgsvd.files.source import about, opened, peek
from imgsvd.files.tree import IMAGE_SUFFIXES, files_under, is_image
from imgsvd.picture import Metadata, Picture, as_picture, peak, split_alpha
from imgsvd.stack import Stack
from imgsvd.subjects.loading import is_stack, load, load_stack

MAX_VALUES = 100_000_000  # images × pixels × channels; the SVD holds about five float64 copies of them
_NEEDS_SEVERAL = "PCA compares several; give a folder of images of one size, or a stack (a TIFF of pages, or a .npy)"


@dataclass(frozen=True, eq=False)
class ImageSet:
    name: str
    names: list[str]  # each image's path within the folder, or each frame's name
    pixels: np.ndarray  # n×H×W or n×H×W×3
    paths: Sequence[Path]  # each image's file, or the one stack file
    metadata: Metadata  # only the resolution, for the images that are made from these
    notes: list[str]

    @property
    def is_stack(self) -> bool:
        return len(self.paths) == 1

    @property
    def pixel_aspect(self) -> float:
        return Picture(self.pixels[0], self.metadata).pixel_aspect


def holds_images(path: Path) -> bool:
    """Whether a file is for `read_stack`, and not a table."""
    with opened(path) as file:
        return path.suffix.lower() in (*IMAGE_SUFFIXES, ".isvd") or starts_as_images(file)


def starts_as_images(file: BinaryIO) -> bool:
    """Whether a file's content shows it to be an image or a stack."""
    start = peek(file, SIGNATURE_BYTES)
    # A table whose first row is labelled P1 starts just as a PNM does.
    return format_of(start) not in (None, "PNM") or start.startswith(MAGIC) or is_stack(file)


def find_images(folder: Path, outside: Path | None = None) -> list[Path]:
    """The images in a folder and its subfolders, but none under `outside`, where an earlier run's figures may be."""

    def refuse(error: OSError) -> NoReturn:
        raise Error(f"{error.filename}: cannot be read ({error.strerror})")

    paths = [path for path in files_under(folder, refuse) if is_image(path)]
    if outside and outside.resolve().is_relative_to(folder.resolve()):
        paths = [path for path in paths if not path.parent.resolve().is_relative_to(outside.resolve())]
    if len(paths) < 2:
        found = "only one image" if paths else "no images"
        raise Error(
            f"{folder}: holds {found}, and PCA needs at least two; for a table or a stack, name the file itself"
        )
    return paths


def read_folder(
    folder: Path, paths: Sequence[Path], gray: bool = False, on_read: Callable[[int], object] = lambda count: None
) -> ImageSet:
    """The images at `paths` as one array: in colour if any is, and in 16 bits if any is."""
    images: list[np.ndarray] = []
    remarks: dict[str, list[Path]] = {}
    for path in paths:
        picture = load(path, admit=lambda width, height: _admit(len(paths), width, height))
        pixels = _plain_pixels(picture, gray)
        height, width, channels = pixels.shape
        _admit(len(paths), width, height, channels)
        if not images:
            metadata = _resolution_only(picture.metadata)
        elif images[0].shape[:2] != (height, width):
            first = f"{paths[0]} is {_size(images[0])}"
            raise Error(f"{path} is {_size(pixels)}, but {first}; all the images must have one size")
        for remark in _remarks(picture):
            remarks.setdefault(remark, []).append(path)
        images.append(pixels)
        on_read(len(images))

    deepest = np.result_type(*{image.dtype for image in images})
    together = np.empty((len(images), *max(image.shape for image in images)), deepest)
    for into, image in zip(together, images, strict=True):
        into[:] = _at_depth(image, deepest)
    names = [path.relative_to(folder).as_posix() for path in paths]
    notes = [f"{remark}: {_first_of(where)}" for remark, where in remarks.items()]
    return ImageSet(folder.resolve().name, names, _squeezed(together), paths, metadata, notes)


def read_stack(path: Path, gray: bool = False) -> ImageSet:
    """The frames of a stack file. Any other image file is refused, with what PCA needs instead."""

    def admit(frames: int, width: int, height: int, channels: int = 1) -> None:
        if frames < 2:
            raise Error(f"this is a single image, and {_NEEDS_SEVERAL}")
        _admit(frames, width, height, 1 if gray else channels)

    with about(path):
        if not is_stack(path):
            raise Error(f"this is a single image or an animation, and {_NEEDS_SEVERAL}")
        stack = load_stack(path, admit=admit)
    pixels = _squeezed(np.stack([_plain_pixels(Picture(frame, stack.metadata), gray) for frame in stack.pixels]))
    return ImageSet(path.name, stack.names, pixels, [path], _stack_resolution(stack), list(stack.notices))


def read_outsider(path: Path, images: ImageSet) -> tuple[np.ndarray, list[str]]:
    """An image that is not in the set, with the set's channels and sample type; and notes on it."""
    like = images.pixels[0]

    def admit(width: int, height: int) -> None:
        if (height, width) != like.shape[:2]:
            raise Error(f"it is {width}×{height}, but the images of the set are {_size(like)}; crop or resize it")

    def admit_frames(frames: int, width: int, height: int, channels: int = 1) -> None:
        admit(width, height)

    if like.dtype.kind == "u":
        picture = load(path, admit=admit)
        pixels = _at_depth(_plain_pixels(picture, gray=like.ndim == 2), like.dtype)
    else:  # signed values and floats have no common scale, so only the same type will do
        stack = load_stack(path, admit=admit_frames)
        if stack.pixels.dtype != like.dtype:
            raise Error(f"{path}: its samples are {stack.pixels.dtype}, but those of the set are {like.dtype}")
        picture = Picture(stack.pixels[0], frames=len(stack.pixels), notices=stack.notices)
        pixels = _plain_pixels(picture, gray=like.ndim == 2)
    alike = np.broadcast_to(pixels, np.atleast_3d(like).shape).reshape(like.shape)
    return alike, [f"{remark}: {path}" for remark in _remarks(picture)]


def _admit(count: int, width: int, height: int, channels: int = 1) -> None:
    if count * width * height * channels > MAX_VALUES:
        way_out = "reduce them, or add --gray" if channels > 1 else "reduce them"
        limit = f"{MAX_VALUES // 10**6} million values"
        raise Error(f"{count:,} images of {width}×{height} are over the limit of {limit}; {way_out}")


def _plain_pixels(picture: Picture, gray: bool) -> np.ndarray:
    """H×W×(1|3), over white. Pictures of 8 bits are put in sRGB, and measurements keep their values."""
    if picture.pixels.dtype.kind != "u":
        if gray and picture.pixels.ndim == 3:
            raise Error(f"{picture.pixels.dtype} colours have no luma; give them in gray, or leave out --gray")
        return np.atleast_3d(picture.pixels)
    picture = as_picture(picture)
    picture = to_gray(picture) if gray else picture
    return np.atleast_3d(over_white(to_srgb8(picture) if picture.pixels.itemsize == 1 else picture.pixels))


def _at_depth(pixels: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if pixels.dtype == dtype:
        return pixels
    return to_8_bits(pixels) if dtype == np.uint8 else pixels.astype(np.uint16) * 257


def _remarks(picture: Picture) -> Iterable[str]:
    yield from picture.notices
    alpha = split_alpha(picture.pixels)[1]
    if alpha is not None and alpha.min() < peak(alpha):
        yield "transparency is laid over white"
    if picture.frames > 1:
        yield "only the first of several frames is used"


def _resolution_only(metadata: Metadata) -> Metadata:
    return Metadata(exif=stripped(metadata).exif)


def _stack_resolution(stack: Stack) -> Metadata:
    """A TIFF's resolution is in the stack's origin, as two fractions and a unit. Only their ratio is kept."""
    match stack.origin.get("resolution"):
        case [[int(across), int(per_across)], [int(down), int(per_down)], _] if per_across and per_down:
            if (stated := Resolution(across / per_across, down / per_down, per_inch=False)).is_telling:
                exif = Exif()
                exif.set_resolution(stated)
                return Metadata(exif=exif.to_bytes())
    return _resolution_only(stack.metadata)


def _squeezed(images: np.ndarray) -> np.ndarray:
    return images[..., 0] if images.shape[3] == 1 else images


def _size(pixels: np.ndarray) -> str:
    return f"{pixels.shape[1]}×{pixels.shape[0]}"


def _first_of(paths: list[Path]) -> str:
    return f"{paths[0]} and {len(paths) - 1} more" if len(paths) > 1 else str(paths[0])
