"""What happens to EXIF and XMP, read back with Pillow and ElementTree."""

import io
import struct
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from imgsvd import Metadata
from imgsvd.files.metadata.exif import Exif
from imgsvd.files.metadata.policy import for_upright, has_location, location_notice, without_location

Tag, IFD = ExifTags.Base, ExifTags.IFD


def camera_exif(order="<", gps=True):
    exif = Image.Exif()
    exif.endian = order
    exif[Tag.Make], exif[Tag.Orientation], exif[Tag.Copyright] = "Maker", 6, "The author"
    exif[Tag.XMLPacket], exif[0xC7AA] = b"<x City='SECRET'/>", b"SECRET in a private tag"
    exif[IFD.Exif] = {
        Tag.ExposureTime: 0.125,
        Tag.ExifImageWidth: 40,
        Tag.MakerNote: b"SECRET in the maker's note",
        0x9999: "SECRET in a maker's tag",
    }
    if gps:
        exif[IFD.GPSInfo] = {1: "N", 2: (48.0, 51.0, 29.0), 28: b"SECRET area"}
    return exif.tobytes()[6:]


def parsed(data):
    exif = Image.Exif()
    exif.load(data)
    return exif


def packet(attributes="", elements="", **namespaces):
    namespaces |= {"dc": "http://purl.org/dc/elements/1.1/", "p": "http://example.org/any/"}
    declared = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in namespaces.items())
    return (
        '<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f"<rdf:Description {declared} {attributes}><dc:title>Été 夏</dc:title>{elements}</rdf:Description>"
        '</rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()


def title(xmp):
    return ElementTree.fromstring(xmp).findtext(".//{*}title")


@pytest.mark.parametrize("order", "<>")
def test_no_byte_of_the_location_stays_in_exif_and_the_rest_does(order):
    result = without_location(Metadata(exif=camera_exif(order)))
    exif = parsed(result.exif)
    assert b"SECRET" not in result.exif
    assert struct.pack(f"{order}II", 51, 1) not in result.exif
    assert IFD.GPSInfo not in exif
    assert (exif[Tag.Make], exif[Tag.Copyright]) == ("Maker", "The author")
    assert exif.get_ifd(IFD.Exif)[Tag.ExposureTime] == 0.125
    assert without_location(result) == result


def test_upright_exif_keeps_the_location_and_the_maker_note_in_its_place():
    before = camera_exif()
    after = for_upright(Metadata(exif=before), 30, 40).exif
    exif = parsed(after)
    assert exif.get_ifd(IFD.GPSInfo)[2] == (48, 51, 29)
    assert exif.get_ifd(IFD.Exif)[Tag.ExifImageWidth] == 30
    assert Tag.Orientation not in exif
    assert after.index(b"SECRET in the maker's note") == before.index(b"SECRET in the maker's note")


def test_the_thumbnail_is_dropped():
    first = struct.pack("<HHHI4sI", 1, Tag.Make, 2, 4, b"abc\0", 26)
    second = struct.pack("<HHHIIHHIII", 2, 0x0201, 4, 1, 56, 0x0202, 4, 1, 9, 0)
    block = b"II*\0\x08\0\0\0" + first + second + b"THUMBNAIL"
    assert parsed(block).get_ifd(IFD.IFD1)[0x0202] == 9
    result = for_upright(Metadata(exif=block), 1, 1).exif
    assert b"THUMBNAIL" not in result
    assert dict(parsed(result)) == {Tag.Make: "abc"}


@pytest.mark.parametrize("form", ["attribute", "element", "structure", "default namespace"])
@pytest.mark.parametrize(
    "name",
    ["GPSLatitude", "GpsLongtitude", "City", "State", "CountryCode", "Location", "LocationCreated", "lat", "coverage"],
)
def test_places_leave_xmp_in_any_form_under_any_prefix(name, form):
    xmp = {
        "attribute": packet(f'p:{name}="SECRET"'),
        "element": packet(elements=f"<p:{name}>SECRET</p:{name}>"),
        "structure": packet(elements=f'<p:{name}><rdf:Bag><rdf:li p:Name="SECRET"/></rdf:Bag></p:{name}>'),
        "default namespace": packet(elements=f'<{name} xmlns="http://example.org/other/">SECRET</{name}>'),
    }[form]
    assert has_location(Metadata(xmp=xmp))
    result = without_location(Metadata(xmp=xmp)).xmp
    assert b"SECRET" not in result
    assert title(result) == "Été 夏"


def test_xmp_in_utf16_is_cleaned_too():
    result = without_location(Metadata(xmp=packet('p:City="SECRET"').decode().encode("utf-16"))).xmp
    assert result is not None
    assert b"SECRET" not in result.replace(b"\0", b"")


def test_xmp_without_a_place_stays_byte_for_byte():
    metadata = Metadata(xmp=packet('p:Opacity="1" p:Displacement="2" p:CiAdrCity="Oslo"'))
    assert without_location(metadata) == for_upright(metadata, 1, 1) == metadata
    assert location_notice(metadata) is None


def test_nothing_in_xmp_is_left_pointing_to_a_gain_map_a_thumbnail_or_a_turn():
    xmp = packet(
        'g:Version="1.0" p:Orientation="6"',
        '<c:Directory><rdf:Seq><rdf:li i:Semantic="GainMap"/></rdf:Seq></c:Directory><p:Thumbnails>/9j/</p:Thumbnails>',
        g="http://ns.adobe.com/hdr-gain-map/1.0/",
        c="http://ns.google.com/photos/1.0/container/",
        i="http://ns.google.com/photos/1.0/container/item/",
    )
    result = for_upright(Metadata(xmp=xmp), 1, 1).xmp
    assert not [
        word for word in (b"gain", b"container", b"directory", b"orientation", b"/9j/") if word in result.lower()
    ]
    assert title(result) == "Été 夏"


@pytest.mark.parametrize(
    "xmp",
    [
        b"GPSLatitude=SECRET",
        packet('p:City="SECRET"')[:-40],
        b'<!DOCTYPE x [<!ENTITY place "SECRET">]><x>&place;</x>',
        b'<?xml version="1.0" encoding="none"?><x City="SECRET"/>',
        b"<a>" * 5000 + b"SECRET" + b"</a>" * 5000,
        b"<City>SECRET</City>",
    ],
    ids=["not XML", "cut", "entities", "unknown encoding", "too deep", "nothing else"],
)
def test_what_cannot_be_read_is_not_passed_on(xmp):
    assert without_location(Metadata(exif=b"SECRET", xmp=xmp, srgb=True)) == Metadata(srgb=True)


def test_the_notice_says_what_is_dropped():
    assert "location where" in location_notice(Metadata(exif=camera_exif()))
    assert "maker's notes" in location_notice(Metadata(exif=camera_exif(gps=False)))
    assert location_notice(without_location(Metadata(exif=camera_exif()))) is None


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 399), st.integers(0, 255)), max_size=4), st.integers(0, 600))
def test_damaged_exif_never_crashes_or_keeps_a_gps_directory(changes, length):
    data = bytearray(camera_exif())
    for place, value in changes:
        data[place % len(data)] = value
    metadata = Metadata(exif=bytes(data[:length]))
    for result in (without_location(metadata), without_location(for_upright(metadata, 1, 1))):
        assert result.exif is None or not Exif.read(io.BytesIO(result.exif)).gps
