import struct
from pathlib import Path

import imgsvd

ADOBE_RGB = imgsvd.load(Path(__file__).parents[3] / "sample_images/rocket.jpg").metadata.icc


def test_an_embedded_profile_is_kept():
    pixel = bytes([30, 20, 10, 0])
    header = struct.pack("<IiiHH40x4s52xII4x", 124, 1, 1, 1, 24, b"DEBM", 124 + len(pixel), len(ADOBE_RGB))
    picture = imgsvd.load(struct.pack("<2s8xI", b"BM", 14 + 124) + header + pixel + ADOBE_RGB)
    assert (picture.pixels.tolist(), picture.metadata.icc) == ([[[10, 20, 30]]], ADOBE_RGB)
