"""The pages of a TIFF, in the file's order. Pictures and stacks are both read through this index.

tifffile decodes them. Where it differs from libtiff, which GDAL and most other programs use, we follow libtiff.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from math import prod
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import tifffile
from imagecodecs import bitorder_decode, lerc_decode
from tifffile import COMPRESSION, TiffPage

from imgsvd.errors import Error
from imgsvd.files.metadata.tiff_tags import Directory, TagError, TagReader
from imgsvd.files.raster import decoding
from imgsvd.files.signatures import RAW
from imgsvd.files.source import peek
from imgsvd.files.tiff.bands import BLACK_IS_ZERO, PALETTE, RGB, UNSPECIFIED, YCBCR, Bands
from imgsvd.files.tiff.description import claimed_slices, declared_no_data
from imgsvd.model.holes import as_samples, parse_no_data
from imgsvd.model.stack import MAX_SAMPLES

# Otherwise tifffile goes by what a description says, and may skip pages, invent them, or open other files.
_PAGES_ALONE: dict[str, Any] = dict.fromkeys(("is_ome", "is_scanimage", "is_mmstack"), False)
_WIDTH, _PHOTOMETRIC, _SUB_DIRECTORIES, _ZEISS, _DNG_VERSION = 256, 262, 330, 34412, 50706
_SENSOR_DATA = {32803, 34892}  # photometric interpretations
_DIRECTORY_BYTES = 4096  # ample for one picture's directories, with its EXIF
_CANON_RAW = b"II*\0\x10\0\0\0CR\2\0"

# Compressions, by their numbers. libtiff applies a predictor only under LZW, Deflate, LZMA and Zstandard.
_WITH_PREDICTOR = {5, 8, 32946, 34925, 34926, 50000}
LOSSLESS = _WITH_PREDICTOR | {1, 2, 3, 4, 32773, 34887, 34933}  # with none, CCITT's three, PackBits, LERC and PNG
_JPEG = {7, 33007, 34892}
# With JPEG 2000, JPEG XR, WebP, JPEG XL and PixTIFF. Others may give samples that are not what the tags say.
_UNDERSTOOD = LOSSLESS | _JPEG | {33004, 33005, 34712, 34934, 34927, 50001, 50002, 50013}


class Kind(NamedTuple):
    """Pages of one kind can be the frames of one stack, however each is compressed."""

    shape: tuple[int, int, int]  # depth, height and width
    dtype: np.dtype | None
    bands: Bands
    orientation: int


class Page(NamedTuple):
    """What is kept of a page's tags. In a long series, all of them would take more memory than the samples."""

    offset: int  # of its directory
    number: int  # among the pages; a page in a sub-directory has its parent's
    role: str  # "picture", "reduced", "mask" or "other"
    kind: Kind
    is_separate: bool  # whether each band is stored as a plane of its own
    start: int | None  # where its samples lie, if they are uncompressed and in one run
    slices: int  # how many such runs follow each other
    name: str
    can_pack: bool  # whether its samples can be written again, as 24-bit floats, for example, cannot

    @property
    def planes(self) -> int:
        return self.slices * self.kind.shape[0]

    @property
    def pictures(self) -> int:
        return self.planes * len(self.kind.bands.pictures)

    @property
    def stored_shape(self) -> tuple[int, ...]:
        """Separate bands, depth, height, width, and interleaved bands."""
        samples = self.kind.bands.samples
        return (samples, *self.kind.shape, 1) if self.is_separate else (1, *self.kind.shape, samples)


