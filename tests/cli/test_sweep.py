"""imgsvd sweep, used as from a terminal."""

import csv
import errno
import gc
import io
import json
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import tifffile
from made_approximations import rounded, unrounded
from PIL import ExifTags, Image, ImageCms

import imgsvd
from imgsvd.cli import run
from imgsvd.codec.picture.rank import read_scheme
from imgsvd.files.images.export import image_bytes
from imgsvd.files.metadata.exif import Exif, Resolution
from imgsvd.linalg.scheme import Scheme
from imgsvd.rank_sweep.folder import earlier_files
from imgsvd.rank_sweep.report.findings import Row

SAMPLES = Path(__file__).parents[2] / "sample_images"
PHOTO = imgsvd.load(SAMPLES / "chelsea.png").pixels[80:144, 130:226]
FOLDER = Path("photo-ranks")
OVERVIEW = {"grid.png", "chart.png", "spectrum.png", "report.csv", "report.tex", "report.md"}
FIGURES = OVERVIEW | {"singular_values.csv", "curve.csv"}


@pytest.fixture
def sweep(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds photo.png. Gives its status, its output and its lines of messages."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PHOTO).save("photo.png")

    def call(line, *more):
        status = run(["sweep", *line.split(), *more])
        out, err = capsys.readouterr()
        return status, out, [message for message in err.splitlines() if "compiling" not in message]

    thresholds = gc.get_threshold()
    yield call
    gc.set_threshold(*thresholds)


@pytest.fixture
def no_earlier_garbage():
    """A sweep of several images collects garbage, and pytest would blame it for files that earlier tests left open."""
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        gc.collect()


def names(folder=FOLDER):
    return {path.name for path in folder.iterdir()}


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def report(path=FOLDER / "report.csv"):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def write_report(*ranks, header=Row._fields[:9]):
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "report.csv").write_text("\n".join([",".join(header), *map(str, ranks)]))


def test_default_run_writes_every_file_and_reports_real_sizes(sweep):
    status, out, messages = sweep("photo.png --gray")
    assert (status, messages) == (0, [])
    assert names() == FIGURES | {f"rank-{k:03}.{suffix}" for k in (1, 20, 40, 60) for suffix in ("png", "isvd")}
    columns = "rank,numbers,isvd_bytes,isvd_psnr,jpeg_bytes,psnr,ssim,relative_error,energy,ratio,rmse,max_error"
    assert ",".join(report()[0]) == f"{columns},mse,mae"
    gray = np.asarray(Image.fromarray(PHOTO).convert("L"))
    for row in report():
        path = FOLDER / f"rank-{int(row['rank']):03}.png"
        np.testing.assert_array_equal(Image.open(path), imgsvd.approximate(gray, int(row["rank"])))
        assert path.with_suffix(".isvd").stat().st_size == int(row["isvd_bytes"])
        assert f"{float(row['psnr']):.2f} dB" in out
        errors = np.asarray(Image.open(path), int) - gray
        assert (float(row["rmse"]), int(row["max_error"])) == (
            pytest.approx(np.sqrt(np.mean(errors**2))),
            abs(errors).max(),
        )
    values = [(int(row["index"]), float(row["gray"])) for row in report(FOLDER / "singular_values.csv")]
    np.testing.assert_allclose(values, list(enumerate(np.linalg.svd(gray.astype(float))[1], 1)), rtol=1e-8)


def test_terminal_table_has_a_key_and_says_which_rank_each_goal_chose(sweep, monkeypatch):
    assert "Frobenius" not in sweep("photo.png -k 1 -o piped")[1]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    _, out, (notice,) = sweep("photo.png -k 1 --ratio 4,500 --error 5% --psnr 30")
    header = out.splitlines()[0]
    assert all(f"\n  {column}  " in out for column in re.split(r" {2,}", header)[1:])
    assert ("Frobenius" in out, "numbers, not bytes" in out) == (True, True)
    assert "Rank 9 is the largest that has a ratio of at least 4." in out  # 64 × 96 ÷ (9 × 161) = 4.24
    assert out.count("is the smallest that") == 2
    assert notice == f"note: photo.png: no rank has a ratio of at least 500; rank 1 has {64 * 96 / (64 + 96 + 1):.2f}"


