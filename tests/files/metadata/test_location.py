"""A camera's position is gone from all of a file that comes back, wherever a converter has copied it."""

import io
import json
import struct

import numpy as np
import pytest
import tifffile
from made_images import SMOOTH, restored, saved, tiff
from PIL import Image

import imgsvd
from imgsvd.api.encode import encoding_notices
from imgsvd.codec.target import Target
from imgsvd.files.metadata.location import without_gps_text
from imgsvd.files.metadata.policy import LOCATION_DROPPED, has_location

LATITUDE = (47, 1, 23, 1, 59, 1)


def camera_exif():
    exif = Image.Exif()
    exif[34853] = {1: "N", 2: (47.0, 23.0, 59.0), 3: "E", 4: (8.0, 31.0, 17.0)}
    return Image.open(io.BytesIO(saved(SMOOTH, "JPEG", exif=exif))).getexif()


def without_its_pointer():
    return saved(SMOOTH, "TIFF", exif=camera_exif()).replace(struct.pack("<HH", 34853, 4), struct.pack("<HH", 65000, 4))


def has_position(data):
    return any(struct.pack(f"{order}6I", *LATITUDE) in data for order in "<>") or b"47.39" in data.replace(b"\0", b"")


TEXT = "GPS Latitude: 47.399722"
PREVIEW = saved(SMOOTH, "JPEG", exif=camera_exif())
FILES = {
    "a second page": saved(SMOOTH, "TIFF", exif=camera_exif(), save_all=True, append_images=[Image.fromarray(SMOOTH)]),
    "a rare kind": saved(Image.fromarray(SMOOTH).convert("YCbCr"), "TIFF", exif=camera_exif()),
    "BigTIFF": saved(SMOOTH, "TIFF", exif=camera_exif(), big_tiff=True) + struct.pack(">6I", *LATITUDE),
    "a directory that nothing points to": without_its_pointer(),
    "an embedded JPEG": tiff(SMOOTH, extratags=[(65000, 7, len(PREVIEW), PREVIEW)]),
    "GDAL's metadata": tiff(SMOOTH, extratags=[(42112, "s", 0, '<Item name="EXIF_GPSLatitude">(47.39) (0)</Item>')]),
    "a description": tiff(SMOOTH, description=TEXT),
    "ImageJ's text": tiff(SMOOTH[..., 0], imagej=True, metadata={"Info": TEXT, "Labels": [f"a.jpg\n{TEXT}"]}),
    "tifffile's JSON": tiff(SMOOTH, metadata={"GPSLatitude": 47.399722}),
}


@pytest.mark.parametrize("name", FILES)
def test_the_position_goes_with_a_notice_unless_it_is_asked_for(name):
    data, stack = FILES[name], imgsvd.load_stack(FILES[name])
    assert has_position(data)
    assert restored(data, keep_location=True) == data
    back, stored = restored(data), imgsvd.load_stack(imgsvd.encode_stack(stack))
    assert not has_position(back + repr(dict(stored.origin)).encode() + (stored.metadata.exif or b""))
    np.testing.assert_array_equal(tifffile.imread(io.BytesIO(back)), tifffile.imread(io.BytesIO(data)))
    assert encoding_notices(stack, Target()) == [LOCATION_DROPPED]
    assert (
        encoding_notices(stack, Target(), keep_location=True)
        == encoding_notices(imgsvd.load_stack(back), Target())
        == []
    )


def test_an_envi_header_loses_the_position_and_keeps_its_map(tmp_path):
    header = "ENVI\nsamples = 3\nlines = 2\nbands = 1\ndata type = 1\ninterleave = bsq\n"
    header += "EXIF_GPSLatitude = {(47) (23) (59)}\nmap info = {Geographic Lat/Lon, 1, 1, 8.5, 47.4, 0.1, 0.1}\n"
    (tmp_path / "a.hdr").write_text(header, newline="")
    (tmp_path / "a.img").write_bytes(bytes(range(6)))
    stored = imgsvd.load_stack(imgsvd.encode_stack(imgsvd.load_stack(tmp_path / "a.hdr")))
    assert stored.shell.files[0].data.decode() == header.replace("(47) (23) (59)", "(0 ) (0 ) (0 )")


def test_a_photos_caption_loses_the_position_too():
    exif = Image.Exif()
    exif[0x010E] = f"A heron. {TEXT}"
    picture = imgsvd.load(saved(SMOOTH, "JPEG", exif=exif, comment=TEXT))
    kept = imgsvd.load(imgsvd.encode(picture)).metadata
    assert (has_location(picture.metadata), has_location(kept)) == (True, False)
    assert b"A heron." in kept.exif
    assert not has_position(kept.exif + kept.xmp)


@pytest.mark.parametrize(
    "text",
    [
        "GPS Position : @ deg @' @\" N, @ deg @' @\" E\nISO : 100",
        "exif:GPSLatitude=@/@, @/@\nexif:ISO=100",
        "gps_longitude (deg) = @; gain = 100",
        "[GPS] GPS Altitude:\t@ metres\nWidth: 100",
        "<exif:GPSLatitude>@,@N</exif:GPSLatitude><Width>100</Width>",
        '<M K="GPSLatitude">@&#176; @&apos; @&quot;</M><M K="Width">100</M>',
        "<Key>GPS Longitude</Key><Value>@°</Value><Key>Gain</Key><Value>100</Value>",
        '<a GPSLatitude="@" GPSDestLongitude="@" gain="100"/>',
        '<Item name="GPSLatitude" value="@"/><Item name="Gain" value="100"/>',
        "{'GPSLatitude': (@, @, @), 'ISO': 100}",
    ],
)
def test_only_the_numbers_of_a_gps_field_become_zero(text):
    assert without_gps_text(text.replace("@", "47.5").encode()) == text.replace("@", "0   ").encode()


def test_json_stays_valid():
    fields = {"GPSInfo": {"1": "S", "2": [-47.5, 1e-07, "23° 5'"]}, "shape": [3, 4]}
    assert json.loads(without_gps_text(json.dumps(fields).encode())) == {
        "GPSInfo": {"0": [0, 0, "0 ° 0'"]},
        "shape": [3, 4],
    }
