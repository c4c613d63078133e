"""Smaller pictures, the rank-k picture in one step, and what an export says of itself."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from command_line import PHOTO, assert_one_line, files, save
from PIL import ExifTags, Image

import imgsvd
from imgsvd.linalg.textbook import approximate

SAMPLES = Path(__file__).parents[2] / "sample_images"


def test_resizing_uses_a_good_filter_and_never_enlarges(cli):
    expected = np.asarray(Image.fromarray(PHOTO).resize((48, 32), Image.Resampling.LANCZOS), int)
    cli("compress photo.png --resize 48 --lossless -o small.isvd"), cli("compress photo.png --resize 999 --lossless -f")
    assert cli("decompress photo.isvd --resize 48 -o small.png --json").record["width"] == 48
    for name in ("small.isvd", "small.png"):
        assert np.abs(imgsvd.load(name).pixels - expected).max() <= 1
    np.testing.assert_array_equal(imgsvd.load("photo.isvd").pixels, PHOTO)


def test_hidden_colour_does_not_bleed_into_a_resized_picture(cli):
    pixels = np.full((40, 40, 4), [255, 0, 0, 0], np.uint8)
    pixels[9:31, 9:31] = 0, 0, 255, 255
    save("logo.png", pixels)
    cli("compress logo.png --resize 13 --lossless")
    small = imgsvd.load("logo.isvd").pixels
    assert 0 < (small[..., 3] == 0).mean() < 1
    assert not small[..., 0].any()


def test_a_resized_stack_keeps_its_holes(cli):
    frames = np.moveaxis(PHOTO, 2, 0).astype(np.float32)
    frames[:, :16] = np.nan
    tifffile.imwrite("a.tif", frames, photometric="minisblack")
    cli("compress a.tif --resize 48 --lossless"), cli("decompress a.isvd -o back.tif")
    small = tifffile.imread("back.tif")
    np.testing.assert_array_equal(np.isnan(small), np.isnan(frames[:, ::2, ::2]))
    assert np.nanmean(np.abs(small - frames.reshape(3, 32, 2, 48, 2).mean(axis=(2, 4)))) < 2


@pytest.mark.parametrize("name", ["small.png", "small.jpg", "small.webp"])
def test_a_rank_goes_straight_to_an_ordinary_image(cli, name):
    record = cli(f"compress photo.png -k 5 -o {name} --json").record
    written = np.asarray(Image.open(name), float)
    expected = np.dstack([approximate(channel.astype(float), 5) for channel in np.moveaxis(PHOTO, 2, 0)]).clip(0, 255)
    assert np.abs(written - expected).max() <= (9 if name == "small.jpg" else 0.51)
    assert record["rmse"] == pytest.approx(np.sqrt(np.mean((written - PHOTO) ** 2)))


@pytest.mark.parametrize(("option", "choice"), [("--block 16", {"block": 16}), ("--chroma-rank 2", {"chroma_rank": 2})])
def test_blocks_and_chroma_reach_the_file_and_the_image(cli, option, choice):
    cli(f"compress photo.png -k 4 {option} -f"), cli(f"compress photo.png -k 4 {option} -o small.png")
    assert Path("photo.isvd").read_bytes() == imgsvd.encode(imgsvd.load("photo.png"), rank=4, **choice)
    np.testing.assert_array_equal(Image.open("small.png"), imgsvd.approximate(PHOTO, 4, **choice))
    assert choice.items() <= cli("info photo.isvd --json").record.items()
    assert_one_line(cli(f"compress photo.png {option} -f"), 2, "goes with -k")


def test_an_export_tells_its_quality_and_the_way_to_a_better_or_smaller_one(cli):
    cli(f"compress {SAMPLES / 'coffee.png'} -o coffee.isvd")
    assert_one_line(cli("decompress coffee.isvd"), 0, "far larger", "--size")
    assert_one_line(cli("decompress coffee.isvd --size 8kB -o a.jpg"), 0, "very low quality", "--resize")
    result = cli("decompress coffee.isvd --size 8kB --resize 200 -fo a.jpg")
    quality = cli("decompress coffee.isvd --size 8kB --resize 200 -fo a.jpg --json").record["quality"]
    assert (result.messages, f"at quality {quality}," in result.text) == ([], True)
    cli(f"decompress coffee.isvd -q {quality} --resize 200 -o b.jpg")
    assert Path("a.jpg").read_bytes() == Path("b.jpg").read_bytes()


@pytest.mark.parametrize("target", ["-q 60", "--size 2kB", ""])
@pytest.mark.parametrize("format", ["jpg", "webp"])
def test_a_picture_to_send_takes_one_step_and_is_what_an_exact_file_would_give(cli, format, target):
    record = cli(f"compress photo.png -o a.{format} --resize 80 {target} --json").record
    cli("compress photo.png --lossless"), cli(f"decompress photo.isvd -o b.{format} --resize 80 {target}")
    assert Path(f"a.{format}").read_bytes() == Path(f"b.{format}").read_bytes()
    small = np.asarray(Image.fromarray(PHOTO).resize((80, 53), Image.Resampling.LANCZOS), float)
    assert record["rmse"] == pytest.approx(np.sqrt(np.mean((Image.open(f"a.{format}") - small) ** 2)), abs=0.5)
    assert (record["quality"] is not None and record["output_bytes"] <= 2000) == ("size" in target)


@pytest.mark.parametrize("option", ["", "--keep-location"])
def test_a_folder_to_send_loses_its_places_and_is_not_sent_twice(cli, option):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Make: "Maker", ExifTags.IFD.GPSInfo: {1: "N"}})
    save("in/a.jpg", exif=exif), save("in/a.png"), save("in/deep/b.tif", exif=exif.tobytes())
    first, second = (cli(f"compress -r in -o in/mail --format jpg -q 50 --json {option}") for _ in range(2))
    assert (first.statuses, second.statuses) == (["done"] * 3, ["exists"] * 3)
    assert files("in/mail") == ["a.jpg", "a.png.jpg", "deep/b.jpg"]
    assert any("location" in line for line in first.messages) == (not option)
    for name in ("a.jpg", "deep/b.jpg"):
        with Image.open(f"in/mail/{name}") as sent:
            assert (ExifTags.IFD.GPSInfo in sent.getexif()) == bool(option)


def test_a_stack_is_sent_a_frame_at_a_time_and_an_input_is_never_replaced(cli):
    tifffile.imwrite("a.tif", np.moveaxis(PHOTO, 2, 0), photometric="minisblack")
    assert_one_line(cli("compress a.tif -o a.png"), 1, "--frame")
    assert cli("compress a.tif -o a.png --frame 2").status == 0
    np.testing.assert_array_equal(Image.open("a.png"), PHOTO[..., 1])
    assert_one_line(cli("compress photo.png --format png -f"), 1, "never replaced")
