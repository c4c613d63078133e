"""What a TIFF says of its frames, as the entries of a stack's origin: axes, pixel size, names and georeferencing."""

from fractions import Fraction
from typing import Any
from xml.dom import minidom

import numpy as np
import tifffile

from imgsvd.stack import GEOREFERENCE

# Orientation, GeoTIFF's pixel size, and GDAL's mark for samples with no data.
_LAYOUT_TAGS = (274, 33550, 42113)
# Document, make, model, date, artist and copyright.
_CREDIT_TAGS = (269, 271, 272, 306, 315, 33432)
# GeoTIFF's tie points, matrix and keys, and a satellite's rational polynomials.
_PLACE_TAGS = (33922, 34264, 34735, 34736, 34737, 50844)
_GDAL_METADATA, _GDAL_NO_DATA = 42112, 42113
_UNKEPT_TAGS = {34665: "EXIF", 34853: "GPS data", 33723: "IPTC data", 34377: "Photoshop data"}
_IMAGEJ_COUNTS = ("ImageJ", "images", "channels", "slices", "frames")  # which the shape and the axes say again
_IMAGEJ_DRAWINGS = ("ROI", "Overlays", "Plot")
_OME_SIZES = ("PhysicalSizeX", "PhysicalSizeY")
_OME_UNITS_IN_A_CENTIMETRE = {"nm": 10**7, "µm": 10**4, "mm": 10, "cm": 1}


def describe(tiff: tifffile.TiffFile, series: list[tifffile.TiffPageSeries]) -> tuple[dict[str, Any], list[str]]:
    """The origin of a stack made of these like series, and notices of what is left out."""
    first, page = series[0], series[0].keyframe
    is_several = len(series) > 1
    origin: dict[str, Any] = {
        "shape": [len(series), *first.shape] if is_several else list(first.shape),
        "axes": "Q" + first.axes if is_several else first.axes,
        "tags": _tags(page, _LAYOUT_TAGS),
        "credits": _tags(page, _CREDIT_TAGS),
        GEOREFERENCE: _tags(page, _PLACE_TAGS),
    }
    resolution = [page.tags.valueof(name, (1, 1)) for name in ("XResolution", "YResolution")]
    if resolution != [(1, 1), (1, 1)] and all(all(ratio) for ratio in resolution):
        origin["resolution"] = [*map(list, resolution), int(page.resolutionunit)]
    if page.colormap is not None:
        origin["colormap"] = page.colormap.tolist()
    if gdal := page.tags.valueof(_GDAL_METADATA):
        _describe_gdal(gdal, origin)

    lost = [name for code, name in _UNKEPT_TAGS.items() if code in page.tags]
    if first.kind == "ome":
        origin["ome"] = _portable_ome(tiff.ome_metadata or "", [len(one) for one in series])
        origin["resolution"] = origin.get("resolution") or _ome_resolution(origin["ome"])
    elif first.kind == "imagej":
        fields = tiff.imagej_metadata or {}
        lost += [f"ImageJ {name}" for name in _IMAGEJ_DRAWINGS if name in fields]
        kept = {key: value for key, value in fields.items() if key not in _IMAGEJ_COUNTS + _IMAGEJ_DRAWINGS}
        origin["imagej"] = _plain({"hyperstack": True} | kept)
        origin["names"] = fields.get("Labels")
    else:
        origin["names"] = _page_names(series)
        shaped = dict((tiff.shaped_metadata or [{}])[0]) if first.kind == "shaped" else {}
        origin["properties"] = _plain({key: shaped[key] for key in shaped.keys() - {"shape", "axes", "truncated"}})
        texts = (page.description, page.description1)
        origin["description"] = next((text for text in texts if text and text != page.shaped_description), None)
        if _has_other_descriptions(series):
            lost.append("descriptions of the pages after the first")
        if first.kind not in ("shaped", "uniform", "generic"):
            lost.append(f"{first.kind} metadata")

    notices = [f"a stack does not keep the file's {', '.join(lost)}"] if lost else []
    if isinstance(page.bitspersample, int) and 1 < page.bitspersample < (bits := 8 * first.dtype.itemsize):
        notices.append(
            f"its {page.bitspersample}-bit samples keep their values, unscaled, and come back in {bits} bits"
        )
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and first.kind != "imagej":
        notices.append("its samples are places in a palette, so only an exact file keeps each pixel near its colour")
    if no_data := page.tags.valueof(_GDAL_NO_DATA):
        notices.append(f"{no_data} marks samples with no data, and only an exact file keeps each of them at that value")
    return {key: value for key, value in origin.items() if value}, notices