@pytest.mark.parametrize(
    ("line", "variant"), [("--block 16", {"block": 16}), ("-k 8 --chroma-rank 2", {"chroma_rank": 2})]
)
def test_blocks_and_a_chroma_rank_give_their_pictures_and_files(sweep, line, variant):
    assert sweep(f"photo.png {line} --zoom 8,8,40,30 --residuals --animate")[::2] == (0, [])
    np.testing.assert_array_equal(Image.open(FOLDER / "rank-008.png"), rounded(PHOTO, 8, **variant))
    assert read_scheme((FOLDER / "rank-008.isvd").read_bytes()) == Scheme(64, 96, 3, **variant)


@pytest.mark.parametrize("option", ["", "--stack"])
def test_two_dimensional_npy_of_bytes_is_a_gray_picture(sweep, option):
    np.save("photo.npy", PHOTO[..., 0])
    assert sweep(f"photo.npy -k 3 {option}")[::2] == (0, [])
    np.testing.assert_array_equal(Image.open(FOLDER / "rank-003.png"), rounded(PHOTO[..., 0], 3))


def test_npy_with_its_colours_last_is_a_picture(sweep):
    np.save("photo.npy", PHOTO)
    assert sweep("photo.npy -k 3")[::2] == (0, [])
    np.testing.assert_array_equal(Image.open(FOLDER / "rank-003.png"), rounded(PHOTO, 3))


def test_axes_name_the_bands_of_a_stack(sweep):
    np.save("photo.npy", PHOTO)
    assert sweep("photo.npy --stack --axes YXC -k 1")[::2] == (0, [])
    exact = unrounded(PHOTO.reshape(-1, 3), 1).reshape(PHOTO.shape)
    np.testing.assert_allclose(np.load(FOLDER / "rank-001.npy"), exact.clip(0, 255), atol=0.501)


def test_an_error_of_one_needs_its_sign(sweep):
    assert "1% or 100%" in sweep("photo.png --error 5,1")[2][0]


def test_two_norm_chooses_the_rank_and_is_in_every_table(sweep):
    _, out, _ = sweep("photo.png --gray -k 1 --error 1% --norm 2")
    values = np.linalg.svd(np.asarray(Image.fromarray(PHOTO).convert("L"), float))[1]
    rank = int(np.argmax(values / values[0] <= 0.01))
    assert f"Rank {rank} is the smallest that has a relative error of at most 1% in the 2-norm." in out
    assert [float(row["relative_error"]) for row in report()] == pytest.approx(values[[1, rank]] / values[0])
    curve = [float(row["relative_error"]) for row in report(FOLDER / "curve.csv")]
    assert curve == pytest.approx([*values[1:] / values[0], 0])
    for name in ("report.md", "report.tex"):
        text = (FOLDER / name).read_text(encoding="utf-8").replace("\\%", "%")
        assert (f"{values[rank] / values[0]:.2%}" in text, "in the 2-norm" in text) == (True, True)


def test_quiet_tells_only_of_a_loss(sweep):
    Image.fromarray(PHOTO[..., 0].astype(np.uint16) * 257).save("photo.png")
    status, out, (notice,) = sweep("photo.png -k 500 --format webp --quiet")
    assert (status, out, "16 bits are scaled" in notice) == (0, "", True)


@pytest.mark.usefixtures("no_earlier_garbage")
@pytest.mark.parametrize(("line", "folder"), [("-", "stdin-ranks"), ("- photo.png", "ranks/stdin")])
def test_a_dash_reads_a_pipe(sweep, monkeypatch, line, folder):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("photo.png").read_bytes())))
    assert sweep(f"{line} -k 3")[::2] == (0, [])
    np.testing.assert_array_equal(Image.open(f"{folder}/rank-003.png"), rounded(PHOTO, 3))
    status, _, (message,) = sweep("- -o again")  # the pipe is now empty
    assert (status, message.startswith("error: standard input: ")) == (1, True)


