"""A TIFF's pages and bands as frames, and back, through tifffile."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from imgsvd.cores import usable_cores
from imgsvd.errors import DamagedFileError, Error
from imgsvd.files.images.profiles import embedded_profile, fitted_profile
from imgsvd.files.images.readers.raster import muted_decoders
from imgsvd.files.images.readers.tiff import Bands
from imgsvd.files.stacks.tiff_description import describe
from imgsvd.files.stacks.tiff_series import differences, full_series
from imgsvd.picture import Metadata
from imgsvd.stack import GEOREFERENCE, AdmitStack, Stack, check_sample_type

_XMP, _PAGE_NAME, _ORIENTATION = 700, 285, 274
_BIGTIFF_BYTES = 2**32 - 2**26


def survey(file: BinaryIO) -> tuple[int, bool]:
    """How many frames of one size and type a TIFF has (0 if they differ), and whether they are signed or float."""
    with _opened(file) as tiff:
        series = full_series(tiff)
        page = series[0].keyframe
        if differences(series):
            return 0, False
        return _page_count(series) * (1 + len(Bands.of(page).others)), series[0].dtype.kind in "if"


def read(file: BinaryIO, admit: AdmitStack) -> Stack:
    with _opened(file) as tiff:
        series = full_series(tiff)
        if difference := differences(series):
            raise Error(f"{difference}, and a stack's frames must be alike; choose one with --frame")
        page, pages = series[0].keyframe, _page_count(series)
        is_bilevel = page.dtype == bool
        if not is_bilevel:
            check_sample_type(series[0].dtype)
        photometric = _photometric(page)
        channels = 3 if (photometric, page.samplesperpixel) == (PHOTOMETRIC.RGB, 3) else 1
        admit(pages * page.samplesperpixel // channels, page.imagewidth, page.imagelength, channels)

        bands = _read_bands(tiff, series)
        _check_nothing_is_hidden(page, bands)
        if is_bilevel:
            bands = np.uint8(255) * (bands != (photometric == PHOTOMETRIC.MINISWHITE))
        pixels = np.moveaxis(bands, 1, -1) if channels == 3 else bands.reshape(-1, *bands.shape[2:])

        origin, notices = describe(tiff, series)
        if not (isinstance(origin.get("names"), list) and len(origin["names"]) == len(pixels)):
            origin.pop("names", None)
        origin["page"] = {
            "photometric": int(photometric),
            "samples": page.samplesperpixel,
            "separate": page.shaped[0] > 1,
            "extra": [int(kind) for kind in page.extrasamples],
            "bilevel": bool(is_bilevel),
        }
        metadata = fitted_profile(Metadata(icc=page.iccprofile, xmp=_xmp(page)), channels)
        return Stack(np.ascontiguousarray(pixels), metadata, origin, notices=tuple(notices))


def write(file: BinaryIO, stack: Stack) -> None:
    """Write the frames as their source had them or, if they are no longer all there, as plain pages."""
    origin, pixels = stack.origin, stack.pixels
    is_colour = pixels.ndim == 4
    try:
        options = _tag_options(stack)
        if "page" in origin and math.prod(origin["shape"]) == pixels.size:
            pixels, arrangement = _as_it_was(stack)
            options |= arrangement
        else:
            pixels = pixels[0] if len(pixels) == 1 else pixels
            options["photometric"] = "rgb" if is_colour else "minisblack"
        is_imagej = options.pop("imagej", False)
        is_big = pixels.nbytes > _BIGTIFF_BYTES and not is_imagej  # ImageJ has its own way with large files
        with tifffile.TiffWriter(file, bigtiff=is_big, imagej=is_imagej, ome=False) as writer:
            if "names" in origin and not is_imagej and len(pixels) == len(stack.pixels) > 1:
                _write_named_pages(writer, pixels, stack.names, options)
            else:
                writer.write(pixels, **options)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise DamagedFileError(f"its description of the frames does not fit them: {error}") from error


@contextmanager
def _opened(file: BinaryIO) -> Iterator[tifffile.TiffFile]:
    file.seek(0)
    try:
        with muted_decoders(), tifffile.TiffFile(file) as tiff:
            yield tiff
    except (Error, MemoryError):
        raise
    except Exception as error:  # tifffile and its codecs raise many kinds
        raise Error(f"the TIFF is damaged or cut short ({error}); copy or export it again") from error


def _page_count(series: list[tifffile.TiffPageSeries]) -> int:
    page = series[0].keyframe
    return len(series) * series[0].size // (page.imagelength * page.imagewidth * page.samplesperpixel)


def _photometric(page: tifffile.TiffPage) -> PHOTOMETRIC:
    """What the decoded samples mean. JPEG's decoder turns YCbCr into RGB."""
    is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    return PHOTOMETRIC.RGB if is_jpeg and page.photometric == PHOTOMETRIC.YCBCR else PHOTOMETRIC(page.photometric)


def _alpha_band(page: tifffile.TiffPage) -> int | None:
    """The picture's alpha, or the one band of a cube that is marked so, as GDAL's warping adds it."""
    extras = enumerate(page.extrasamples, page.samplesperpixel - len(page.extrasamples))
    marked = [band for band, kind in extras if kind != EXTRASAMPLE.UNSPECIFIED]
    return marked[0] if len(marked) == 1 else Bands.of(page).alpha