def resolution_entry(across: float, down: float, unit: int) -> list[Any] | None:
    """Pixels to a unit as an origin has them, if TIFF's 32-bit fractions can hold them."""
    if not all(1e-6 < value < 2**31 for value in (across, down)):
        return None
    ratios = [Fraction(value).limit_denominator(int(2**31 / max(value, 1))) for value in (across, down)]
    return [*([ratio.numerator, ratio.denominator] for ratio in ratios), int(unit)]


def _tags(page: tifffile.TiffPage, codes: tuple[int, ...]) -> list[list[Any]]:
    """Each as its code, its TIFF type and its value."""
    return [[tag.code, int(tag.dtype), _plain(tag.value)] for tag in page.tags if tag.code in codes]


def _plain(value: Any) -> Any:
    """A value in the types that JSON has."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in sorted(value.items())}
    if isinstance(value, np.ndarray | list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode("latin-1")
    value = value.item() if isinstance(value, np.generic) else value
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value


def _page_names(series: list[tifffile.TiffPageSeries]) -> list[str] | None:
    if "PageName" not in series[0].keyframe.tags:
        return None
    return [str(page.aspage().tags.valueof("PageName", "")) for one in series for page in one if page is not None]


def _has_other_descriptions(series: list[tifffile.TiffPageSeries]) -> bool:
    """Judged by the last page of each series, so as not to parse the tags of thousands."""
    lasts = [page.aspage() for one in series if (page := one[len(one) - 1]) is not None]
    return any(page.description not in ("", series[0].keyframe.description, page.shaped_description) for page in lasts)


def _ome_resolution(text: str) -> list[Any] | None:
    """OME's pixel size as TIFF's own resolution, which outlasts the XML when that is dropped."""
    sizes = {
        tuple((pixels.getAttribute(size), pixels.getAttribute(f"{size}Unit") or "µm") for size in _OME_SIZES)
        for pixels in minidom.parseString(text).getElementsByTagNameNS("*", "Pixels")
    }
    try:
        (shared,) = sizes
        across, down = (_OME_UNITS_IN_A_CENTIMETRE[unit] / float(size) for size, unit in shared)
    except (KeyError, ValueError, ZeroDivisionError):  # it states none, or several
        return None
    return resolution_entry(across, down, tifffile.RESUNIT.CENTIMETER)


def _describe_gdal(text: str, origin: dict[str, Any]) -> None:
    """GDAL's items about each band give its name and scale. Those about the whole often give the place."""
    root = minidom.parseString(text).documentElement
    assert root is not None
    general = [item for item in root.getElementsByTagName("Item") if not item.hasAttribute("sample")]
    for item in general:
        root.removeChild(item)
    origin["tags"].append([_GDAL_METADATA, 2, root.toxml() if general else text])
    if general:
        origin[GEOREFERENCE].append([_GDAL_METADATA, 2, text])


def _portable_ome(text: str, page_counts: list[int]) -> str:
    """OME's XML for one file with its pages in order, whichever files and pages the original pointed to."""
    document = minidom.parseString(text)
    start = 0
    for pixels, count in zip(document.getElementsByTagNameNS("*", "Pixels"), page_counts, strict=True):
        old = pixels.getElementsByTagNameNS("*", "TiffData")
        new = document.createElement(old[0].tagName)
        new.setAttribute("IFD", str(start))
        new.setAttribute("PlaneCount", str(count))
        pixels.insertBefore(new, old[0])
        for element in old:
            pixels.removeChild(element)
        start += count
    return document.toxml()