@pytest.mark.parametrize(
    ("dtype", "mark"), [("u1", 255), ("u2", 65535), ("i2", -9999), ("f4", -3.4e38), ("f8", np.nan)]
)
def test_one_band_with_no_data_is_a_matrix_with_holes(sweep, dtype, mark):
    band, holes = PHOTO[..., 0].astype(dtype), np.zeros(PHOTO.shape[:2], bool)
    holes[10:30, 20:50] = True
    band[holes] = mark
    tifffile.imwrite("photo.tif", band, metadata=None, extratags=[(42113, "s", 0, str(mark), True)])
    assert sweep("photo.tif -k 3")[0] == run(["decompress", str(FOLDER / "rank-003.isvd"), "-o", "back.npy"]) == 0
    copy, (row,) = np.load(FOLDER / "rank-003.npy"), report()
    for each in (copy, np.load("back.npy")):
        np.testing.assert_array_equal(each[holes], band[holes])
    errors = copy[~holes] - band[~holes]
    assert float(row["mse"]) == pytest.approx(np.mean(errors**2))
    assert float(row["relative_error"]) == pytest.approx(np.linalg.norm(errors) / np.linalg.norm(PHOTO[~holes, 0]))
    assert float(row["mse"]) < 1.2 * np.mean((unrounded(PHOTO[..., 0], 3) - PHOTO[..., 0])[~holes] ** 2)


@pytest.mark.parametrize(
    ("option", "dtype", "scale", "offset"),
    [
        ("", "f8", 1e-3, 0),
        ("--stack", ">f4", 50, -4000),
        ("", "i8", 10**6, -(10**8)),
        ("", "f8", 1e-40, 0),
        ("", "?", 1, 0),
    ],
)
def test_any_other_two_dimensional_npy_is_a_matrix_in_its_own_units(sweep, option, dtype, scale, offset):
    gray = PHOTO[..., 0] > 140 if dtype == "?" else PHOTO[..., 0]
    matrix = (gray.astype(float) * scale + offset).astype(dtype)
    np.save("photo.npy", matrix)
    assert sweep(f"photo.npy -k 3 --residuals {option}")[::2] == (0, [])
    values, exact = np.linalg.svd(matrix.astype(float))[1], unrounded(matrix, 3)
    np.testing.assert_allclose(np.load(FOLDER / "rank-003.npy"), exact, atol=1e-12 * values[0])
    found = [float(row["matrix"]) for row in report(FOLDER / "singular_values.csv")]
    np.testing.assert_allclose(found, values, atol=1e-12 * values[0])
    (row,) = report()
    assert float(row["mse"]) == pytest.approx(np.mean((matrix - exact) ** 2), rel=1e-9, abs=0)
    assert run(["decompress", str(FOLDER / "rank-003.isvd"), "-o", "back.npy"]) == 0
    assert np.mean((matrix - np.load("back.npy")) ** 2) == pytest.approx(float(row["mse"]), rel=0.03, abs=0)


def test_gray_stack_keeps_its_orientation_and_its_resolution(sweep):
    tags = [(274, "H", 1, 6, False)]
    tifffile.imwrite("photo.tif", np.stack([PHOTO, PHOTO[::-1]]), resolution=(300, 150), extratags=tags)
    assert sweep("photo.tif --stack --gray -k 1")[0] == 0
    assert run(["decompress", str(FOLDER / "rank-001.isvd"), "-o", "back.tif"]) == 0
    for path in (FOLDER / "rank-001.tif", "back.tif"):
        with tifffile.TiffFile(path) as file:
            page = file.pages[0]
            assert (page.shape, page.tags.valueof(274), page.resolution) == ((64, 96), 6, (300, 150))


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


