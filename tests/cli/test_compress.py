"""compress, decompress and info, used as from a terminal."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from command_line import PHOTO, assert_one_line, files, save
from PIL import ExifTags, Image
from skimage.metrics import peak_signal_noise_ratio

import imgsvd
from imgsvd.cli.compress import parse_size
from imgsvd.files.images.export import image_bytes
from imgsvd.files.metadata import icc

PROFILE = icc.rgb_profile("Display P3", icc.PRIMARIES[12], icc.tone_curve(icc.SRGB_CURVE))


def test_the_round_trip_reports_real_sizes_and_measured_quality(cli):
    (record,) = cli("compress photo.png --json").json["files"]
    assert cli("decompress photo.isvd").status == 0
    assert files() == ["photo.decoded.png", "photo.isvd", "photo.png"]
    assert record["input_bytes"] == Path("photo.png").stat().st_size
    assert record["output_bytes"] == Path("photo.isvd").stat().st_size
    assert record["psnr"] == pytest.approx(peak_signal_noise_ratio(PHOTO, imgsvd.load("photo.decoded.png").pixels))


@pytest.mark.parametrize(
    ("line", "advice"),
    [("compress photo.png out.isvd", "-o out.isvd"), ("compress photo.png other.png -o out.isvd", "give a folder")],
)
def test_a_misplaced_output_name_is_caught_before_the_work(cli, line, advice):
    assert_one_line(cli(line), 2, advice)
    assert files() == ["photo.png"]


def test_the_targets_reach_the_codec(cli):
    def record(target):
        return cli(f"compress photo.png -f --json {target}").json["files"][0]

    assert record("-q 30")["output_bytes"] < record("")["output_bytes"] == record("-q 75")["output_bytes"]
    assert 700 < record("--size 0.8kB")["output_bytes"] <= 800
    assert 36 <= record("--psnr 36")["psnr"] < 37
    assert record("-k full")["psnr"] is None


def test_a_target_out_of_reach_is_one_line(cli):
    assert_one_line(cli("compress photo.png --size 5"), 1, "photo.png: ")
    assert files() == ["photo.png"]


@pytest.mark.parametrize(
    ("text", "size"), [("5000", 5000), ("200kB", 200_000), ("1.1 MB", 1_100_000), ("2KiB", 2048), ("8.2k", 8200)]
)
def test_sizes_count_in_thousands(text, size):
    assert parse_size(text) == size


def test_several_ranks_give_a_file_each_and_a_lower_rank_can_be_read(cli):
    result = cli("compress photo.png -k 3,20,999 -o ranks")
    assert_one_line(result, 0, "rank 999", "64")
    assert files("ranks") == ["photo-rank-003.isvd", "photo-rank-020.isvd", "photo-rank-064.isvd"]
    assert cli("decompress ranks/photo-rank-020.isvd -k 3 -o low.png").status == 0
    assert peak_signal_noise_ratio(imgsvd.approximate(PHOTO, 3), imgsvd.load("low.png").pixels) > 38
    assert_one_line(cli("decompress ranks/photo-rank-003.isvd -k 4"), 1, "photo-rank-003.isvd", "3")


def test_the_default_never_writes_a_larger_file(cli):
    save("dot.pbm", np.random.default_rng(0).integers(0, 2, (64, 64)).astype(bool))
    assert_one_line(cli("compress dot.pbm"), 3, "dot.pbm", "skipped", "-q 75")
    assert cli("compress dot.pbm photo.png").status == 3
    assert cli("compress dot.pbm absent.png").status == 1
    assert not Path("dot.isvd").exists()
    assert len(cli("compress dot.pbm -o -").out) > Path("dot.pbm").stat().st_size
    assert cli("compress dot.pbm -q 75").status == 0


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("compress photo.png -o x.bmp", "png, jpg"),
        ("compress photo.png -o x.isvd --format jpg", "disagree"),
        ("compress photo.png -o x.jpg --psnr 30", "-q or --size"),
        ("compress photo.png -o x.jpg --lossless", "png"),
        ("compress photo.png --format png -q 50", "lossless"),
        ("compress photo.png -q 50 --psnr 30", "only one"),
        ("compress photo.png -q 0", "-q"),
        ("compress photo.png -k 0", "-k"),
        ("compress photo.png -k two", "-k"),
        ("compress photo.png --size big", "--size"),
        ("compress photo.png --size 0", "--size"),
        ("compress photo.png --psnr nan", "--psnr"),
        ("compress photo.png --strip --keep-location", "only one"),
        ("compress photo.png -k 1,2 -o -", "one file"),
        ("compress photo.png -", "only input"),
        ("compress photo.png --colour", "--colour"),
        ("compress", "INPUT"),
        ("info", "FILE"),
        ("info --jsn photo.png", "--json"),
        ("decompress x.isvd -o x.bmp", "png, jpg"),
        ("decompress x.isvd -o x.png --format jpg", "disagree"),
    ],
)
def test_wrong_usage_is_one_line_and_status_2(cli, line, word):
    assert_one_line(cli(line), 2, word)
    assert files() == ["photo.png"]


@pytest.mark.parametrize("command", ["compress", "decompress", "info"])
def test_a_missing_empty_cut_or_foreign_file_is_one_line_and_no_output(cli, command):
    whole = Path("photo.png").read_bytes() if command == "compress" else imgsvd.encode(PHOTO)
    for name, data in {"empty": b"", "cut": whole[:300], "foreign": b"%PDF-1.7 " * 9}.items():
        Path(name).write_bytes(data)
    for name, cause in {"absent": "no such file", "empty": "empty", "cut": "cut short", "foreign": "not an"}.items():
        assert_one_line(cli(command, name), 1, f"{name}: ", cause)
    assert files() == ["cut", "empty", "foreign", "photo.png"]


def test_outputs_are_replaced_only_by_force_and_inputs_never(cli):
    Path("photo.isvd").write_bytes(b"old")
    assert_one_line(cli("compress photo.png"), 1, "photo.isvd", "--force")
    assert Path("photo.isvd").read_bytes() == b"old"
    assert cli("compress photo.png -f").status == 0
    assert_one_line(cli("compress photo.isvd -f"), 1, "never replaced")
    assert_one_line(cli("compress photo.png -o photo.png/x.isvd"), 1, "not a folder")


def test_inputs_that_would_share_an_output_keep_their_suffixes_or_are_refused(cli):
    save("a.jpg"), save("a.png"), save("x/a.png")
    assert cli("compress a.jpg photo.png a.png ./photo.png -q 50").status == 0
    assert [name for name in files() if name.endswith("isvd")] == ["a.jpg.isvd", "a.png.isvd", "photo.isvd"]
    result = cli("compress a.png x/a.png -o out")
    assert (result.status, ["would both become" in line for line in result.messages]) == (1, [True, True])


def test_a_tree_is_mirrored_and_one_bad_file_stops_no_other(cli):
    save("in/a.png"), save("in/deep/er/a.BMP"), save("in/unnamed", format="PNG")
    for name in ("in/bad.jpg", "in/notes.txt", "in/._a.png"):
        Path(name).write_text("text")
    result = cli("compress -r in -o out -j 2")
    assert_one_line(result, 1, "bad.jpg")
    assert b"3 done, 1 failed, 1 of other kinds" in result.out.splitlines()[-1]
    assert files("out") == ["a.isvd", "deep/er/a.isvd", "unnamed.isvd"]
    assert cli("decompress -r out -o back --format tiff").status == 0
    assert files("back") == ["a.decoded.tiff", "deep/er/a.decoded.tiff", "unnamed.decoded.tiff"]


def test_several_folders_keep_their_names_and_need_r(cli):
    save("x/a.png"), save("y/a.png")
    assert_one_line(cli("compress x"), 1, "add -r")
    assert cli("compress -r x y -o out").status == 0
    assert files("out") == ["x/a.isvd", "y/a.isvd"]
    assert_one_line(cli("decompress -r x"), 1, "nothing to decompress")


def test_the_number_of_cores_does_not_change_the_bytes(cli):
    assert cli("compress photo.png -j 1 -o -").out == cli("compress photo.png -j 3 -o -").out


def test_pipes_carry_only_the_file(cli):
    packed = cli("compress - --json", stdin=Path("photo.png").read_bytes())
    assert json.loads("".join(packed.messages))["files"][0]["output_bytes"] == len(packed.out)
    unpacked = cli("decompress -", stdin=packed.out)
    np.testing.assert_array_equal(imgsvd.load(unpacked.out).pixels, imgsvd.decode(packed.out))
    assert cli("info - --json", stdin=packed.out).json["files"][0]["width"] == 96
    assert files() == ["photo.png"]


def test_several_pictures_need_a_frame(cli):
    save("two.gif", save_all=True, append_images=[Image.new("L", (96, 64))])
    assert_one_line(cli("compress two.gif"), 1, "2 pictures", "--frame")
    save("two.tif", save_all=True, append_images=[Image.new("L", (5, 4))])
    assert_one_line(cli("compress two.tif --strip"), 1, "unlike", "--frame")
    assert cli("compress two.tif --frame 2").status == 0
    assert imgsvd.load("two.isvd").pixels.shape == (4, 5)


@pytest.mark.parametrize(
    ("option", "camera", "place"), [("", True, False), ("--keep-location", True, True), ("--strip", False, False)]
)
def test_the_location_is_dropped_unless_asked_for(cli, option, camera, place):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Make: "Maker", ExifTags.Base.Orientation: 6, ExifTags.IFD.GPSInfo: {1: "N"}})
    save("trip.jpg", exif=exif, xmp=b'<x City="Paris" Rating="5"/>', icc_profile=PROFILE, quality=100)
    result = cli(f"compress trip.jpg {option}")
    assert any("location" in line for line in result.messages) == (option == "")
    assert cli("info trip.isvd --json").json["files"][0]["location"] == place
    cli("decompress trip.isvd -o back.jpg")
    with Image.open("back.jpg") as back:
        assert (back.size, back.info["icc_profile"]) == ((64, 96), PROFILE)
        xmp, tags = back.info.get("xmp", b""), back.getexif()
    assert (ExifTags.Base.Make in tags, b"Rating" in xmp) == (camera, camera)
    assert (ExifTags.IFD.GPSInfo in tags, b"Paris" in xmp) == (place, place)
    assert ExifTags.Base.Orientation not in tags


def test_depth_alpha_profile_and_gamma_survive_and_gray_drops_the_rgb_profile(cli):
    pixels = np.dstack([PHOTO, PHOTO[::-1, :, 0] | 1]) * np.uint16(251)
    metadata = imgsvd.Metadata(icc=PROFILE, gamma=0.5)
    Path("deep.png").write_bytes(image_bytes(imgsvd.Picture(pixels, metadata), "png"))
    cli("compress deep.png -q 95"), cli("decompress deep.isvd")
    back = imgsvd.load("deep.decoded.png")
    assert (back.metadata, back.pixels.dtype) == (metadata, np.uint16)
    np.testing.assert_array_equal(back.pixels[..., 3], pixels[..., 3])
    assert peak_signal_noise_ratio(pixels[..., :3], back.pixels[..., :3]) > 35
    assert_one_line(cli("decompress deep.isvd --format webp"), 0, "16 bits")
    gray = imgsvd.load(cli("compress deep.png --gray -o -").out)
    assert (gray.pixels.shape, gray.metadata.icc) == ((64, 96, 2), None)


def test_a_size_that_the_format_cannot_hold_is_refused(cli):
    Path("wide.isvd").write_bytes(imgsvd.encode(np.zeros((1, 16_384), np.uint8)))
    assert_one_line(cli("decompress wide.isvd --format webp"), 1, "16,383")


def test_info_accounts_for_every_byte(cli):
    cli("compress photo.png -k 5")
    (record,) = cli("info photo.isvd --json").json["files"]
    assert sum(record["parts"].values()) == record["bytes"] == Path("photo.isvd").stat().st_size
    assert (record["width"], record["height"], record["layout"], record["rank"]) == (96, 64, "rank", 5)
    result = cli("info absent.isvd photo.isvd")
    assert result.status == 1
    assert "96×64, RGB, 8 bits" in result.out.decode()


def test_names_are_shown_as_typed(cli):
    name = "[red]$a$ 照片 :smile:.png"
    shutil.copy("photo.png", name)
    assert name in cli("compress", name).out.decode()
    assert "\\x1b[2Jx" in cli("compress", "\x1b[2Jx").messages[0]
