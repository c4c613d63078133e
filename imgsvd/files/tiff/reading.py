"""Reading a TIFF: as a stack, whose frames are its main pages and their bands, or one picture of it."""

from dataclasses import replace
from itertools import islice
from typing import BinaryIO

import numpy as np
from tifffile import TiffPage

from imgsvd.errors import Error
from imgsvd.files.metadata.notes import with_notes
from imgsvd.files.metadata.policy import for_upright
from imgsvd.files.metadata.profiles import fitted_profile
from imgsvd.files.raster import UNKNOWN_DATA_DROPPED, Admit, Raster, frame_index, upright_picture
from imgsvd.files.source import length
from imgsvd.files.tiff import description
from imgsvd.files.tiff.bands import PALETTE, RGB, WHITE_IS_ZERO, YCBCR
from imgsvd.files.tiff.index import LOSSLESS, Index, Page, indexed, needs_libtiff
from imgsvd.files.tiff.rebuilding import check_layout
from imgsvd.files.tiff.shell import ShellMaker
from imgsvd.model.holes import parse_no_data
from imgsvd.model.mapped import can_map, mapped_frames
from imgsvd.model.origin import Origin
from imgsvd.model.shell import FileShell, Shell
from imgsvd.model.stack import AdmitStack, Stack, check_sample_type, check_stack_size
from imgsvd.parallel import usable_cores

# libtiff mirrors a picture as its orientation says, but never transposes it. This is the turn that is then left.
_TURN_AFTER_LIBTIFF = {5: 5, 6: 7, 7: 5, 8: 7}


def is_plain_picture(file: BinaryIO) -> bool:
    """Whether it is one page of 8- or 16-bit colour, or of gray up to 8 bits, that no measuring program has marked."""
    with indexed(file) as index:
        return _is_plain(index)


def is_beyond_pictures(file: BinaryIO) -> bool:
    """Whether it has a no-data value or a mask, which a picture lacks, or samples that a picture would scale."""
    with indexed(file) as index:
        return _is_beyond_pictures(index)


def needs_shell(file: BinaryIO) -> bool:
    """Whether it is a measurement that would lose its values, its holes or its place on Earth as a picture."""
    with indexed(file) as index:
        first = index.main_pages[0]
        is_inverted = first.kind.bands.photometric == WHITE_IS_ZERO and first.kind.bands.bits != 1
        is_map = bool(description.lasting_origin(index.tags_of(first)).georeference)
        return not _is_plain(index) and (is_inverted or is_map or _is_beyond_pictures(index))


def _is_plain(index: Index) -> bool:
    if len(list(islice((page for page in index.each_page() if page.role != "reduced"), 2))) > 1:
        return False
    (page,) = index.full_pages
    if _needs_whole_file(index):
        return True
    bands, is_unsigned = page.kind.bands, page.kind.dtype is not None and page.kind.dtype.kind in "bu"
    is_plain = bands.bits in (8, 16) if bands.colours > 1 else bands.bits <= 8 and bands.photometric != PALETTE
    return page.pictures == 1 and is_plain and is_unsigned and not description.is_marked(index.tags_of(page))


def _is_beyond_pictures(index: Index) -> bool:
    has_mask, first = any(page.role == "mask" for page in index.pages), index.main_pages[0]
    return has_mask or first.kind.bands.is_scaled or bool(description.declared_no_data(index.tags_of(first)))


