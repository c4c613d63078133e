"""Resolution, IPTC, PNG text and extended XMP on their way through an .isvd file, read back with Pillow."""

import hashlib
import io
import struct
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from made_images import RGB, SMOOTH, jpeg_with, png, saved, segment, tiff
from PIL import ExifTags, Image, PngImagePlugin

import imgsvd
from imgsvd.files.images.export import format_notices, image_bytes
from imgsvd.files.metadata.policy import has_location, stripped, without_location

Tag = ExifTags.Base


def passed_on(picture, format):
    picture = replace(picture, metadata=without_location(picture.metadata))
    return Image.open(io.BytesIO(image_bytes(picture, format)))


def values(xmp, name):
    nodes = ElementTree.fromstring(xmp).findall(f".//{{*}}{name}")
    return [text.strip() for node in nodes for text in node.itertext() if text.strip()]


def packet(content, attributes=""):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/" xmlns:p="http://example.org/p/">'
        '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:d="http://purl.org/dc/elements/1.1/">'
        f"<r:Description {attributes}>{content}</r:Description></r:RDF></x:xmpmeta>"
    ).encode()


@pytest.mark.parametrize("strip", [False, True])
@pytest.mark.parametrize("target", ["png", "jpg", "tiff"])
@pytest.mark.parametrize("source", ["PNG", "JPEG", "TIFF", "BMP"])
def test_resolution_is_kept(source, target, strip):
    picture = imgsvd.load(saved(RGB, source, dpi=(144, 300)))
    result = passed_on(replace(picture, metadata=stripped(picture.metadata)) if strip else picture, target)
    assert result.info["dpi"] == pytest.approx((144, 300), abs=0.02)
    assert "exif" not in result.info


def test_resolution_passes_through_a_version_1_file():
    data = imgsvd.encode(imgsvd.load(saved(RGB, "PNG", dpi=(144, 144))), rank=2)
    assert data[4] == 1
    assert passed_on(imgsvd.load(data), "tiff").info["dpi"] == (144, 144)


def test_other_units_and_none():
    in_centimetres = saved(RGB, "JPEG", dpi=(100, 100)).replace(b"JFIF\0\1\1\1", b"JFIF\0\1\1\2")
    for data in (in_centimetres, tiff(RGB, resolution=(100, 100), resolutionunit="centimeter")):
        assert passed_on(imgsvd.load(data), "jpg").info["dpi"] == (254, 254)
    wide = imgsvd.load(png(1, 1, 8, 0, [b"\0"], pHYs=struct.pack(">IIB", 1, 2, 0)))
    assert (wide.pixel_aspect, passed_on(wide, "png").info["aspect"]) == (2, (1, 2))
    assert imgsvd.load(image_bytes(wide, "jpg")).pixel_aspect == 2
    assert imgsvd.load(saved(RGB, "JPEG")).metadata == imgsvd.Metadata()


@pytest.mark.parametrize(("in_header", "expected"), [(300, 300), (72, 72.25)])
def test_the_header_overrules_the_exif_unless_it_only_rounds_it(in_header, expected):
    exif = Image.Exif()
    exif.update({Tag.XResolution: 72.25, Tag.YResolution: 72.25, Tag.Artist: "Ann"})
    picture = imgsvd.load(saved(RGB, "JPEG", exif=exif, dpi=(in_header, in_header)))
    assert passed_on(picture, "tiff").info["dpi"] == (expected, expected)
    assert b"Ann" not in stripped(picture.metadata).exif


def iptc(encoding="utf-8", **more):
    datasets = [(0, "\0\4"), (80, "Zoë <& Co>"), (116, "© Zoë"), (120, "A cat"), (25, "cat"), (25, "pet")]
    datasets += [(90, "SECRET"), (92, "SECRET"), (95, "SECRET"), (101, "SECRET"), (55, "20200102"), (60, "030405+0100")]
    datasets += [(int(name[1:]), text) for name, text in more.items()]
    encoded = [(number, text.encode(encoding)) for number, text in datasets]
    return b"".join(struct.pack(">BBBH", 0x1C, 2, number, len(text)) + text for number, text in encoded)


def resource(block):
    return b"8BIM\x03\xed\x03abc\0\0\0\1x\0" + b"8BIM\4\4\0\0" + struct.pack(">I", len(block)) + block


def photoshop(block):
    return segment(0xED, b"Photoshop 3.0\0" + block)


def as_hexadecimal(kind, block):
    return f"Raw profile type {kind}\0\n{kind}\n{len(block):8}\n{block.hex()}\n".encode()


WITH_IPTC = {
    "JPEG": jpeg_with(photoshop(resource(iptc()))),
    "Western encoding": jpeg_with(photoshop(resource(iptc("cp1252")))),
    "two segments": jpeg_with(photoshop(resource(iptc())[:60]), photoshop(resource(iptc())[60:])),
    "beside XMP": jpeg_with(photoshop(resource(iptc())), xmp=packet("<d:description>A cat</d:description>")),
    "TIFF": tiff(RGB, extratags=[(33723, 7, len(iptc()), iptc())]),
    "TIFF from Photoshop": tiff(RGB, extratags=[(34377, 1, len(resource(iptc())), resource(iptc()))]),
    "PNG": png(1, 1, 8, 0, [b"\0"], tEXt=as_hexadecimal("iptc", iptc())),
    "PNG from Photoshop": png(1, 1, 8, 0, [b"\0"], tEXt=as_hexadecimal("8bim", resource(iptc()))),
}


