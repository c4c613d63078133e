"""imgsvd sweep, used as from a terminal."""

import csv
import errno
import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

import imgsvd
from imgsvd.cli import run
from imgsvd.files.images.export import image_bytes
from imgsvd.rank_sweep.folder import Row, earlier_files

SAMPLES = Path(__file__).parents[2] / "sample_images"
PHOTO = imgsvd.load(SAMPLES / "chelsea.png").pixels[80:144, 130:226]
FOLDER = Path("photo-ranks")
FIGURES = {"grid.png", "chart.png", "report.csv"}


@pytest.fixture
def sweep(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds photo.png. Gives its status, its output and its lines of messages."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PHOTO).save("photo.png")

    def call(line, *more):
        status = run(["sweep", *line.split(), *more])
        out, err = capsys.readouterr()
        return status, out, [message for message in err.splitlines() if "compiling" not in message]

    return call


def names(folder=FOLDER):
    return {path.name for path in folder.iterdir()}


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def report():
    return list(csv.DictReader((FOLDER / "report.csv").read_text().splitlines()))


def write_report(*ranks, header=Row._fields):
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "report.csv").write_text("\n".join([",".join(header), *map(str, ranks)]))


def test_default_run_writes_every_file_and_reports_real_sizes(sweep):
    status, out, messages = sweep("photo.png --gray")
    assert (status, messages) == (0, [])
    assert names() == FIGURES | {f"rank-{k:03}.{suffix}" for k in (1, 20, 40, 60) for suffix in ("png", "isvd")}
    assert ",".join(report()[0]) == "rank,numbers,isvd_bytes,isvd_psnr,jpeg_bytes,psnr,ssim,relative_error,energy"
    gray = np.asarray(Image.fromarray(PHOTO).convert("L"))
    for row in report():
        path = FOLDER / f"rank-{int(row['rank']):03}.png"
        np.testing.assert_array_equal(Image.open(path), imgsvd.approximate(gray, int(row["rank"])))
        assert path.with_suffix(".isvd").stat().st_size == int(row["isvd_bytes"])
        assert f"{float(row['psnr']):.2f} dB" in out


def test_json_is_strict_and_all_options_work_together(sweep):
    status, out, messages = sweep(
        "photo.png -k 2 -k 500 --energy 50% --zoom 8,8,20,20 --animate --format jpg -o a/b --json"
    )
    document = json.loads(out, parse_constant=pytest.fail)
    assert status == 0
    assert messages == ["note: photo.png: rank 500 is above the smaller side, 64; using the full rank, 64"]
    assert ([row["rank"] for row in document["rows"]], document["energy_rank"]) == ([1, 2, 64], 1)
    assert document["rows"][-1]["psnr"] is None
    assert set(map(Path, document["files"])) == set(Path("a/b").iterdir()) >= {Path("a/b/animation.gif")}
    assert Path("a/b/rank-002.jpg").stat().st_size == document["rows"][1]["jpeg_bytes"]


def test_phone_photo_comes_out_upright_with_its_profile_and_without_exif_or_xmp(sweep):
    profile, exif = imgsvd.load(SAMPLES / "rocket.jpg").metadata.icc, Image.Exif()  # Adobe RGB
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "private name"
    Image.fromarray(PHOTO).save("photo.jpg", exif=exif, icc_profile=profile, xmp=b"<x>private name</x>")
    assert sweep("photo.jpg -k full")[0] == 0
    upright = np.rot90(np.asarray(Image.open("photo.jpg")), -1)
    for suffix in ("png", "isvd"):
        picture = imgsvd.load(FOLDER / f"rank-064.{suffix}")
        np.testing.assert_array_equal(picture.pixels, upright)
        assert (picture.metadata.icc, picture.metadata.exif, picture.metadata.xmp) == (profile, None, None)

    shown = imgsvd.sweep(imgsvd.load("photo.jpg"), 1).grid.axes[0].images[0].get_array()
    converted = ImageCms.profileToProfile(
        Image.open("photo.jpg"), ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
    )
    assert (
        np.abs(shown - np.rot90(np.asarray(converted, int), -1)).max() <= 1 < np.abs(shown - upright.astype(int)).max()
    )
    assert imgsvd.sweep(imgsvd.load("photo.jpg"), 1, gray=True).picture(1).metadata.icc is None


def test_16_bits_and_alpha_survive(sweep):
    pixels = np.random.default_rng(0).integers(1, 65536, (12, 16, 4), np.uint16)
    Path("photo.png").write_bytes(image_bytes(imgsvd.Picture(pixels), "png"))
    assert sweep("photo.png -k 1,full")[::2] == (0, [])
    for suffix in ("png", "isvd"):
        np.testing.assert_array_equal(imgsvd.load(FOLDER / f"rank-012.{suffix}").pixels, pixels)
        np.testing.assert_array_equal(imgsvd.load(FOLDER / f"rank-001.{suffix}").pixels[..., 3], pixels[..., 3])
    error = imgsvd.load(FOLDER / "rank-001.png").pixels[..., :3] - pixels[..., :3].astype(float)
    assert float(report()[0]["psnr"]) == pytest.approx(10 * np.log10(65535**2 / np.mean(error**2)))