def read(file: BinaryIO, admit: AdmitStack, mapped: bool = False) -> Stack:
    """The samples as they are stored. All else in the file is the stack's shell."""
    with indexed(file) as index:
        if _needs_whole_file(index):
            return _with_whole_file(index, admit)
        first = index.main_pages[0]
        (_, height, width), bands = first.kind.shape, first.kind.bands
        if first.kind.dtype is None:
            raise Error(f"its samples of {bands.bits} bits are of a type that cannot be read; convert them first")
        check_sample_type(first.kind.dtype)
        channels = 3 if (bands.photometric, bands.samples) == (RGB, 3) else 1
        count = sum(page.planes for page in index.main_pages)
        admit(count * bands.samples // channels, width, height, channels)

        shape = (count, height, width, 3) if channels == 3 else (count * bands.samples, height, width)
        pixels, file_shell = _read_frames(index, shape, np.dtype(first.kind.dtype.name), mapped)
        origin = _origin(index, len(pixels))
        if pixels.dtype == bool:
            pixels = np.uint8(255) * (pixels != (bands.photometric == WHITE_IS_ZERO))
        metadata = with_notes(*description.described(file, index.tags_of(first)))[0]
        is_turned = first.kind.orientation >= 5
        size = (height, width) if is_turned else (width, height)
        metadata = metadata if bands.colours > 3 else fitted_profile(metadata, bands.colours)  # CMYK needs its own
        metadata = for_upright(metadata, *size, transposed=is_turned)
        notices = []
        if others := origin.other_pages:
            notices.append(f"{others} of its pages are unlike the rest, so they are not among the frames")
        shell = Shell([file_shell]).of(pixels)
        stack = Stack(pixels, metadata, origin, notices=tuple(notices), mask=_mask(index, pixels.shape), shell=shell)
        if isinstance(pixels, np.ndarray):  # mapped pages have no padding to check
            check_layout(shell.files[0].layout, stack)  # refuse now what could not be written back later
        return stack


def _needs_whole_file(index: Index) -> bool:
    """Whether its main pages are of a rare kind, which can be read only as pictures and cannot be packed again."""
    page = index.main_pages[0]
    tags = index.tags_of(page)
    is_plain_ycbcr = tags.photometric == YCBCR and not tags.is_subsampled and tags.compression in LOSSLESS
    is_plain_ycbcr &= description.has_usual_ycbcr(tags)
    if is_plain_ycbcr and len(index.full_pages) + page.pictures > 2:
        return False  # several such pages are frames, with their samples as they are stored
    return needs_libtiff(tags) or not isinstance(page.kind.bands.bits, int)


def _with_whole_file(index: Index, admit: AdmitStack) -> Stack:
    """Its first picture as one frame, with the whole file as its shell."""
    file, others = index.file, len(index.full_pages) - 1
    picture = upright_picture(read_tiff(file, 1, lambda width, height: admit(1, width, height, 3)), "TIFF")
    shell = FileShell.read(file, length(file), [], {"format": "array"}).with_hash_of(file)
    pixels, origin = picture.pixels[None], Origin(exact_only=True, other_pages=others)
    notices = (f"its pages are of a rare kind, so only the first of the {others + 1} is a frame",) if others else ()
    return Stack(pixels, picture.metadata, origin, notices=notices, shell=Shell([shell]).of(pixels))


def _read_frames(index: Index, shape: tuple[int, ...], dtype: np.dtype, mapped: bool) -> tuple[np.ndarray, FileShell]:
    starts = [{} if page.start is None else {"start": page.start} for page in index.main_pages]
    mapped = mapped and can_map({"pages": starts}, shape, dtype)
    # The shell of mapped pages needs only their sizes, which an array that takes no memory can give.
    pixels = np.broadcast_to(dtype.type(), shape) if mapped else np.empty(shape, dtype)
    bands = index.main_pages[0].kind.bands.samples
    planes = np.moveaxis(pixels, 3, 1) if len(shape) == 4 else pixels.reshape(-1, bands, *shape[1:])
    maker, first = ShellMaker(index), 0
    for page in index.main_pages:
        own = planes[first : (first := first + page.planes)]
        for number, part in enumerate([] if mapped else np.split(own, page.slices)):
            part[:] = index.samples(page, number, usable_cores()).transpose(1, 0, 4, 2, 3).reshape(part.shape)
        maker.add(page, own)
    shell = maker.shell()
    return mapped_frames(index.file.name, shell.layout, shape, dtype) if mapped else pixels, shell


def _mask(index: Index, shape: tuple[int, ...]) -> np.ndarray | None:
    """True where a mask's page hides the page before it."""
    main = {page.offset: number for number, page in enumerate(index.main_pages)}
    masks, number = {}, None
    for page in index.pages:
        number = main.get(page.offset) if page.role == "picture" else number
        if page.role == "mask" and number is not None and page.kind.shape == (1, *shape[1:3]):
            masks[number] = index.samples(page)[0, 0, :, :, 0] == 0
    if not any(mask.any() for mask in masks.values()):
        return None
    by_page = np.stack([masks.get(number, np.zeros(shape[1:3], bool)) for number in range(len(main))])
    mask = by_page if len(main) == 1 else by_page.repeat(shape[0] // len(main), axis=0)
    return mask[..., None] if len(shape) == 4 else mask


def _origin(index: Index, frames: int) -> Origin:
    pages, first = index.main_pages, index.main_pages[0]
    bands, tags = first.kind.bands, index.tags_of(first)
    axes = description.axes_of_pages(tags, sum(page.slices for page in pages))
    names = (index.tiff.imagej_metadata or {}).get("Labels") if "IJMetadata" in tags.tags else None
    names = names or [page.name for page in pages if page.name]
    has_classes = bands.photometric == PALETTE and not (tags.is_imagej or tags.is_lsm)  # their palettes only tint
    return replace(
        description.lasting_origin(tags),
        shape=[*axes.values(), *tags.shape],
        axes="".join(axes) + tags.axes,
        page={
            "photometric": bands.photometric,
            "samples": bands.samples,
            "separate": first.is_separate,
            "extra": list(bands.extra),
            "bilevel": bool(first.kind.dtype == bool),
            "bits": bands.bits,
        },
        colormap=np.frombuffer(bands.colormap, np.uint16).reshape(3, -1).tolist() if bands.colormap else [],
        # ImageJ follows a slice's name with further lines, which may hold a whole EXIF block.
        names=[name.partition("\n")[0] for name in names] if isinstance(names, list) and len(names) == frames else [],
        no_data=parse_no_data(description.declared_no_data(tags)),
        exact_frames=[start + band for start in range(0, frames, bands.samples) for band in bands.alpha],
        exact_only=has_classes or bands.bits == 1 or not all(page.can_pack for page in pages),
        other_pages=len(index.full_pages) - len(pages),
    )


def read_tiff(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    """One of its pictures. tifffile decodes it, or libtiff if it is of a kind that tifffile lacks."""
    with indexed(file) as index:
        counts = [page.pictures for page in index.full_pages]
        wanted = frame_index(frame, sum(counts))
        number = int(np.searchsorted(np.cumsum(counts), wanted, "right"))
        page = index.full_pages[number]
        (depth, height, width), bands, tags = page.kind.shape, page.kind.bands, index.tags_of(page)
        plane, picture = divmod(wanted - sum(counts[:number]), len(bands.pictures))

        admit(width, height)
        check_stack_size(depth, width, height, bands.samples)
        metadata, notes = description.described(file, tags)
        if needs_libtiff(tags):
            turn = _TURN_AFTER_LIBTIFF.get(page.kind.orientation, 1)
            raster = Raster(_with_libtiff(index, page, tags), metadata, notes, orientation=turn)
        else:
            stored = index.samples(page, plane // depth)[:, plane % depth]
            samples = np.moveaxis(stored[..., 0], 0, -1) if page.is_separate else stored[0]
            chosen = samples if len(bands.pictures) == 1 else samples[..., bands.pictures[picture]]
            raster = Raster(chosen, metadata, notes)
            bands.interpret(raster, picture)
        if len(counts) == page.slices == 1:
            raster.other_bytes = max(index.tiff.filehandle.size - index.known_bytes(), 0)
    if 2 * raster.other_bytes > length(file):  # less than that is often just what an editor left behind
        raster.notices.append(UNKNOWN_DATA_DROPPED)
    raster.frames = sum(counts)
    if frame is None and len(bands.pictures) > 1 and bands.colours > 1:
        raster.notices.append("the bands that are neither colour nor alpha are dropped; a stack keeps them all")
    return raster


def _with_libtiff(index: Index, page: Page, tags: TiffPage) -> np.ndarray:
    from imagecodecs import tiff_decode

    bands = page.kind.bands
    index.check_whole(tags)
    if bands.bits > 8 or bands.samples > bands.colours:
        raise ValueError(f"compression {tags.compression} with photometric interpretation {tags.photometric}")
    index.file.seek(0)
    shown = tiff_decode(index.file.read(), page.number, asrgb=True)
    return shown[..., 0] if bands.colours == 1 and bands.photometric != PALETTE else shown[..., :3]