@pytest.mark.parametrize("kind", WITH_IPTC)
def test_iptc_is_kept_without_its_places(kind):
    picture = imgsvd.load(WITH_IPTC[kind])
    assert (has_location(picture.metadata), picture.notices) == (True, ())
    xmp = passed_on(picture, "jpg").info["xmp"]
    assert [values(xmp, name) for name in ("creator", "rights", "description", "subject", "DateCreated")] == [
        ["Zoë <& Co>"],
        ["© Zoë"],
        ["A cat"],
        ["cat", "pet"],
        ["2020-01-02T03:04:05+01:00"],
    ]
    assert b"SECRET" not in xmp


def test_iptc_that_finds_no_place_is_named():
    data = jpeg_with(photoshop(resource(iptc(n27="SECRET"))), xmp=packet("<d:description>A dog</d:description>"))
    picture = imgsvd.load(data)
    assert values(picture.metadata.xmp, "description") == ["A dog"]
    assert "IPTC field 2:27, a second dc:description" in picture.notices[0]


def test_png_text_is_kept_and_written_again_as_text():
    info = PngImagePlugin.PngInfo()
    info.add_text("Author", "Zoë")
    info.add_text("Copyright", "CC BY\x07", zip=True)
    info.add_itxt("Title", "夏", "ja", zip=True)
    for key, text in {"Keywords": "cat, pet", "Software": "Brush", "Location": "SECRET", "seed\x1b": "SECRET"}.items():
        info.add_text(key, text)
    info.add_text("date:create", "2020-01-02")
    info.add_text("icc:model", "sRGB")
    picture = imgsvd.load(saved(RGB, "PNG", pnginfo=info))
    assert picture.notices == (r"some metadata is dropped: the text 'seed\x1b'",)
    result = passed_on(picture, "png")
    assert [result.text[key] for key in ("Author", "Copyright", "Title")] == ["Zoë", "CC BY", "夏"]
    assert (values(result.info["xmp"], "subject"), result.getexif()[Tag.Software]) == (["cat", "pet"], "Brush")
    assert "SECRET" not in str(result.info)
    again = imgsvd.load(image_bytes(picture, "png"))
    assert (again.metadata, again.notices) == (picture.metadata, ())


@pytest.mark.parametrize("format", ["JPEG", "GIF"])
def test_a_comment_is_kept(format):
    assert passed_on(imgsvd.load(saved(SMOOTH, format, comment=b"hello")), "png").text["Comment"] == "hello"


def with_extension(extension, digest=None):
    own = hashlib.md5(extension).hexdigest().upper().encode()
    start = b"http://ns.adobe.com/xmp/extension/\0" + own + struct.pack(">I", len(extension))
    parts = [start + struct.pack(">I", at) + extension[at : at + 60_000] for at in range(0, len(extension), 60_000)]
    pointer = f'xmlns:n="http://ns.adobe.com/xmp/note/" n:HasExtendedXMP="{digest or own.decode()}"'
    return jpeg_with(*(segment(0xE1, part) for part in reversed(parts)), xmp=packet("<d:title>Cat</d:title>", pointer))


ESSAY = " ".join(map(str, range(30_000)))


def test_extended_xmp_is_kept_without_its_places_and_written_again():
    picture = imgsvd.load(
        with_extension(packet(f"<d:description>{ESSAY}</d:description><p:By>Ann</p:By>", 'p:City="X"'))
    )
    picture = replace(picture, metadata=without_location(picture.metadata))
    assert (picture.notices, format_notices(picture, "jpg")) == ((), [])
    written = image_bytes(picture, "jpg")
    assert values(Image.open(io.BytesIO(written)).info["xmp"], "By") == ["Ann"]  # for readers that skip the extension
    for xmp in (picture.metadata.xmp, imgsvd.load(written).metadata.xmp):
        assert [values(xmp, name) for name in ("title", "description", "By")] == [["Cat"], [ESSAY], ["Ann"]]
        assert b"City" not in xmp
        assert b"HasExtendedXMP" not in xmp


@pytest.mark.parametrize(
    "data",
    [
        with_extension(packet("<p:Note>SECRET</p:Note>"), digest="0" * 32),
        with_extension(packet("<p:Note>SECRET</p:Note>")[:-9]),
        with_extension(packet("", 'xmlns:g="http://ns.google.com/photos/1.0/image/" g:Data="SECRET"')),
    ],
    ids=["of an earlier version", "cut", "the photo before it was blurred"],
)
def test_an_extension_that_must_not_be_kept_is_named(data):
    picture = imgsvd.load(data)
    assert b"SECRET" not in picture.metadata.xmp
    assert "XMP" in picture.notices[0]


def test_a_private_exif_tag_is_dropped_with_a_notice():
    exif = Image.Exif()
    exif.update({Tag.Make: "Maker", 50_000: "the lab's own field", 0xEA1C: bytes(20)})
    picture = imgsvd.load(saved(SMOOTH, "JPEG", exif=exif))
    assert picture.notices == ("some metadata is dropped: EXIF tag 50000",)
    assert b"Maker" in picture.metadata.exif
