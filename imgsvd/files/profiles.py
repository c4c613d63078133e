"""ICC colour profiles: knowing plain sRGB, and making one for files that only name their primaries."""

import io
import struct
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageCms

from imgsvd.picture import Metadata

Chromaticities = tuple[float, ...]  # x and y of white, red, green and blue, as in PNG's cHRM chunk

# By their numbers in ITU-T H.273, which AVIF, HEIC and PNG's cICP chunk use.
PRIMARIES: dict[int, Chromaticities] = {
    1: (0.3127, 0.3290, 0.640, 0.330, 0.300, 0.600, 0.150, 0.060),  # sRGB
    9: (0.3127, 0.3290, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),  # BT.2020
    12: (0.3127, 0.3290, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),  # Display P3
}
_D50 = np.array([0.9642, 1.0, 0.8249])
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


@cache
def srgb_profile() -> bytes:
    """Plain sRGB, for formats that have no flag for it."""
    return rgb_profile("sRGB", PRIMARIES[1])


def embedded_profile(metadata: Metadata, colours: int) -> bytes | None:
    """The profile to put in a file that has no flag for sRGB."""
    return metadata.icc or (srgb_profile() if metadata.srgb and colours == 3 else None)


def profile_fields(icc: bytes | None, colours: int) -> Metadata:
    """A profile as metadata for 1 or 3 colour channels. One made for other channels is left out."""
    if not icc or icc[16:20] in {b"GRAY", b"RGB ", b"CMYK", b"Lab "} - {b"GRAY" if colours == 1 else b"RGB "}:
        return Metadata()
    return Metadata(srgb=True) if colours == 3 and _is_srgb(icc) else Metadata(icc=icc)


def transform_to_srgb(icc: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The conversion of images of a Pillow mode to sRGB, or None without a profile that can do it."""
    if not icc:
        return None
    try:
        return ImageCms.buildTransform(io.BytesIO(icc), ImageCms.createProfile("sRGB"), mode, "RGB")
    except (ImageCms.PyCMSError, OSError):
        return None


@lru_cache(maxsize=8)
def _is_srgb(icc: bytes) -> bool:
    """Judged by what it does to colours, since sRGB comes in dozens of files and a name proves nothing."""
    transform = transform_to_srgb(icc, "RGB")
    if transform is None:
        return False
    levels = np.array([0, 8, 20, 48, 96, 144, 200, 255], np.uint8)
    colours = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
    change = np.abs(np.asarray(transform.apply(Image.fromarray(colours)), int) - colours)
    # Rounding in a profile's matrix shows as several levels in the dark channel of a saturated colour.
    return bool(change.mean() < 0.5 and change.max() <= 6)


def rgb_profile(name: str, chromaticities: Chromaticities, gamma: float | None = None) -> bytes:
    """A version 2 display profile. `gamma` is as in PNG; without it the tone curve is sRGB's."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    points = np.array([x, y, 1 - x - y])
    white, primaries = points[:, 0] / y[0], points[:, 1:]
    adaptation = np.linalg.solve(_BRADFORD, np.diag((_BRADFORD @ _D50) / (_BRADFORD @ white)) @ _BRADFORD)
    red, green, blue = (adaptation @ primaries * np.linalg.solve(primaries, white)).T
    levels = np.linspace(0, 1, 256)
    light = (
        levels ** (1 / gamma)
        if gamma
        else np.where(levels < 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    )
    curve = struct.pack(">4s4xI", b"curv", len(light)) + np.rint(light * 65535).astype(">u2").tobytes()
    tags = {
        b"desc": struct.pack(f">4s4xI{len(name)}s79x", b"desc", len(name) + 1, name.encode()),
        b"cprt": b"text\0\0\0\0No copyright\0",
        **{
            tag: b"XYZ \0\0\0\0" + _fixed(xyz)
            for tag, xyz in {b"wtpt": _D50, b"rXYZ": red, b"gXYZ": green, b"bXYZ": blue}.items()
        },
        **dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), curve),
    }
    start = 128 + 4 + 12 * len(tags)
    table, body = struct.pack(">I", len(tags)), b""
    for tag, data in tags.items():
        if data not in body:
            body += data + bytes(-len(data) % 4)
        table += struct.pack(">4sII", tag, start + body.index(data), len(data))
    header = struct.pack(
        ">I4xI12s3H6x4s28x12s48x", start + len(body), 0x02100000, b"mntrRGB XYZ ", 2000, 1, 1, b"acsp", _fixed(_D50)
    )
    return header + table + body


def _fixed(values: np.ndarray) -> bytes:
    return np.rint(values * 65536).astype(">i4").tobytes()
