"""What is read from a TIFF page's description and tags: its axes, scale and place, and its picture's metadata."""

import json
import re
from contextlib import suppress
from fractions import Fraction
from math import prod
from typing import Any, BinaryIO

import numpy as np
from tifffile import RESUNIT, TiffPage

from imgsvd.files.metadata.exif import LAYOUT_DESCRIPTION, Exif, Resolution
from imgsvd.files.metadata.notes import Notes
from imgsvd.files.metadata.tiff_tags import TagReader
from imgsvd.model.origin import Origin
from imgsvd.model.picture import Metadata

_ORIENTATION, _PIXEL_SCALE, _GDAL_METADATA, _GDAL_NO_DATA = 274, 33550, 42112, 42113
# GeoTIFF's tie points, matrix and keys, and a satellite's rational polynomials.
_PLACE_TAGS = (33922, 34264, 34735, 34736, 34737, 50844)
_MICROSCOPE_TAGS = (33628, 34412, 50838, 50839, 51123)  # MetaMorph's, Zeiss's, ImageJ's two and Micro-Manager's
_UNITS_IN_A_CENTIMETRE = {"nm": 10**7, "µm": 10**4, "um": 10**4, "micron": 10**4, r"\u00B5m": 10**4, "mm": 10, "cm": 1}

_XMP, _IPTC, _PHOTOSHOP, _PROFILE = 700, 33723, 34377, 34675
_FIRST_PRIVATE = 32768  # the tags below it are the format's own
_KEPT = {_IPTC, _PHOTOSHOP, _PROFILE, 34665, 34853}  # the last two point to the EXIF and GPS directories
_LAYOUT = {32995, 32996, 32997, 32998, 50838, 50674}
_NAMES = {
    **dict.fromkeys((_PIXEL_SCALE, *_PLACE_TAGS), "the georeferencing"),
    37724: "Photoshop's layers",
    50839: "ImageJ's labels and overlays",
}


def is_marked(tags: TiffPage) -> bool:
    """Whether a program for measurements wrote the page."""
    codes = (_PIXEL_SCALE, _GDAL_METADATA, _GDAL_NO_DATA, *_PLACE_TAGS, *_MICROSCOPE_TAGS)
    return any(code in tags.tags for code in codes) or any(
        re.match(LAYOUT_DESCRIPTION, text.encode()) for text in (tags.description, tags.description1)
    )


def has_usual_ycbcr(tags: TiffPage) -> bool:
    """Whether its weights of red, green and blue, and its levels of black and white, are TIFF's defaults."""
    usual = {"YCbCrCoefficients": (0.299, 0.587, 0.114), "ReferenceBlackWhite": (0, 255, 128, 255, 128, 255)}
    stated = {name: tags.tags[name].value for name in usual if name in tags.tags}
    return all(np.allclose(np.divide(pairs[::2], pairs[1::2]), usual[name]) for name, pairs in stated.items())


def claimed_slices(tags: TiffPage) -> int:
    """How many images the description says that the file holds."""
    if tags.is_stk:
        return tags.tags["UIC2tag"].count if "UIC2tag" in tags.tags else 1
    return int(_imagej_fields(tags).get("images", prod(_described_axes(tags).values()) if tags.is_shaped else 1))


def axes_of_pages(tags: TiffPage, count: int) -> dict[str, int]:
    """The axes along which `count` pages lie, with their lengths: as described, if that agrees with the pages."""
    axes = _described_axes(tags)
    if prod(axes.values()) != count:
        axes = {"I": count}
    return {axis: length for axis, length in axes.items() if length > 1}


def lasting_origin(tags: TiffPage) -> Origin:
    """What stays true of any frames that are made from the page: their scale, place and no-data value."""
    return Origin(
        tags=_tags(tags, (_ORIENTATION, _PIXEL_SCALE, _GDAL_NO_DATA)),
        georeference=_tags(tags, _PLACE_TAGS),
        resolution=_resolution(tags) or [],
    )


def _resolution_entry(across: float, down: float, unit: int) -> list[Any] | None:
    """Pixels to a unit as an origin has them, if TIFF's 32-bit fractions can hold them."""
    if not all(1e-6 < value < 2**31 for value in (across, down)):
        return None
    ratios = [Fraction(value).limit_denominator(int(2**31 / max(value, 1))) for value in (across, down)]
    return [*([ratio.numerator, ratio.denominator] for ratio in ratios), int(unit)]


def imagej_units_in_a_centimetre(tags: TiffPage) -> int | None:
    """ImageJ names the unit of the resolution in its description."""
    return _UNITS_IN_A_CENTIMETRE.get(_imagej_fields(tags).get("unit", ""))


