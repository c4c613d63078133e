"""The images that a PCA compares, as one array: those under a folder, or the frames of a stack."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from pathlib import Path
from typing import NoReturn

import numpy as np

from imgsvd.api.open import AdmitImage, open_image, open_picture
from imgsvd.api.prepare import Image, for_rank, to_stack
from imgsvd.errors import Error, UsageError
from imgsvd.figures.components import component_pixels
from imgsvd.files.images.colour import luma_of, over_white, to_8_bits, to_gray, to_srgb8
from imgsvd.files.images.export import image_bytes
from imgsvd.files.metadata.exif import Exif, Resolution
from imgsvd.files.metadata.policy import pixel_aspect, stripped
from imgsvd.files.source import about
from imgsvd.files.stacks.folder import is_image
from imgsvd.files.tree import files_under, is_folder
from imgsvd.model.holes import find_holes
from imgsvd.model.origin import Origin
from imgsvd.model.picture import Metadata, Picture, peak, split_alpha
from imgsvd.model.stack import Stack
from imgsvd.tables.columns import listed

MAX_VALUES = 100_000_000  # images × pixels × channels; the SVD holds about five float64 copies of them
_PICTURE_TYPES = {np.dtype(np.uint8), np.dtype(np.uint16)}


@dataclass(frozen=True, eq=False)
class ImageSet:
    name: str
    names: list[str]  # each image's path within the folder, or each frame's name
    numbers: Sequence[int]  # each one's place in its folder or its file, from 1
    pixels: np.ndarray  # n×H×W or n×H×W×3, with NaN for a hole
    stored_type: np.dtype  # of the samples in the files
    paths: Sequence[Path]  # each image's file, or the one stack file
    metadata: Metadata  # only the resolution, for the images that are made from these
    origin: Origin  # of the stack, or of the folder's first image
    notices: list[str]

    @property
    def is_stack(self) -> bool:
        return len(self.paths) == 1

    @cached_property
    def complete(self) -> np.ndarray:
        """In the shape of one image: true for the values that are a hole in none of them."""
        return ~np.isnan(self.pixels).any(axis=0)

    @property
    def pixel_aspect(self) -> float:
        return pixel_aspect(self.metadata)

    def component_file(self, values: np.ndarray, where: np.ndarray) -> bytes:
        """A PNG file of signed values, one for each true entry of `where`, with 0 as mid-gray."""
        return image_bytes(Picture(component_pixels(unfolded(values, where)), self.metadata), "png")


def unfolded(values: np.ndarray, where: np.ndarray, in_holes: float = 0) -> np.ndarray:
    """One number for each true entry of `where`, as an image."""
    if where.all():
        return values.reshape(where.shape)
    image = np.full(where.shape, in_holes, values.dtype)
    image[where] = values
    return image


def find_images(folder: Path, outside: Path | None = None) -> list[Path]:
    """The images in a folder and its subfolders, but none under `outside`, where an earlier run's figures may be."""

    def refuse(error: OSError) -> NoReturn:
        raise Error(f"{error.filename}: cannot be read ({error.strerror})")

    paths = [path for path in files_under(folder, refuse) if is_image(path)]
    if outside and outside.resolve() == folder.resolve():
        raise UsageError(f"{outside}: the figures would be taken for images of the set; choose another folder with -o")
    if outside and outside.resolve().is_relative_to(folder.resolve()):
        paths = [path for path in paths if not path.parent.resolve().is_relative_to(outside.resolve())]
    if not paths:
        raise Error(f"{folder}: holds no images; for a table or a stack, name the file itself")
    return paths


