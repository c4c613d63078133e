"""Pixels that tests know, and ways to put them in a file of each format."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
import tifffile
from PIL import Image, PngImagePlugin

import imgsvd
from imgsvd.files.metadata import icc
from imgsvd.files.stacks.shell import write_from_shell

RANDOM = np.random.default_rng(0)
RGB = RANDOM.integers(0, 256, (6, 10, 3), np.uint8)
DEEP = RANDOM.integers(0, 65536, (6, 10, 4), np.uint16)
SMOOTH = np.dstack(np.broadcast_arrays(np.arange(64) * 4, np.arange(32)[:, None] * 8, 90)).astype(np.uint8)
P3 = icc.rgb_profile("Display P3", icc.PRIMARIES[12], icc.tone_curve(icc.SRGB_CURVE))


def saved(pixels, format, **options):
    file = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(file, format, **options)
    return file.getvalue()


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def restored(data, **options):
    """The TIFF that comes back from an .isvd stack of this one."""
    stack, file = imgsvd.load_stack(imgsvd.encode_stack(imgsvd.load_stack(data), **options)), io.BytesIO()
    write_from_shell(file, stack.shell.files[0], stack)
    return file.getvalue()


def packed(samples, bits):
    """A TIFF of any depth: the packed rows are written as bytes, and then the tags are put right."""
    height, width, channels = np.atleast_3d(samples).shape
    digits = (samples.reshape(height, -1, 1) >> np.arange(bits)[::-1]) & 1
    file = io.BytesIO(tiff(np.packbits(digits.reshape(height, -1), axis=1), metadata=None))
    with tifffile.TiffFile(file) as written:
        changes = {"ImageWidth": width, "BitsPerSample": (bits,) * channels, "SamplesPerPixel": channels}
        for name, value in (changes | {"PhotometricInterpretation": 2 if channels == 3 else 1}).items():
            written.pages[0].tags[name].overwrite(value)
    return file.getvalue()


def png(width, height, depth, colour_type, rows, **chunks):
    header = struct.pack(">IIBB3x", width, height, depth, colour_type)
    body = {"IHDR": header, **chunks, "IDAT": zlib.compress(b"".join(b"\0" + row for row in rows)), "IEND": b""}
    file = io.BytesIO()
    for name, data in body.items():
        PngImagePlugin.putchunk(file, name.encode(), data)
    return b"\x89PNG\r\n\x1a\n" + file.getvalue()


def heic(*pictures, mode="RGB", **options):
    file, heif = io.BytesIO(), pillow_heif.HeifFile()
    for pixels in pictures:
        heif.add_frombytes(mode, pixels.shape[1::-1], pixels.tobytes())
    heif.save(file, quality=-1, chroma=444, **options)
    return file.getvalue()


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = orientation, "Maker"
    return exif


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def assert_near(actual, expected, levels=3):
    assert actual.shape == expected.shape
    assert np.abs(actual.astype(int) - expected).mean() < levels


def segment(marker, data):
    return bytes([0xFF, marker]) + struct.pack(">H", len(data) + 2) + data


def jpeg_with(*segments, **options):
    data = saved(SMOOTH, "JPEG", **options)
    return data[:20] + b"".join(segments) + data[20:]  # after the JFIF header