def _imagej_fields(tags: TiffPage) -> dict[str, str]:
    text = next((text for text in (tags.description, tags.description1) if text.startswith(("ImageJ=", "SCIFIO="))), "")
    return dict(re.findall(r"(?m)^(unit|order|(?:images|channels|slices|frames)(?==\d+\s*$))=(\S+)", text))


def _ome_attributes(tags: TiffPage) -> dict[str, str]:
    pixels = re.search(r"<(?:\w+:)?Pixels\s[^>]*", tags.description)
    return dict(re.findall(r"""(\w+)=["']([^"']*)""", pixels[0])) if pixels else {}


def _described_axes(tags: TiffPage) -> dict[str, int]:
    """The axes that the description names, outermost first and without a page's own. There may be none."""
    with suppress(LookupError, TypeError, ValueError):
        if ome := _ome_attributes(tags):
            sizes = {axis: int(ome[f"Size{axis}"]) for axis in ome["DimensionOrder"][:1:-1]}
            return sizes | {"C": max(sizes["C"] // tags.samplesperpixel, 1)}
        if fields := _imagej_fields(tags):
            names = {"C": "channels", "Z": "slices", "T": "frames"}
            return {axis: int(fields.get(names[axis], 1)) for axis in fields.get("order", "czt").upper()[::-1]}
        shaped = json.loads(tags.shaped_description or "")
        leading = shaped["shape"][: -len(tags.shape)]
        if shaped["shape"][len(leading) :] == list(tags.shape):
            letters = str(shaped.get("axes", ""))[: len(leading)]
            is_named = len(set(letters)) == len(leading)
            return dict(zip(letters, map(int, leading), strict=True)) if is_named else {"Q": prod(map(int, leading))}
    return {}


def _resolution(tags: TiffPage) -> list[Any] | None:
    """ImageJ and OME state their scale in the description. We keep it as TIFF's own resolution."""
    ratios = [tags.tags.valueof(name, (1, 1)) for name in ("XResolution", "YResolution")]
    if ratios != [(1, 1), (1, 1)] and all(
        isinstance(ratio, tuple) and len(ratio) == 2 and all(ratio) for ratio in ratios
    ):
        if units := imagej_units_in_a_centimetre(tags):
            return _resolution_entry(units * tags.resolution[0], units * tags.resolution[1], RESUNIT.CENTIMETER)
        return [*map(list, ratios), int(tags.resolutionunit)]
    with suppress(KeyError, ValueError, ZeroDivisionError):
        ome = _ome_attributes(tags)
        across, down = (
            _UNITS_IN_A_CENTIMETRE[ome.get(f"{size}Unit", "µm")] / float(ome[size])
            for size in ("PhysicalSizeX", "PhysicalSizeY")
        )
        return _resolution_entry(across, down, RESUNIT.CENTIMETER)
    return None


def _tags(tags: TiffPage, codes: tuple[int, ...]) -> list[list[Any]]:
    """Each as its code, its TIFF type and its value, if JSON can hold that."""
    found = []
    for tag in filter(None, map(tags.tags.get, codes)):
        with suppress(TypeError, ValueError):
            value = tag.value.tolist() if hasattr(tag.value, "tolist") else tag.value
            found.append([tag.code, int(tag.dtype), json.loads(json.dumps(value, allow_nan=False))])
    return found


def declared_no_data(tags: TiffPage) -> str:
    return str(tags.tags.valueof(_GDAL_NO_DATA, ""))


def described(file: BinaryIO, page: TiffPage) -> tuple[Metadata, Notes]:
    """What the tags of a page say about its picture."""
    tags = TagReader(file).directory(page.offset)[0]
    blocks = {tag: entry.data for tag, entry in tags.items()}
    exif = Exif.read(file, page.offset)
    notes = Notes(iptc=blocks.get(_IPTC, b""))
    notes.add_photoshop(blocks.get(_PHOTOSHOP, b""))
    for tag in tags.keys() - _KEPT - _LAYOUT - exif.main.keys():
        if tag >= _FIRST_PRIVATE:
            notes.dropped.append(_NAMES.get(tag, f"the TIFF tag {tag}"))
    notes.dropped.sort()

    description = exif.layout_description
    if description and not re.fullmatch(rb'\{"shape": [^:]*\}[ \0]*', description):
        notes.dropped.append("the description of the file's frames")
        # ImageJ names the unit of the resolution there, so the scale is kept in inches.
        if units := imagej_units_in_a_centimetre(page):
            across, down = page.resolution
            notes.resolution = Resolution(across * units * 2.54, down * units * 2.54)
    return Metadata(icc=blocks.get(_PROFILE), exif=exif.to_bytes(), xmp=blocks.get(_XMP)), notes