def read_images(
    source: Path,
    gray: bool = False,
    *,
    as_bands: bool = False,
    axes: str | None = None,
    outside: Path | None = None,
    on_read: Callable[[int, int], object] = lambda done, total: None,
) -> ImageSet:
    """The images under a folder, or a stack's frames. A single image needs colours, to be taken `as_bands`."""
    if is_folder(source):
        paths = find_images(source, outside)
        stack, holes = _read_folder(paths, gray, as_bands, on_read)
        names = [path.relative_to(source).as_posix() for path in paths]
    else:
        with about(source):
            image = open_image(source, axes=axes, with_shell=as_bands, admit=partial(_admit, gray=gray))
            whole = to_stack(for_rank(image) if isinstance(image, Picture) else image)
            pixels, notices = _joined([Picture(frame, whole.metadata) for frame in whole.pixels], gray)
        stack = replace(whole, pixels=pixels, notices=(*whole.notices, *notices))
        paths, names, holes = [source], whole.names, whole.holes
    if len(names) < 2 and not (as_bands and stack.pixels.ndim == 4):
        way_out = "give a folder of images of one size, or a stack, or --transpose for its colours"
        raise Error(f"{source}: this is a single image, and PCA compares several; {way_out}")

    pixels, notices = _with_nan(stack.pixels, holes), list(stack.notices)
    is_empty = np.isnan(pixels).reshape(len(pixels), -1).all(axis=1)
    if is_empty.all():
        raise Error(f"{source}: it holds nothing but holes")
    if is_empty.any():
        notices.append(f"left out the frames that are all holes: {listed(list(compress(names, is_empty)))}")
        pixels, names = pixels[~is_empty], list(compress(names, ~is_empty))
    name = source.resolve().name if is_folder(source) else source.name
    numbers = (np.flatnonzero(~is_empty) + 1).tolist()
    return ImageSet(name, names, numbers, pixels, stack.pixels.dtype, paths, _resolution(stack), stack.origin, notices)


def read_held_out(paths: Sequence[Path], images: ImageSet) -> tuple[dict[Path, np.ndarray], list[str]]:
    """Images that are not in the set, with the set's channels and depth; and notices about them."""
    like, stored_type = images.pixels[0], images.stored_type
    _admit(len(paths), *like.shape[1::-1], *like.shape[2:])
    found, notices = {}, {}
    for path in paths:
        with about(path):
            image = _open_one(path, _admit, as_picture=stored_type in _PICTURE_TYPES)
            if image.size != like.shape[1::-1]:
                sizes = f"it is {_size(image.size)}, but the images of the set are {_size(like.shape[1::-1])}"
                raise Error(f"{sizes}; crop or resize it")
            if (own_type := image.pixels.dtype) != stored_type and not {own_type, stored_type} <= _PICTURE_TYPES:
                raise Error(f"its samples are {own_type}, but those of the set are {stored_type}")
            pixels = _at_depth(_plain_pixels(_picture(image), gray=like.ndim == 2), stored_type)
        pixels = np.broadcast_to(pixels, np.atleast_3d(like).shape).reshape(1, *like.shape)
        found[path] = _with_nan(pixels, image.holes if isinstance(image, Stack) else None)[0]
        notices[path] = _notices(image)
    return found, _gathered(notices)


def _read_folder(
    paths: list[Path], gray: bool, as_bands: bool, on_read: Callable[[int, int], object]
) -> tuple[Stack, np.ndarray | None]:
    """The images as one stack, and its holes. Unlike the frames of a stack file, they may differ in all but size."""

    def admit(frames: int, width: int, height: int, channels: int) -> None:
        _admit(len(paths), width, height, channels, gray)

    images: list[Image] = []
    for path in paths:
        images.append(image := _open_one(path, admit))
        admit(1, *image.size, split_alpha(_picture(image).pixels)[0].shape[2])
        if image.size != images[0].size:
            first = f"{paths[0]} is {_size(images[0].size)}"
            raise Error(f"{path} is {_size(image.size)}, but {first}; all the images must have one size")
        on_read(len(images), len(paths))
    if len({image.pixels.dtype for image in images}) > 1:  # only as pictures do they have a common scale
        for index, path in enumerate(paths):
            if images[index].pixels.dtype not in _PICTURE_TYPES:
                images[index] = _open_one(path, admit, as_picture=True)
            if (odd := images[index].pixels.dtype) not in _PICTURE_TYPES:
                raise Error(f"{path}: its samples are {odd}, unlike those of other images; give them all one type")

    pixels, notices = _joined(list(map(_picture, images)), gray)
    notices += _gathered(dict(zip(paths, map(_notices, images), strict=True)))
    declared = np.zeros(pixels.shape[:3], bool)
    for into, image in zip(declared, images, strict=True):
        if isinstance(image, Stack):
            into[:] = np.atleast_3d(find_holes(image.pixels, image.origin.no_data, image.mask)[0]).any(axis=2)
    first_image, mask = to_stack(images[0]), declared if pixels.ndim == 3 else declared[..., None]
    stack = Stack(pixels, first_image.metadata, replace(first_image.origin, no_data=[]), mask=mask, notices=(*notices,))
    # In 8-bit pictures, a value that stands far from the rest is a background, and not a mark for missing data.
    are_photos = pixels.dtype == np.uint8 and not as_bands and all(isinstance(image, Picture) for image in images)
    return stack, None if are_photos else stack.holes