class Index:
    def __init__(self, file: BinaryIO, tiff: tifffile.TiffFile) -> None:
        self.file, self.tiff = file, tiff

    @cached_property
    def pages(self) -> list[Page]:
        pages = list(self.each_page())
        if all(page.role != "picture" for page in pages):
            pages[0] = pages[0]._replace(role="picture")
        if sum(page.role == "picture" for page in pages) == 1 and pages[0].start is not None:
            pages[0] = pages[0]._replace(slices=self._slices_behind(self.tags_of(pages[0])))
        return pages

    @cached_property
    def full_pages(self) -> list[Page]:
        """Those that are pictures of their own, and not thumbnails or masks."""
        return [page for page in self.pages if page.role == "picture"]

    @cached_property
    def main_pages(self) -> list[Page]:
        """Those of the kind that holds the most samples."""
        samples: Counter[Kind] = Counter()
        for page in self.full_pages:
            samples[page.kind] += prod(page.stored_shape)
        ((kind, _),) = samples.most_common(1)
        return [page for page in self.full_pages if page.kind == kind]

    def each_page(self) -> Iterator[Page]:
        kinds: dict[Kind, Kind] = {}
        offsets = set()
        for number in range(len(self.tiff.pages)):
            tags = self._corrected(self.tiff.pages[number].aspage())
            offsets.add(tags.offset)
            yield _page(tags, number, kinds, "picture")
            yield from (_page(self._corrected(below.aspage()), number, kinds, "other") for below in tags.pages or ())
        # Where the chain of pages is cut, tifffile stops without an error.
        reader = TagReader(self.file)
        if not offsets or reader.directory(tags.offset)[1] not in {0, *offsets}:
            raise TagError
        end = tags.offset + reader.directory_bytes(tags.offset) + self.tiff.tiff.offsetsize
        if len(offsets) > 1 and end > self.tiff.filehandle.size:
            raise TagError

    def tags_of(self, page: Page) -> TiffPage:
        self.tiff.filehandle.seek(page.offset)
        return self._corrected(TiffPage(self.tiff, page.number))

    def _corrected(self, tags: TiffPage) -> TiffPage:
        """The tags as the file's own tools read them."""
        if tags.compression not in _WITH_PREDICTOR:
            tags.predictor = 1
        if self.tiff.is_lsm:  # Zeiss states wrong lengths for compressed strips, and tifffile has found usable ones
            repaired = self.tiff.pages[tags.index]
            tags.dataoffsets, tags.databytecounts = repaired.dataoffsets, repaired.databytecounts
        return tags

    def samples(self, page: Page, slice: int = 0, threads: int = 1) -> np.ndarray:
        """A page's samples as they are stored, in its `stored_shape`."""
        if page.start is not None and (dtype := page.kind.dtype):
            count = prod(page.stored_shape)
            self.tiff.filehandle.seek(page.start + slice * count * dtype.itemsize)
            return self.tiff.filehandle.read_array(self.tiff.byteorder + dtype.char, count).reshape(page.stored_shape)
        tags = self.tags_of(page)
        if tags.compression not in _UNDERSTOOD:
            name = getattr(tags.compression, "name", tags.compression)
            raise Error(f"the colours or values under its compression, {name}, are uncertain; export it with LZW first")
        self.check_whole(tags)
        # This fills the tiles that a sparse file leaves out. tifffile takes 0 in place of values such as −3.4e38.
        for value in as_samples(parse_no_data(declared_no_data(tags)), np.dtype(page.kind.dtype)):
            tags.nodata = value
        if tags.compression == COMPRESSION.LERC:
            return _lerc_samples(tags)
        if tags.compression in _JPEG and tags.photometric != YCBCR and page.stored_shape[-1] in (1, 3):
            # Under another label than these, tifffile would convert the bands as if they were YCbCr.
            tags.photometric, tags.extrasamples = RGB if page.stored_shape[-1] == 3 else BLACK_IS_ZERO, ()
        return tags.asarray(maxworkers=threads).reshape(page.stored_shape)

    def known_bytes(self) -> int:
        """What its pages' strips or tiles take, with the values of their tags. A raw file has far more than that."""
        pages = map(self.tags_of, self.pages)
        values = (sum(page.databytecounts) + sum(tag.valuebytecount for tag in page.tags) for page in pages)
        return _DIRECTORY_BYTES + sum(values)

    def check_whole(self, tags: TiffPage) -> None:
        """tifffile would give zeros for a missing strip, and gray for the end of a cut one in JPEG."""
        ends = np.add(tags.dataoffsets, tags.databytecounts)
        is_cut = tags.compression != COMPRESSION.NONE and ends.max() > self.tiff.filehandle.size
        if is_cut or len(ends) < prod(tags.chunked):
            raise ValueError("some of its strips or tiles are missing")
        if prod(tags.chunks) > MAX_SAMPLES:
            raise ValueError("its tiles are far larger than its picture")

    def _slices_behind(self, tags: TiffPage) -> int:
        """ImageJ, MetaMorph and tifffile write large stacks as one directory, with the slices in a row behind it."""
        claimed, held = claimed_slices(tags), (self.tiff.filehandle.size - tags.dataoffsets[0]) // tags.nbytes
        if claimed > held and (held > 1 or tags.is_stk):
            raise ValueError(f"only {held} of its {claimed} slices can be read")
        return claimed if 1 <= claimed <= held else 1  # an editor that saves one slice may keep the old description


@contextmanager
def indexed(file: BinaryIO) -> Iterator[Index]:
    """Open a TIFF. Any failure in reading it becomes an `Error`, and the file is left at its start."""
    reader = TagReader(file)
    first, second = reader.directory(reader.first)
    if _is_raw(reader, first) or peek(file, len(_CANON_RAW)) == _CANON_RAW:
        raise Error(RAW)
    is_lsm = _ZEISS in first and second > 0  # an editor that saves one page may keep the tag
    try:
        with decoding("TIFF"), tifffile.TiffFile(file, name="image", is_lsm=is_lsm, **_PAGES_ALONE) as tiff:
            yield Index(file, tiff)
    finally:
        file.seek(0)