def _xmp(page: tifffile.TiffPage) -> bytes | None:
    packet = page.tags.valueof(_XMP)
    return packet.encode() if isinstance(packet, str) else packet


def _read_bands(tiff: tifffile.TiffFile, series: list[tifffile.TiffPageSeries]) -> np.ndarray:
    """Pages × samples × H × W."""
    _check_is_whole(tiff, series)
    samples = np.empty((len(series), *series[0].shape), series[0].dtype)
    for one, out in zip(series, samples, strict=True):
        one.asarray(out=out, maxworkers=usable_cores())
    separate, depth, height, width, interleaved = series[0].keyframe.shaped
    pages = samples.reshape(-1, separate, depth, height, width, interleaved).transpose(0, 2, 1, 5, 3, 4)
    return pages.reshape(-1, separate * interleaved, height, width)


def _check_is_whole(tiff: tifffile.TiffFile, series: list[tifffile.TiffPageSeries]) -> None:
    """tifffile would fill what is missing with zeros, or stop at the last page that it finds."""
    promised = (tiff.imagej_metadata or {}).get("images", 0) if tiff.is_imagej else 0
    if promised > _page_count(series) or any(page is None for one in series for page in one):
        raise ValueError("it has fewer pages than it says")
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize) or b"?"):
        raise ValueError("its last page points to another that is not there")


def _check_nothing_is_hidden(page: tifffile.TiffPage, bands: np.ndarray) -> None:
    alpha = _alpha_band(page)
    if alpha is not None and any(one[:alpha, one[alpha] == 0].any() for one in bands):
        raise Error("it has colour under transparency, which a stack would give away; choose a page with --frame")


def _write_named_pages(
    writer: tifffile.TiffWriter, pages: np.ndarray, names: list[str], options: dict[str, Any]
) -> None:
    for page, name in zip(pages, names, strict=True):
        tags = [*options["extratags"], _extra_tag(_PAGE_NAME, 2, name)]
        own: dict[str, Any] = {"extratags": tags, "metadata": None}
        writer.write(page, **(options | own))


def _tag_options(stack: Stack) -> dict[str, Any]:
    origin, metadata = stack.origin, stack.metadata
    # A later tag replaces an earlier one: GDAL's metadata is there twice, without its places and with them.
    tags = {
        code: (kind, value) for key in ("tags", "credits", GEOREFERENCE) for code, kind, value in origin.get(key, [])
    }
    if metadata.xmp:
        tags[_XMP] = 1, metadata.xmp
    options: dict[str, Any] = {
        "extratags": [_extra_tag(code, kind, value) for code, (kind, value) in tags.items()],
        "iccprofile": embedded_profile(metadata, 3 if stack.pixels.ndim == 4 else 1),
    }
    if "resolution" in origin:
        across, down, unit = origin["resolution"]
        options |= {"resolution": (tuple(across), tuple(down)), "resolutionunit": unit}
    return options


def _extra_tag(code: int, kind: int, value: Any) -> tuple[Any, ...]:
    value = value.encode() if isinstance(value, str) else value
    is_for_first_page_only = code != _ORIENTATION
    return code, kind, len(value) if isinstance(value, list | bytes) else 1, value, is_for_first_page_only


def _as_it_was(stack: Stack) -> tuple[np.ndarray, dict[str, Any]]:
    """The samples in the source's own shape, and the options that make tifffile describe them as it did."""
    origin, pixels, page = stack.origin, stack.pixels, stack.origin["page"]
    bands = np.moveaxis(pixels, -1, 1) if pixels.ndim == 4 else pixels.reshape(-1, page["samples"], *pixels.shape[1:])
    samples = (bands if page["separate"] else np.moveaxis(bands, 1, -1)).reshape(origin["shape"])
    if page["bilevel"]:
        samples = (samples > 127) != (page["photometric"] == PHOTOMETRIC.MINISWHITE)
    options: dict[str, Any] = {"photometric": page["photometric"], "extrasamples": page["extra"] or None}
    if page["samples"] > 1:
        options["planarconfig"] = "separate" if page["separate"] else "contig"
    if "colormap" in origin:
        colormap = np.array(origin["colormap"], np.uint16)
        if page["photometric"] == PHOTOMETRIC.PALETTE and not page["bilevel"]:  # 4-bit indices are now whole bytes
            colormap = np.pad(colormap, [(0, 0), (0, 256**samples.itemsize - colormap.shape[1])])
        options["colormap"] = colormap
    if "ome" in origin:
        options |= {"description": origin["ome"].encode(), "metadata": None}
    elif "imagej" in origin:
        fields = dict(origin["imagej"], axes=origin["axes"])
        if "LUTs" in fields:
            fields["LUTs"] = list(np.array(fields["LUTs"], np.uint8).reshape(-1, 3, 256))
        options |= {"imagej": True, "metadata": fields}
    else:
        description = origin.get("description")
        options |= {"description": description and description.encode()}
        options |= {"metadata": origin.get("properties", {}) | {"axes": origin["axes"]}}
    return samples, options