def _open_one(path: Path, admit: AdmitImage, as_picture: bool = False) -> Image:
    """One picture of a file. A measurement keeps its own values, and is then a stack of one frame."""
    image = open_image(path, admit=admit)
    if isinstance(image, Picture) or (len(image.pixels) == 1 and not image.origin.colormap and not as_picture):
        return image
    return open_picture(path, admit=admit)


def _picture(image: Image) -> Picture:
    return image if isinstance(image, Picture) else Picture(image.pixels[0], image.metadata)


def _admit(count: int, width: int, height: int, channels: int = 1, gray: bool = False) -> None:
    if count * width * height * (1 if gray else channels) > MAX_VALUES:
        way_out = "reduce them, or add --gray" if channels > 1 and not gray else "reduce them"
        limit = f"{MAX_VALUES // 10**6} million values"
        raise Error(f"{count:,} images of {width}×{height} are over the limit of {limit}; {way_out}")


def _joined(pictures: list[Picture], gray: bool) -> tuple[np.ndarray, list[str]]:
    """N×H×W or N×H×W×3 samples: in colour if any picture shows colour, and in 16 bits if any has them."""
    coloured = [picture for picture in pictures if picture.pixels.shape[2:] in ((3,), (4,))]
    is_colourless = bool(coloured) and not gray and all(map(_is_colourless, coloured))
    planes = [_plain_pixels(picture, gray or is_colourless) for picture in pictures]
    deepest = np.result_type(*{plane.dtype for plane in planes})
    pixels = np.empty((len(planes), *max(plane.shape for plane in planes)), deepest)
    for into, plane in zip(pixels, planes, strict=True):
        into[:] = _at_depth(plane, deepest)
    notices = ["the images are stored in colour but are all gray, so they count as gray"] if is_colourless else []
    return pixels[..., 0] if pixels.shape[3] == 1 else pixels, notices


def _is_colourless(picture: Picture) -> bool:
    return picture.pixels.dtype in _PICTURE_TYPES and for_rank(picture) is not picture


def _with_nan(pixels: np.ndarray, holes: np.ndarray | None) -> np.ndarray:
    """The samples become floats if there are holes, which are then NaN, or if their type is a rare one."""
    if holes is None and pixels.dtype in (np.uint8, np.uint16, np.int16):
        return pixels
    pixels = pixels.astype(np.result_type(pixels, np.float32))
    if holes is not None:
        pixels[holes.any(axis=3) if holes.ndim > pixels.ndim else holes] = np.nan
    return pixels


def _plain_pixels(picture: Picture, gray: bool) -> np.ndarray:
    """H×W×(1|3), over white. Pictures of 8 bits are put in sRGB, and measurements keep their values."""
    if picture.pixels.dtype not in _PICTURE_TYPES:
        return np.atleast_3d(luma_of(picture.pixels) if gray and picture.pixels.ndim == 3 else picture.pixels)
    picture = to_gray(picture) if gray else picture
    return np.atleast_3d(over_white(to_srgb8(picture) if picture.pixels.itemsize == 1 else picture.pixels))


def _at_depth(pixels: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if pixels.dtype == dtype:
        return pixels
    return to_8_bits(pixels) if dtype == np.uint8 else pixels.astype(np.uint16) * 257


def _notices(image: Image) -> list[str]:
    picture, notices = _picture(image), list(image.notices)
    alpha = split_alpha(picture.pixels)[1]
    if alpha is not None and alpha.min() < peak(alpha):
        notices.append("transparency is laid over white")
    return [*notices, "only the first of several frames is used"] if picture.frames > 1 else notices


def _gathered(notices: dict[Path, list[str]]) -> list[str]:
    """Each notice once, with the files that it is about."""
    files: dict[str, list[str]] = {}
    for path, own in notices.items():
        for notice in own:
            files.setdefault(notice, []).append(str(path))
    return [f"{notice}: {listed(names, 1)}" for notice, names in files.items()]


def _resolution(stack: Stack) -> Metadata:
    """A TIFF's resolution is in the stack's origin, as two fractions and a unit. Only their ratio is kept."""
    match stack.origin.resolution:
        case [[int(across), int(per_across)], [int(down), int(per_down)], _] if per_across and per_down:
            if (stated := Resolution(across / per_across, down / per_down, per_inch=False)).is_known:
                exif = Exif()
                exif.set_resolution(stated)
                return Metadata(exif=exif.to_bytes())
    return Metadata(exif=stripped(stack.metadata).exif)


def _size(size: Sequence[int]) -> str:
    return f"{size[0]}×{size[1]}"
