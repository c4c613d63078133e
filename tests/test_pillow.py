import io

import numpy as np
import pytest
from PIL import ExifTags, Image
from skimage.metrics import peak_signal_noise_ratio

import imgsvd
import imgsvd.pillow
from imgsvd.codec.container import HEADER_BYTES
from imgsvd.files.images import icc

RAMPS = np.dstack(np.broadcast_arrays(np.arange(48) * 5, np.arange(32)[:, None] * 8, 90, np.arange(48) * 4 + 9))
IMAGE = Image.fromarray(RAMPS.astype(np.uint8))
PROFILE = icc.rgb_profile("Display P3", icc.PRIMARIES[12], icc.tone_curve(icc.SRGB_CURVE))


def saved(image, **options):
    file = io.BytesIO()
    image.save(file, "ISVD", **options)
    return file.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data))


@pytest.mark.parametrize(
    ("mode", "back"),
    [("L", "L"), ("LA", "LA"), ("RGB", "RGB"), ("RGBA", "RGBA"), ("P", "RGBA"), ("1", "L"), ("YCbCr", "RGB")],
)
def test_every_mode_is_saved_by_its_suffix_and_opens_again(mode, back, tmp_path):
    image = IMAGE.convert(mode)
    image.save(tmp_path / "a.isvd", quality=95)
    with Image.open(tmp_path / "a.isvd") as result:
        assert (result.format, result.mode, result.size) == ("ISVD", back, (48, 32))
        np.testing.assert_array_equal(result, imgsvd.load(tmp_path / "a.isvd").pixels)
        assert peak_signal_noise_ratio(np.asarray(image.convert(back)), np.asarray(result)) > 33


@pytest.mark.parametrize("kind", ["<u2", ">u2", "i4"])
def test_16_bit_gray_keeps_its_depth(kind):
    pixels = RAMPS[..., 0] * 251
    result = opened(saved(Image.fromarray(pixels.astype(kind)), rank=32))
    assert result.mode == "I;16"
    np.testing.assert_array_equal(result, pixels)


def test_16_bit_colour_opens_at_8_bits_with_a_warning():
    data = imgsvd.encode((RAMPS * 257).astype(np.uint16), rank=32)
    with pytest.warns(UserWarning, match="16-bit"):
        np.testing.assert_array_equal(opened(data), RAMPS)


def test_opening_reads_only_the_header():
    file = io.BytesIO(saved(IMAGE, icc_profile=PROFILE))
    image = Image.open(file)
    assert (image.size, image.mode, file.tell()) == ((48, 32), "RGBA", HEADER_BYTES)
    assert image.info["icc_profile"] == PROFILE


def test_metadata_outlives_the_file(tmp_path):
    IMAGE.save(tmp_path / "a.isvd", icc_profile=PROFILE)
    with Image.open(tmp_path / "a.isvd") as image:
        image.load()
    assert imgsvd.load(saved(image)).metadata.icc == PROFILE


def test_quality_is_the_librarys():
    assert saved(IMAGE, quality=40) == imgsvd.encode(np.asarray(IMAGE), quality=40) != saved(IMAGE)
    with pytest.raises(ValueError, match="quality"):
        saved(IMAGE, quality=50, psnr=30)


@pytest.mark.parametrize("as_bytes", [False, True])
@pytest.mark.parametrize("keep", [{}, {"keep_location": True}])
def test_exif_is_applied_and_kept_and_its_location_only_on_request(keep, as_bytes):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Make: "Maker", ExifTags.Base.Orientation: 6, ExifTags.IFD.GPSInfo: {1: "N"}})
    result = opened(saved(IMAGE, exif=exif.tobytes() if as_bytes else exif, **keep))
    tags = result.getexif()
    assert (result.size, tags[ExifTags.Base.Make], ExifTags.Base.Orientation in tags) == ((32, 48), "Maker", False)
    assert tags.get_ifd(ExifTags.IFD.GPSInfo) == ({1: "N"} if keep else {})


def test_damage_is_an_error_of_both_libraries():
    image = opened(saved(IMAGE)[:-9])
    with pytest.raises(OSError, match="damaged") as caught:
        image.load()
    assert isinstance(caught.value, imgsvd.Error)
