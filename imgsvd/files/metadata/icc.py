"""Making an ICC profile, for colours that a file describes only by their primaries and their tone curve."""

import struct

import numpy as np

Chromaticities = tuple[float, ...]  # x and y of white, red, green and blue, as in PNG's cHRM chunk

# Primaries and curves go by their numbers in ITU-T H.273, which AVIF, HEIC and PNG's cICP chunk use.
SRGB_PRIMARIES, SRGB_CURVE = 1, 13
PQ, HLG = 16, 18
_D65, _ILLUMINANT_C = (0.3127, 0.3290), (0.310, 0.316)
PRIMARIES: dict[int, Chromaticities] = {
    SRGB_PRIMARIES: (*_D65, 0.640, 0.330, 0.300, 0.600, 0.150, 0.060),
    4: (*_ILLUMINANT_C, 0.670, 0.330, 0.210, 0.710, 0.140, 0.080),  # NTSC of 1953
    5: (*_D65, 0.640, 0.330, 0.290, 0.600, 0.150, 0.060),  # PAL
    **dict.fromkeys((6, 7), (*_D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070)),  # SMPTE 170 and 240
    8: (*_ILLUMINANT_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),  # film
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),  # BT.2020
    11: (0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),  # DCI P3
    12: (*_D65, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),  # Display P3
    22: (*_D65, 0.630, 0.340, 0.295, 0.605, 0.155, 0.077),  # EBU 3213
}
EXPONENTS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}  # of the curves that are plain powers

ADOBE_RGB: Chromaticities = (*_D65, 0.640, 0.330, 0.210, 0.710, 0.150, 0.060)
ADOBE_RGB_EXPONENT = 563 / 256

LEVELS = np.linspace(0, 1, 256)  # where a tone curve is sampled
_D50 = np.array([0.9642, 1.0, 0.8249])
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


def tone_curve(code: int) -> np.ndarray:
    """The light, from 0 to 1, at each of `LEVELS`. The ordinary video curves count as sRGB's, as in viewers."""
    if code in EXPONENTS:
        return LEVELS ** EXPONENTS[code]
    if code == PQ:
        root = LEVELS ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
    elif code == HLG:
        scene = np.where(LEVELS <= 0.5, LEVELS**2 / 3, (np.exp((LEVELS - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = 1000 * scene**1.2
    else:
        return np.where(LEVELS < 0.04045, LEVELS / 12.92, ((LEVELS + 0.055) / 1.055) ** 2.4)
    return np.tanh(nits / 203)  # HDR's paper white is 203 nits; what is brighter rolls off


def rgb_to_xyz(chromaticities: Chromaticities, *, adapted: bool = True) -> np.ndarray:
    """The 3×3 matrix from linear RGB to XYZ. If `adapted`, white comes out as D50, as profiles have it."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    points = np.array([x, y, 1 - x - y])
    white, primaries = points[:, 0] / y[0], points[:, 1:]
    to_d50 = np.linalg.solve(_BRADFORD, np.diag((_BRADFORD @ _D50) / (_BRADFORD @ white)) @ _BRADFORD)
    return (to_d50 @ primaries if adapted else primaries) * np.linalg.solve(primaries, white)


def rgb_profile(name: str, chromaticities: Chromaticities, light: np.ndarray) -> bytes:
    """A version 2 display profile, with one tone curve for the three channels."""
    red, green, blue = rgb_to_xyz(chromaticities).T
    primaries = {b"rXYZ": _xyz(red), b"gXYZ": _xyz(green), b"bXYZ": _xyz(blue)}
    return _profile(name, b"RGB ", primaries | dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), _curve(light)))


def gray_profile(name: str, light: np.ndarray) -> bytes:
    return _profile(name, b"GRAY", {b"kTRC": _curve(light)})


def _profile(name: str, space: bytes, own_tags: dict[bytes, bytes]) -> bytes:
    tags = {
        b"desc": struct.pack(f">4s4xI{len(name)}s79x", b"desc", len(name) + 1, name.encode()),
        b"cprt": b"text\0\0\0\0No copyright\0",
        b"wtpt": _xyz(_D50),
        **own_tags,
    }
    start = 128 + 4 + 12 * len(tags)
    table, body = struct.pack(">I", len(tags)), b""
    for tag, data in tags.items():
        if data not in body:
            body += data + bytes(-len(data) % 4)
        table += struct.pack(">4sII", tag, start + body.index(data), len(data))
    version, date = 0x02100000, (2000, 1, 1)
    header = struct.pack(">I4xI12s3H6x4s28x", start + len(body), version, b"mntr" + space + b"XYZ ", *date, b"acsp")
    return (header + _fixed(_D50)).ljust(128, b"\0") + table + body


def _curve(light: np.ndarray) -> bytes:
    return struct.pack(">4s4xI", b"curv", len(light)) + np.rint(light * 65535).astype(">u2").tobytes()


def _xyz(values: np.ndarray) -> bytes:
    return b"XYZ \0\0\0\0" + _fixed(values)


def _fixed(values: np.ndarray) -> bytes:
    return np.rint(values * 65536).astype(">i4").tobytes()