def test_16_bits_are_scaled_for_webp_with_a_notice(sweep):
    Image.fromarray(PHOTO[..., 0].astype(np.uint16) * 257).save("photo.png")
    _, _, (notice,) = sweep("photo.png -k full --format webp")
    assert "16 bits are scaled" in notice
    np.testing.assert_array_equal(Image.open(FOLDER / "rank-064.webp").convert("L"), PHOTO[..., 0])


def test_first_frame_of_an_animation_is_used_with_a_notice_that_names_the_file_as_typed(sweep):
    first, second = (Image.fromarray(PHOTO[:16, :16, channel]) for channel in (0, 2))
    first.save("[red]照片$a$.gif", save_all=True, append_images=[second])
    assert sweep("[red]照片$a$.gif -k full")[2] == [
        "note: [red]照片$a$.gif: the file holds 2 pictures; using only the first"
    ]
    np.testing.assert_array_equal(Image.open("[red]照片$a$-ranks/rank-016.png").convert("L"), first)


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("missing.png", 1, "no such file"),
        ("empty.png", 1, "empty"),
        ("cut.png", 1, "cut.png"),
        ("foreign.png", 1, "foreign.png"),
        (".", 1, "folder"),
        ("photo.png -k 0", 2, "ranks start at 1"),
        ("photo.png -k 1,x", 2, "'x'"),
        ("photo.png --energy 120%", 2, "--energy"),
        ("photo.png --zoom 1,2,3", 2, "X,Y,W,H"),
        ("photo.png --zoom 1,2,0,0", 2, "X,Y,W,H"),
        ("photo.png --zoom 90,0,20,20", 1, "outside the 96×64 image"),
        ("photo.png --format bmp", 2, "png"),
        ("photo.png -o empty.png/ranks", 1, "not a folder"),
        ("long.png --format webp", 1, "16,383"),
        ("photo.png -o .", 1, "--force"),
        ("grid.png -o . -f", 1, "inputs are never replaced"),
    ],
)
def test_failure_is_one_line_before_the_work_and_changes_nothing(sweep, monkeypatch, line, status, cause):
    png = Path("photo.png").read_bytes()
    for name, content in {"empty": b"", "cut": png[: len(png) // 2], "foreign": b"words\n" * 9, "grid": png}.items():
        Path(f"{name}.png").write_bytes(content)
    Image.new("L", (16_384, 1)).save("long.png")
    monkeypatch.setattr(np.linalg, "svd", lambda *_, **__: pytest.fail("the work began"))
    before = snapshot()
    found, out, (message,) = sweep(line)
    assert (found, out, snapshot()) == (status, "", before)
    assert cause in message


def test_unwritable_folder_is_one_line(sweep, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: not mode & os.W_OK)  # modes alone would not stop root
    status, _, (message,) = sweep("photo.png")
    assert (status, FOLDER.exists()) == (1, False)
    assert "not writable" in message


def test_full_disk_leaves_the_earlier_run_whole(sweep, monkeypatch):
    write_report(1, 7)
    for name in ("rank-001.png", "rank-007.png"):
        (FOLDER / name).write_text("earlier")
    room = iter(range(3))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    before = snapshot()
    status, _, (message,) = sweep("photo.png -k 1 -f")
    assert (status, snapshot()) == (1, before)
    assert "No space left" in message


def test_force_removes_the_ranks_of_the_earlier_report_and_nothing_else(sweep):
    write_report(1, 7, 8, "../photo", "notes.txt")
    kept = {"notes.txt", "rank-009.png", "rank-7.png", "rank-007.txt", "animation.gif"}
    for name in (*kept, "rank-001.jpg", "rank-007.png", "rank-007.isvd"):
        (FOLDER / name).write_text("earlier")
    Path("photo.png").rename(FOLDER / "rank-008.png")
    status, _, (notice,) = sweep("photo-ranks/rank-008.png -o photo-ranks -k 1 -f")
    assert (status, names()) == (0, kept | FIGURES | {"rank-008.png", "rank-001.png", "rank-001.isvd"})
    assert "animation.gif is not from this run" in notice


def test_report_that_no_sweep_wrote_removes_nothing(sweep):
    write_report(7, header=["rank", "team"])
    (FOLDER / "rank-007.png").touch()
    assert earlier_files(FOLDER, []) == []
    (FOLDER / "report.csv").write_bytes(b"\xff\0")
    assert earlier_files(FOLDER, []) == []
