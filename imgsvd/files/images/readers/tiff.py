"""TIFF: which frames a file holds, and what the samples of one mean. tifffile decodes them."""

from math import prod
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from imgsvd.errors import Error
from imgsvd.files.images.colour import by_strips
from imgsvd.files.images.readers import tiff_notes
from imgsvd.files.images.readers.raster import RAW, Admit, Raster, frame_index
from imgsvd.files.images.readers.samples import convert_cmyk, convert_lab, make_unsigned, unpremultiply, widened
from imgsvd.files.metadata.tiff_tags import TagError, TagReader
from imgsvd.files.source import length, peek
from imgsvd.picture import peak, split_alpha
from imgsvd.stack import MAX_SAMPLES, check_stack_size

_WIDTH, _PHOTOMETRIC, _SUB_DIRECTORIES, _DNG_VERSION = 256, 262, 330, 50706
_COLOURS: dict[int, int] = {
    **dict.fromkeys((PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.PALETTE, PHOTOMETRIC.MASK), 1),
    **dict.fromkeys((PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB), 3),
    PHOTOMETRIC.SEPARATED: 4,
}
# libtiff mirrors a picture as its orientation says, but never transposes it. This is the turn that is then left.
_TURN_AFTER_LIBTIFF = {5: 5, 6: 7, 7: 5, 8: 7}


class Bands(NamedTuple):
    """How a page's samples divide. Its first frame is the colours with their alpha, and each other band is one more."""

    colours: int
    alpha: int | None
    others: list[int]

    @classmethod
    def of(cls, page: TiffPage) -> "Bands":
        colours = _COLOURS.get(page.photometric, 1)
        colours = colours if colours <= page.samplesperpixel else 1
        extras = list(range(colours, page.samplesperpixel))
        kinds = page.extrasamples or [EXTRASAMPLE.UNASSALPHA]
        marked = [band for band, kind in zip(extras, kinds, strict=False) if kind != EXTRASAMPLE.UNSPECIFIED]
        # Some programs call every band of a cube after the first alpha.
        alpha = marked[0] if marked and (colours > 1 or len(extras) == 1) else None
        return cls(colours, alpha, [band for band in extras if band != alpha])


