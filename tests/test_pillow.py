import io
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageFile, ImageSequence
from skimage.metrics import peak_signal_noise_ratio

import imgsvd
import imgsvd.pillow
from imgsvd import encode_stack
from imgsvd.codec.container import HEADER_BYTES
from imgsvd.files.metadata import icc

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


NOISE = np.random.default_rng(0).integers(0, 256, (16, 24, 4), np.uint8)


def test_lossless_and_max_error_are_the_librarys():
    pixels = NOISE.copy()
    pixels[:4, :, 3] = 0
    np.testing.assert_array_equal(opened(saved(Image.fromarray(pixels), lossless=True)), pixels)
    bounded = opened(saved(Image.fromarray(NOISE[..., :3]), max_error=2))
    assert np.abs(np.asarray(bounded, int) - NOISE[..., :3]).max() == 2


def test_with_no_target_the_default_is_the_librarys():
    measurement = NOISE[..., 0] * np.uint16(37)
    np.testing.assert_array_equal(opened(saved(Image.fromarray(measurement))), measurement)
    mask = np.kron(NOISE[..., 0] % 5, np.ones((4, 4), np.uint8))
    assert saved(Image.fromarray(mask)) == imgsvd.encode(mask)


def test_a_conversion_on_the_way_in_is_told():
    with pytest.warns(UserWarning, match="rounded to 16 bits"):
        saved(Image.fromarray(NOISE[..., 0] / np.float32(256)), lossless=True)
    with pytest.raises(OSError, match="differ too little"):
        saved(Image.fromarray(NOISE[..., 0] * np.float32(1e-9)), lossless=True)


def test_the_resolution_goes_along_unless_another_is_given():
    image = opened(saved(IMAGE, dpi=[204, 98], rank=1))
    assert image.info["dpi"] == opened(saved(image, rank=1)).info["dpi"] == (204, 98)
    assert opened(saved(image, dpi=(300, 300), rank=1)).info["dpi"] == (300, 300)
    assert "dpi" not in opened(saved(image, dpi=None, rank=1)).info


FRAMES = np.moveaxis(NOISE, 2, 0)


@pytest.mark.parametrize(
    ("frames", "mode"),
    [
        (FRAMES, "L"),
        (FRAMES * np.uint16(250), "I;16"),
        (FRAMES - np.int16(99), "I"),
        (np.stack([FRAMES] * 3, 3), "RGB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_seeking_reaches_each_frame_of_a_stack(frames, mode, tmp_path):
    (tmp_path / "a.isvd").write_bytes(encode_stack(frames, lossless=True))
    with Image.open(tmp_path / "a.isvd") as image:
        assert (image.mode, image.n_frames) == (mode, 4)
        image.seek(2)
        np.testing.assert_array_equal(image, frames[2])
        np.testing.assert_array_equal([np.array(frame) for frame in ImageSequence.Iterator(image)], frames)


def test_a_stack_of_floats_opens_as_floats_unless_it_is_in_colour():
    floats = FRAMES / np.float32(7) - 9
    np.testing.assert_allclose(opened(encode_stack(floats, max_error=0.01)), floats[0], atol=0.01)
    with pytest.raises(OSError, match="decode_stack"):
        opened(encode_stack(np.stack([floats] * 3, 3), max_error=1))


def test_saving_several_frames_names_the_way():
    assert saved(IMAGE, save_all=True, rank=1) == saved(IMAGE, rank=1)
    with pytest.raises(ValueError, match="encode_stack"):
        saved(IMAGE, save_all=True, append_images=[IMAGE])


def test_the_private_names_that_the_plugin_uses_are_still_pillows():
    image = Image.new("L", (1, 1))
    image._size, image._mode = (3, 2), "RGB"
    assert (image.size, image.mode) == ((3, 2), "RGB")
    assert callable(ImageFile.ImageFile._open)
    assert ImageFile._Tile._fields == ("codec_name", "extents", "offset", "args")
    assert (ImageFile.PyDecoder("L").pulls_fd, imgsvd.pillow._Decoder("L").pulls_fd) == (False, True)


def test_no_other_module_uses_pillows_private_names():
    private = re.compile(r"\b(Image\w*|\w+ImagePlugin|image)\.(_[a-zA-Z]|core\b|im\b|tile\b)|from PIL\S* import .*\b_")
    package = Path(imgsvd.__file__).parent
    users = [path for path in package.rglob("*.py") if private.search(path.read_text(encoding="utf-8"))]
    assert users == [package / "pillow.py"]