def needs_libtiff(tags: TiffPage) -> bool:
    """The few kinds that tifffile does not decode, or not to RGB. All have 8 bits or fewer."""
    if tags.photometric == YCBCR:
        return tags.compression != COMPRESSION.JPEG or tags.samplesperpixel != 3 or tags.planarconfig != 1
    return tags.compression == COMPRESSION.OJPEG or tags.compression not in tifffile.TIFF.DECOMPRESSORS


def _bands(tags: TiffPage) -> Bands:
    photometric = int(tags.photometric) if _PHOTOMETRIC in tags.tags else BLACK_IS_ZERO
    samples, extra, bits = tags.samplesperpixel, tuple(map(int, tags.extrasamples)), tags.bitspersample
    colormap = b"" if tags.colormap is None else np.asarray(tags.colormap, np.uint16).tobytes()
    if photometric == YCBCR and not needs_libtiff(tags):
        photometric = RGB  # JPEG's decoder converts it
    if photometric == PALETTE and len(colormap) // 6 < 2**bits:  # too short for the samples, so only for display
        photometric, colormap = BLACK_IS_ZERO, b""
    if tags.parent.is_lsm and samples not in (1, 3):  # Zeiss calls any number of channels RGB
        photometric, extra = BLACK_IS_ZERO, (UNSPECIFIED,) * (samples - 1)
    return Bands(photometric, samples, extra, bits, colormap or None)


def _page(tags: TiffPage, number: int, kinds: dict[Kind, Kind], full_role: str) -> Page:
    shape, orientation = (tags.imagedepth, tags.imagelength, tags.imagewidth), tags.tags.valueof("Orientation", 1)
    kind = Kind(shape, tags.dtype, _bands(tags), orientation if orientation in range(1, 9) else 1)
    role = "mask" if tags.is_mask else "reduced" if tags.is_reduced else full_role
    start = tags.dataoffsets[0] if tags.is_final and tags.dataoffsets[0] else None
    name = str(tags.tags.valueof("PageName", ""))
    dtype, bits = tags.dtype, tags.bitspersample
    can_pack = dtype is not None and isinstance(bits, int) and (dtype.kind in "bu" or bits == 8 * dtype.itemsize)
    # Zeiss does not say where a compressed strip ends, so its bytes cannot be cut out.
    can_pack &= tags.compression == COMPRESSION.NONE or not tags.parent.is_lsm
    return Page(tags.offset, number, role, kinds.setdefault(kind, kind), tags.shaped[0] > 1, start, 1, name, can_pack)


def _is_raw(reader: TagReader, first: Directory) -> bool:
    """Raw files show a thumbnail first, and keep the sensor's data in a directory below it."""
    below = [reader.directory(offset)[0] for offset in reader.numbers(first, _SUB_DIRECTORIES)[:16]]
    thumbnail_first = any(reader.number(tags, _WIDTH) > reader.number(first, _WIDTH) for tags in below)
    kinds = {reader.number(tags, _PHOTOMETRIC) for tags in (first, *below)}
    return _DNG_VERSION in first or thumbnail_first or bool(kinds & _SENSOR_DATA)


def _lerc_samples(tags: TiffPage) -> np.ndarray:
    """A page as libtiff reads it. LERC keeps NaN and on-or-off alpha in masks, which tifffile ignores."""
    samples, file = np.full(tags.shaped, tags.nodata, tags.dtype), tags.parent.filehandle
    for number, (start, count) in enumerate(zip(tags.dataoffsets, tags.databytecounts, strict=True)):
        if start and count:
            _, (band, depth, top, left, _), (_, rows, columns, bands) = tags.decode(None, number)
            file.seek(start)
            part = samples[band, depth, top : top + rows, left : left + columns]
            data = bytes(bitorder_decode(file.read(count))) if tags.fillorder == 2 else file.read(count)
            segment = _lerc_segment(data, columns, bands)[: part.shape[0], : part.shape[1]]
            # libtiff gives LERC the samples in the file's byte order.
            part[:] = segment.byteswap() if tags.parent.byteorder == ">" else segment
    return samples


def _lerc_segment(data: bytes, columns: int, bands: int) -> np.ndarray:
    """A strip or a tile, as rows × columns × bands."""
    values, valid = lerc_decode(data, masks=True)
    if valid is not None and valid.ndim == 3:  # each band has a mask of its own, and so lies apart
        return np.moveaxis(np.where(valid, values, np.nan).reshape(bands, -1, columns), 0, 2)
    values = values.reshape(len(values), columns, -1)
    valid = np.ones_like(values[..., :1], bool) if valid is None else valid.reshape(-1, columns, 1)
    if values.dtype == np.uint8 and values.shape[2] == bands - 1:
        return np.dstack([values, np.uint8(255) * valid])
    values = values.reshape(-1, columns, bands)
    return np.where(valid, values, np.nan) if values.dtype.kind == "f" else values
