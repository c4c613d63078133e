"""Reading the images that a PCA compares: those in a folder, or the frames of a stack file."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import BinaryIO, NoReturn

import numpy as np

from imgsvd.api.open import load, load_stack, open_image
from imgsvd.api.prepare import to_stack
from imgsvd.codec.container import MAGIC
from imgsvd.errors import Error
from imgsvd.files.images.colour import over_white, to_8_bits, to_gray, to_srgb8
from imgsvd.files.metadata.exif import Exif, Resolution
from imgsvd.files.metadata.policy import pixel_aspect, stripped
from imgsvd.files.signatures import SIGNATURE_BYTES, format_of
from imgsvd.files.source import about, opened, peek
from imgsvd.files.stacks.arrays import is_npy
from imgsvd.files.stacks.folder import is_image
from imgsvd.files.tree import IMAGE_SUFFIXES, files_under
from imgsvd.model.picture import Metadata, Picture, as_picture, peak, split_alpha
from imgsvd.model.stack import Stack
from imgsvd.pca_report.tables.columns import listed

MAX_VALUES = 100_000_000  # images × pixels × channels; the SVD holds about five float64 copies of them
_NEEDS_SEVERAL = "PCA compares several; give a folder of images of one size, or a stack, or --transpose for its colours"


@dataclass(frozen=True, eq=False)
class ImageSet:
    name: str
    names: list[str]  # each image's path within the folder, or each frame's name
    numbers: Sequence[int]  # each one's place in its folder or its file, from 1
    pixels: np.ndarray  # n×H×W or n×H×W×3, with NaN for a hole
    stored_type: np.dtype  # of the samples in the files
    paths: Sequence[Path]  # each image's file, or the one stack file
    metadata: Metadata  # only the resolution, for the images that are made from these
    notes: list[str]

    @property
    def is_stack(self) -> bool:
        return len(self.paths) == 1

    @cached_property
    def complete(self) -> np.ndarray:
        """In the shape of one image: true for the values that are a hole in none of them."""
        return ~np.isnan(self.pixels).any(axis=0)

    def unfold(self, values: np.ndarray, in_holes: float) -> np.ndarray:
        """One number for each of the `complete` values, as an image."""
        if self.complete.all():
            return values.reshape(self.complete.shape)
        image = np.full(self.complete.shape, in_holes, values.dtype)
        image[self.complete] = values
        return image

    @property
    def pixel_aspect(self) -> float:
        return pixel_aspect(self.metadata)


def holds_images(path: Path) -> bool:
    """Whether a file is for `read_stack`, and not a table."""
    with opened(path) as file:
        return path.suffix.lower() in (*IMAGE_SUFFIXES, ".isvd") or starts_as_images(file)


def starts_as_images(file: BinaryIO) -> bool:
    """Whether a file's content shows it to be an image or a stack."""
    start = peek(file, SIGNATURE_BYTES)
    # A table whose first row is labelled P1 starts just as a PNM does.
    return format_of(start) not in (None, "PNM") or start.startswith(MAGIC) or is_npy(file)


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
    return ImageSet(
        folder.resolve().name, names, range(1, len(names) + 1), _squeezed(together), deepest, paths, metadata, notes
    )


def read_stack(path: Path, gray: bool = False, *, as_bands: bool = False, axes: str | None = None) -> ImageSet:
    """The frames of a stack file. A single image is refused, unless it has colours to be taken `as_bands`."""

    def admit(frames: int, width: int, height: int, channels: int = 1) -> None:
        if frames * (channels if as_bands and not gray else 1) < 2:
            raise Error(f"this is a single image, and {_NEEDS_SEVERAL}")
        _admit(frames, width, height, 1 if gray else channels)

    with about(path):
        stack = to_stack(open_image(path, axes=axes, with_shell=as_bands, admit=_admit))
        admit(len(stack.pixels), *stack.size, 3 if stack.pixels.ndim == 4 else 1)
        pixels = _stack_pixels(stack, gray)
        is_empty = np.isnan(pixels).reshape(len(pixels), -1).all(axis=1)
        if is_empty.all():
            raise Error("it holds nothing but holes")
    names, notes, kept = stack.names, list(stack.notices), np.flatnonzero(~is_empty).tolist()
    if is_empty.any():
        notes.append(f"left out the frames that are all holes: {listed(list(compress(names, is_empty)))}")
    names, numbers = [names[index] for index in kept], [index + 1 for index in kept]
    return ImageSet(
        path.name, names, numbers, pixels[kept], stack.pixels.dtype, [path], _stack_resolution(stack), notes
    )


def read_outsider(path: Path, images: ImageSet) -> tuple[np.ndarray, list[str]]:
    """An image that is not in the set, with the set's channels and sample type; and notes on it."""
    like = images.pixels[0]

    def admit(width: int, height: int) -> None:
        if (height, width) != like.shape[:2]:
            raise Error(f"it is {width}×{height}, but the images of the set are {_size(like)}; crop or resize it")

    def admit_frames(frames: int, width: int, height: int, channels: int = 1) -> None:
        admit(width, height)

    if like.dtype.kind == "u":
        picture: Picture = load(path, admit=admit)
        pixels = _at_depth(_plain_pixels(picture, gray=like.ndim == 2), like.dtype)
    else:  # signed values and floats have no common scale, so only the same type will do
        stack = load_stack(path, admit=admit_frames)
        if stack.pixels.dtype != images.stored_type:
            raise Error(f"{path}: its samples are {stack.pixels.dtype}, but those of the set are {images.stored_type}")
        pixels = np.atleast_3d(_stack_pixels(stack, gray=like.ndim == 2)[0])
        picture = Picture(pixels, frames=len(stack.pixels), notices=stack.notices)
    alike = np.broadcast_to(pixels, np.atleast_3d(like).shape).reshape(like.shape)
    return alike, [f"{remark}: {path}" for remark in _remarks(picture)]


def _admit(count: int, width: int, height: int, channels: int = 1) -> None:
    if count * width * height * channels > MAX_VALUES:
        way_out = "reduce them, or add --gray" if channels > 1 else "reduce them"
        limit = f"{MAX_VALUES // 10**6} million values"
        raise Error(f"{count:,} images of {width}×{height} are over the limit of {limit}; {way_out}")


def _stack_pixels(stack: Stack, gray: bool) -> np.ndarray:
    """N×H×W or N×H×W×3. They become floats if there are holes, which are then NaN, or if their type is a rare one."""
    pixels = _squeezed(np.stack([_plain_pixels(Picture(frame, stack.metadata), gray) for frame in stack.pixels]))
    if stack.holes is None and pixels.dtype in (np.uint8, np.uint16, np.int16):
        return pixels
    pixels = pixels.astype(np.result_type(pixels, np.float32), copy=False)
    if stack.holes is not None:
        pixels[stack.holes if stack.holes.ndim == pixels.ndim else stack.holes.any(axis=3)] = np.nan
    return pixels


def _plain_pixels(picture: Picture, gray: bool) -> np.ndarray:
    """H×W×(1|3), over white. Pictures of 8 bits are put in sRGB, and measurements keep their values."""
    if picture.pixels.dtype not in (np.uint8, np.uint16):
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
    match stack.origin.resolution:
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