@pytest.mark.parametrize("mode", ["L", "RGBA"])
def test_one_pixel_gets_every_figure(sweep, mode):
    Image.fromarray(PHOTO[:1, :1]).convert(mode).save("photo.png")
    assert sweep("photo.png --error 1% --norm 2 --psnr 30 --residuals --animate --quiet") == (0, "", [])
    assert [(row["rank"], row["psnr"]) for row in report()] == [("1", "inf")]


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
    notice = sweep("[red]照片$a$.gif -k full")[2][0]
    assert notice.startswith("note: [red]照片$a$.gif: it holds 2 pictures, and only the first is used")
    np.testing.assert_array_equal(Image.open("[red]照片$a$-ranks/rank-016.png").convert("L"), first)


def test_figures_come_in_each_format_asked_for(sweep):
    assert sweep("photo.png -k 2 --figure-format pdf,SVG --no-titles --residuals")[::2] == (0, [])
    assert not (FOLDER / "grid.png").exists()
    for name in ("grid", "chart", "spectrum", "residuals"):
        assert (FOLDER / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        drawing = (FOLDER / f"{name}.svg").read_text()
        assert ("<svg" in drawing, "photo.png" in drawing) == (True, False)


@pytest.mark.usefixtures("no_earlier_garbage")
def test_several_images_get_a_folder_each_and_one_overview(sweep):
    Image.fromarray(PHOTO[:, :20, 0]).save("PHOTO.bmp")
    status, out, _ = sweep("photo.png PHOTO.bmp -k 1,5 --energy 50% --energy 99.9% --json")
    assert (status, names(Path("ranks"))) == (0, OVERVIEW | {"photo", "PHOTO-2"})
    each = [
        {"image": name, **row}
        for name, folder in (("photo.png", "photo"), ("PHOTO.bmp", "PHOTO-2"))
        for row in report(Path("ranks", folder, "report.csv"))
    ]
    assert (report(Path("ranks/report.csv")), next(iter(report(Path("ranks/report.csv"))[0]))) == (each, "image")
    assert [[mark["energy"] for mark in image["energy_ranks"]] for image in json.loads(out)["images"]] == [
        [0.5, 0.999]
    ] * 2


def test_one_frame_of_a_stack_is_not_captioned_with_the_size_of_the_whole_file(sweep):
    frames = np.random.default_rng(0).integers(0, 256, (30, 12, 16), np.uint8)
    tifffile.imwrite("photo.tif", frames)
    (notice,) = sweep("photo.tif -k 1")[2]
    assert all(words in notice for words in ("only the first is used", "--frame", "--stack"))
    assert sweep("photo.tif -k full --frame 3 --figure-format svg -o third")[::2] == (0, [])
    np.testing.assert_array_equal(Image.open("third/rank-012.png"), frames[2])
    assert f"{len(image_bytes(imgsvd.Picture(frames[2]), 'png'))} B as PNG" in Path("third/grid.svg").read_text()


def test_stack_gets_its_rank_k_stacks_and_component_images(sweep):
    frames = np.stack([np.roll(PHOTO[:24, :32, 0], shift, axis=1) for shift in range(6)]).astype(np.int16) - 100
    np.save("photo.npy", frames)
    assert "add --stack" in sweep("photo.npy -k 1 -o first")[2][0]
    assert sweep("photo.npy --stack -k 2")[::2] == (0, [])
    assert names() == FIGURES | {"components.png", "rank-002.npy", "rank-002.isvd"}
    assert np.abs(np.load(FOLDER / "rank-002.npy") - frames).max() == int(report()[0]["max_error"])
    assert earlier_files(FOLDER, []) == [FOLDER / "rank-002.isvd", FOLDER / "rank-002.npy"]


def test_no_output_depends_on_colour_under_alpha_0(sweep):
    alpha = np.pad(np.zeros((30, 40), np.uint8), ((17, 17), (28, 28)), constant_values=255)
    outputs = []
    for colour in (PHOTO, np.where(alpha[..., None], PHOTO, 7)):
        Image.fromarray(np.dstack([colour, alpha])).save("photo.png")
        assert sweep("photo.png -k 3 --residuals -f")[0] == 0
        outputs.append({path: path.read_bytes() for path in FOLDER.iterdir()})
    assert outputs[0] == outputs[1]


def test_circle_on_a_fax_is_a_circle_in_the_figures():
    y, x = np.mgrid[-1:1:100j, -1:1:200j]
    exif = Exif()
    exif.set_resolution(Resolution(200, 100))
    fax = imgsvd.Picture(np.uint8(255) * (np.hypot(x, y) > 0.8), imgsvd.Metadata(exif=exif.to_bytes()))
    result = imgsvd.sweep(fax, 5)
    for figure in (result.grid, result.residuals):
        box = figure.axes[0].get_window_extent()
        assert box.width == pytest.approx(box.height, abs=1)
    assert result.picture(5).pixel_aspect == 0.5


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_outputs_are_no_more_open_than_the_input(sweep):
    Path("photo.png").chmod(0o600)
    assert sweep("photo.png -k 1")[0] == 0
    assert {path.stat().st_mode & 0o077 for path in FOLDER.iterdir()} == {0}


def test_matplotlib_is_not_loaded_before_the_svd_starts():
    script = "import sys, imgsvd.rank_sweep.experiment, imgsvd.rank_sweep.stacks; print('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"


def test_default_run_loads_only_the_coder_of_rank_files(sweep):
    script = "import sys; from imgsvd.cli import run; run(['sweep', 'photo.png', '-k', '1']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "imgsvd.codec.picture.rank" in loaded
    others = tuple(f"imgsvd.codec.{part}" for part in ("patch", "exact", "stack"))
    light = {"imgsvd.codec.exact", "imgsvd.codec.exact.survey"}  # these need only NumPy
    assert not {name for name in loaded if name.startswith(others)} - light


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
        ("photo.png --energy 90%,x", 2, "'x'"),
        ("photo.png --figure-format png,eps", 2, "'eps'"),
        ("photo.png --data-range 0", 2, "data range"),
        ("photo.png --ratio 2,x", 2, "--ratio"),
        ("photo.png --psnr -3", 2, "--psnr"),
        ("photo.png --error 0", 2, "--error"),
        ("photo.png --block 8 --chroma-rank 2", 2, "only one"),
        ("photo.png --norm 1", 2, "fro, 2"),
        ("photo.png --norm 2 --block 8", 2, "2-norm"),
        ("photo.png --resize 0", 2, "--resize"),
        ("photo.png --resize 20 --zoom 0,0,30,9", 1, "outside the 20×13 image"),
        ("photo.png --frame 2", 1, "no frame 2"),
        ("photo.png --frame 1 --stack", 2, "only one"),
        ("photo.png --stack --animate", 2, "for pictures"),
        ("photo.png cut.png", 1, "cut.png"),
        ("photo.png long.png --zoom 0,0,9,9", 1, "long.png"),
        ("photo.png -o .", 1, "--force"),
        ("grid.png -o . -f", 1, "inputs are never replaced"),
    ],
)
def test_failure_is_one_line_before_the_work_and_changes_nothing(sweep, monkeypatch, line, status, cause):
    png = Path("photo.png").read_bytes()
    for name, content in {"empty": b"", "cut": png[: len(png) // 2], "foreign": b"words\n" * 9, "grid": png}.items():
        Path(f"{name}.png").write_bytes(content)
    Image.new("L", (16_384, 1)).save("long.png")
    for solver in ("svd", "eigh"):
        monkeypatch.setattr(np.linalg, solver, lambda *_, **__: pytest.fail("the work began"))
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


@pytest.mark.parametrize("pixel", [np.uint8(90), np.uint16(3000), np.uint8([9, 99, 200, 100])])
def test_a_picture_of_one_pixel_is_exact_at_rank_1_and_has_every_figure(sweep, pixel):
    Image.fromarray(np.array([[pixel]])).save("photo.png")
    status, out, _ = sweep("photo.png --codecs --animate --residuals --energy 99% --block 2 --zoom 0,0,1,1 --json")
    assert (status, [(row["rank"], row["rmse"]) for row in json.loads(out)["rows"]]) == (0, [(1, 0)])
    assert FIGURES | {"codecs.png", "animation.gif", "residuals.png"} < {path.name for path in FOLDER.iterdir()}
