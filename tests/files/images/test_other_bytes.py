"""What a file holds beside its picture: a known extra gets a notice, and anything else is counted too."""

import struct

import numpy as np
import pytest
from made_images import DEEP, SMOOTH, heic, jpeg_with, saved, segment, tiff
from PIL import Image, PngImagePlugin

from imgsvd.files.images.reading import read_image

HEAT = b"H" + np.random.default_rng(0).bytes(59_998) + b"T"
VIDEO = b"\0\0\0\x10ftypmp42\0\0\0\0" + struct.pack(">I4s", len(HEAT) + 8, b"mdat") + HEAT
IMAGE = Image.fromarray(SMOOTH)
PLAIN = {
    **{format: saved(SMOOTH, format) for format in ("PNG", "JPEG", "WEBP", "GIF", "BMP", "PPM", "AVIF", "TIFF")},
    **{
        f"animated {format}": saved(IMAGE, format, save_all=True, append_images=[IMAGE.rotate(9)])
        for format in ("GIF", "WEBP", "MPO")
    },
    "HEIC": heic(SMOOTH),
    "PBM": saved(IMAGE.convert("1").crop((0, 0, 13, 5)), "PPM"),
    "deep PGM": saved(DEEP[..., 0], "PPM"),
}


def png_with(chunk=None, text=None):
    info = PngImagePlugin.PngInfo()
    info.add(chunk, HEAT) if chunk else info.add_text(text, HEAT.hex()[: len(HEAT)])
    return saved(SMOOTH, "PNG", pnginfo=info)


def webp_with(chunk):
    body = saved(SMOOTH, "WEBP", xmp=b"<x/>")[8:] + struct.pack("<4sI", chunk, len(HEAT)) + HEAT
    return b"RIFF" + struct.pack("<I", len(body)) + body


def box(name, content):
    return struct.pack(">I4s", len(content) + 8, name) + content


UNKNOWN = {
    "a thermal camera's segment": jpeg_with(segment(0xE1, b"FLIR\0" + HEAT)),
    "a PNG chunk": png_with(chunk=b"thRm"),
    "a PNG text": png_with(text="workflow"),
    "a WebP chunk": webp_with(b"THRM"),
    "a HEIC box": PLAIN["HEIC"] + box(b"uuid", HEAT),
    "a file behind an AVIF": PLAIN["AVIF"] + VIDEO,
    **{f"the end of {name}": data + HEAT for name, data in PLAIN.items() if name != "animated MPO"},
}


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize("padding", [0, 64])
def test_a_plain_file_has_none(name, padding):
    picture = read_image(PLAIN[name] + bytes(padding))
    assert (picture.other_bytes, picture.notices) == (0, ())


@pytest.mark.parametrize("name", UNKNOWN)
def test_unknown_data_is_counted_and_told(name):
    picture = read_image(UNKNOWN[name])
    assert picture.other_bytes == pytest.approx(len(HEAT), abs=4096 if "TIFF" in name else 40)
    assert len(picture.notices) == 1


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (saved(SMOOTH, "JPEG", xmp=b'<x MotionPhoto="1"/>') + VIDEO, "video"),
        (PLAIN["JPEG"] + b"MotionPhoto_Data" + VIDEO, "video"),
        (PLAIN["HEIC"] + box(b"mpvd", VIDEO), "video"),
        (PLAIN["HEIC"] + box(b"sefd", b"MotionPhoto_Data" + VIDEO), "video"),
        (jpeg_with(segment(0xEB, b"JP..jumbc2pa"), segment(0xEB, HEAT)), "Content Credentials"),
        (PLAIN["JPEG"] + HEAT + b"SEFT", "follows the picture"),
        (png_with(chunk=b"caBX"), "Content Credentials"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_known_extra_gets_only_its_notice(data, words):
    picture = read_image(data)
    assert (picture.other_bytes, [words in notice for notice in picture.notices]) == (0, [True])


def test_what_is_kept_does_not_count():
    assert read_image(png_with(text="Comment")).other_bytes == 0
    assert read_image(tiff(SMOOTH, description=HEAT.hex())).other_bytes == 0