def read_tiff(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    if _is_raw(file):
        raise Error(RAW)
    file.seek(0)
    with tifffile.TiffFile(file, name="image") as tiff:
        pages = _pages(tiff, file)
        slices = _slices_behind(tiff, pages[0].keyframe) if len(pages) == 1 else 1
        counts = [slices * page.keyframe.imagedepth * (1 + len(Bands.of(page.keyframe).others)) for page in pages]
        index = frame_index(frame, sum(counts))
        number = int(np.searchsorted(np.cumsum(counts), index, "right"))
        page, bands = pages[number], Bands.of(pages[number].keyframe)
        plane, band = divmod(index - sum(counts[:number]), 1 + len(bands.others))

        tags = page.keyframe
        admit(tags.imagewidth, tags.imagelength)
        check_stack_size(tags.imagedepth, tags.imagewidth, tags.imagelength, tags.samplesperpixel)
        _check_whole(page, length(file))
        metadata, notes = tiff_notes.described(file, tags)
        if _needs_libtiff(tags):
            turn = _TURN_AFTER_LIBTIFF.get(tags.tags.valueof("Orientation"), 1)
            raster = Raster(_with_libtiff(file, page, bands), metadata, notes, orientation=turn)
        else:
            raster = Raster(_samples(tiff, page, plane, slices), metadata, notes)
            _interpret(raster, tags, bands, band)
    raster.frames = sum(counts)
    if frame is None and bands.others and bands.colours > 1:
        raster.notices.append("the bands that are neither colour nor alpha are dropped; a stack keeps them all")
    return raster


def _is_raw(file: BinaryIO) -> bool:
    """Raw files show a thumbnail first, and keep the sensor's data in a directory below it."""
    if peek(file, 10)[8:] == b"CR":
        return True
    reader = TagReader(file)
    first = reader.directory(reader.first)[0]
    below = [reader.directory(offset)[0] for offset in reader.numbers(first, _SUB_DIRECTORIES)[:16]]
    thumbnail_first = any(reader.number(tags, _WIDTH) > reader.number(first, _WIDTH) for tags in below)
    kinds = {reader.number(tags, _PHOTOMETRIC) for tags in (first, *below)}
    return _DNG_VERSION in first or thumbnail_first or bool(kinds & {PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW})


def _pages(tiff: tifffile.TiffFile, file: BinaryIO) -> list[Any]:
    """The pages that are pictures of their own, and not thumbnails or masks."""
    pages: list[Any] = [tiff.pages[number] for number in range(len(tiff.pages))]
    # Where the chain of pages is cut, tifffile stops without an error.
    following = TagReader(file).directory(pages[-1].offset)[1] if pages[-1].offset else 0
    if following and following not in {page.offset for page in pages}:
        raise TagError
    return [page for page in pages if not (page.keyframe.is_reduced or page.keyframe.is_mask)] or pages[:1]


def _slices_behind(tiff: tifffile.TiffFile, page: TiffPage) -> int:
    """ImageJ, MetaMorph and tifffile write large stacks as one directory, with the slices in a row behind it."""
    if tiff.is_imagej:
        claimed = int((tiff.imagej_metadata or {}).get("images", 1))
    else:
        claimed = tiff.series[0].size // page.size if tiff.is_stk or tiff.is_shaped else 1
    held = (tiff.filehandle.size - page.dataoffsets[0]) // page.nbytes if page.is_final else 1
    if claimed > held and (held > 1 or tiff.is_stk):
        raise ValueError(f"only {held} of its {claimed} slices can be read")
    return claimed if 1 <= claimed <= held else 1  # an editor that saves one slice may keep the old description


def _check_whole(page: Any, file_bytes: int) -> None:
    """tifffile would give zeros for a missing strip, and gray for the end of a cut one in JPEG."""
    ends = np.add(page.dataoffsets, page.databytecounts)
    is_cut = page.keyframe.compression != COMPRESSION.NONE and ends.max() > file_bytes
    if is_cut or len(ends) < prod(page.keyframe.chunked):
        raise ValueError("some of its strips or tiles are missing")
    if prod(page.keyframe.chunks) > MAX_SAMPLES:
        raise ValueError("its tiles are far larger than its picture")


def _needs_libtiff(page: TiffPage) -> bool:
    """The few kinds that tifffile does not decode, or not to RGB. All have 8 bits or fewer."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression != COMPRESSION.JPEG or page.samplesperpixel != 3 or page.planarconfig != 1
    return page.compression == COMPRESSION.OJPEG or page.compression not in tifffile.TIFF.DECOMPRESSORS


def _with_libtiff(file: BinaryIO, page: Any, bands: Bands) -> np.ndarray:
    from imagecodecs import tiff_decode

    tags = page.keyframe
    if tags.bitspersample > 8 or bands.alpha or bands.others:
        raise ValueError(f"compression {tags.compression} with photometric interpretation {tags.photometric}")
    file.seek(0)
    shown = tiff_decode(file.read(), page.index, asrgb=True)
    is_gray = bands.colours == 1 and tags.photometric != PHOTOMETRIC.PALETTE
    return shown[..., 0] if is_gray else shown[..., :3]


def _samples(tiff: tifffile.TiffFile, page: Any, plane: int, slices: int) -> np.ndarray:
    """One plane of a page, H×W×S, however its samples are laid out."""
    tags = page.keyframe
    if slices > 1:
        number, plane = divmod(plane, tags.imagedepth)
        tiff.filehandle.seek(page.dataoffsets[0] + number * tags.nbytes)
        stored = tiff.filehandle.read_array(tiff.byteorder + tags.dtype.char, tags.size)
    else:
        stored = page.asarray(maxworkers=1)
    planes = stored.reshape(tags.shaped)[:, plane]  # separate samples, rows, columns, interleaved samples
    return planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)


def _interpret(raster: Raster, page: TiffPage, bands: Bands, band: int) -> None:
    """Turn stored samples into gray or RGB. `band` is 0 for the colours, and counts the other bands from 1."""
    if page.photometric not in _COLOURS:
        raise ValueError(f"photometric interpretation {page.photometric}")
    has_alpha = bands.alpha is not None and not band
    if band:
        raster.samples = raster.samples[..., bands.others[band - 1]]
    elif bands.others:
        raster.samples = np.delete(raster.samples, bands.others, axis=2)
    if page.photometric == PHOTOMETRIC.PALETTE and not band:
        raster.samples = through_palette(raster.samples, np.asarray(page.colormap), page.bitspersample)
    elif raster.samples.dtype.kind in "bu" and isinstance(page.bitspersample, int) and page.bitspersample <= 16:
        raster.samples = widened(raster.samples, 2**page.bitspersample - 1)
    if has_alpha and EXTRASAMPLE.ASSOCALPHA in page.extrasamples:
        unpremultiply(raster)
    colours = 1 if band else bands.colours
    if colours == 3 and page.photometric == PHOTOMETRIC.ICCLAB:
        raster.samples[..., 1:3] ^= peak(raster.samples) // 2 + 1  # from an offset to a sign
    if colours == 3 and page.photometric in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB):
        convert_lab(raster)
    make_unsigned(raster)
    if colours == 4:
        convert_cmyk(raster)
    if page.photometric == PHOTOMETRIC.MINISWHITE and "PhotometricInterpretation" in page.tags:
        gray = split_alpha(raster.samples)[0]
        np.invert(gray, out=gray)


def through_palette(samples: np.ndarray, colormap: np.ndarray, bits: int) -> np.ndarray:
    """The palette's entries have 16 bits, but nearly always hold 8, and in old files hold them unscaled."""
    palette = colormap.T
    high, low = np.divmod(palette, 256)
    if not high.any() or ((low == high) | (low == 0)).all():
        palette = (high if high.any() else low).astype(np.uint8)
    if (palette == palette[:, :1]).all():
        palette = palette[:, :1]
    alpha_scale = peak(palette) / (2**bits - 1)

    def look_up(strip: np.ndarray) -> np.ndarray:
        alpha = np.rint(strip[..., 1:] * alpha_scale).astype(palette.dtype)
        return np.dstack([palette.take(strip[..., 0], axis=0), alpha])

    return by_strips(look_up, samples)
