"""Exact and error-bounded files, the defaults, and lossy copies to hand round."""

from pathlib import Path

import numpy as np
import pytest
from command_line import PHOTO, assert_one_line, files, save
from PIL import Image

import imgsvd

MASK = np.repeat(np.repeat(PHOTO[::4, ::4, 0] // 43, 4, 0), 4, 1)
DEEP = PHOTO[..., 1] * np.uint16(40)


def largest_error(name, pixels):
    return np.abs(imgsvd.load(name).pixels.astype(int) - pixels).max()


@pytest.mark.parametrize(("option", "bound"), [("--lossless", 0), ("--max-error 0", 0), ("--max-error 3", 3)])
def test_a_bound_is_kept_reported_and_stated_by_info(cli, option, bound):
    record = cli(f"compress photo.png {option} --json").record
    assert record["max_error"] == largest_error("photo.isvd", PHOTO) == bound
    assert (record["exact"], record["kind"]) == (bound == 0, None)
    assert cli("info photo.isvd --json").record["max_error"] == bound
    assert ("within 3" in cli("info photo.isvd").text) == (bound == 3)


def test_a_lossy_file_reports_its_largest_error(cli):
    row = cli("compress photo.png").text.splitlines()[2]
    assert int(row.split()[-1]) == largest_error("photo.isvd", PHOTO) > 0


@pytest.mark.parametrize(
    ("pixels", "kind", "words"),
    [
        (PHOTO, "photo", "1 photo at quality 75"),
        (MASK, "drawing", "1 drawing stored exactly"),
        (DEEP, "measurement", "makes a measurement far smaller"),
    ],
    ids=["photo", "mask", "deep"],
)
def test_the_report_says_which_default_was_chosen(cli, pixels, kind, words):
    Image.fromarray(pixels).save("a.png", compress_level=0)
    assert words in cli("compress a.png").text
    assert (largest_error("a.isvd", pixels) == 0) == (kind != "photo")
    assert cli("compress a.png -f --json").record["kind"] == kind


def test_only_the_files_own_values_are_called_exact(cli):
    save("erased.png", np.dstack([DEEP.astype(np.uint8), 255 * (MASK > 2).astype(np.uint8)]))
    for line in ("photo.png --gray --lossless", "erased.png --psnr 300"):
        result = cli(f"compress {line} -f")
        assert (result.status, "inf dB" in result.text, "exact" in result.text) == (0, True, False), line
    assert cli("compress erased.png --lossless -f --json").record["exact"]


def test_a_bound_on_converted_samples_is_refused(cli):
    Image.fromarray(PHOTO).convert("CMYK").save("inks.jpg")
    assert_one_line(cli("compress inks.jpg --lossless"), 1, "inks.jpg", "converts its samples")


@pytest.mark.parametrize("target", ["-k 20", "-q 75", "--max-error 1", ""])
def test_no_file_depends_on_hidden_colour(cli, target):
    alpha = np.full(PHOTO.shape[:2], 255, np.uint8)
    alpha[20:40] = 0
    other = np.where(alpha[..., None] == 0, ~PHOTO, PHOTO)
    save("a.png", np.dstack([PHOTO, alpha])), save("b.png", np.dstack([other, alpha]))
    assert cli(f"compress a.png -o - {target}").out == cli(f"compress b.png -o - {target}").out != b""


@pytest.mark.parametrize(("suffix", "format"), [("jpg", "JPEG"), ("webp", "WEBP"), ("avif", "AVIF")])
def test_a_copy_is_written_to_a_quality_or_a_size(cli, suffix, format):
    cli("compress photo.png -q 95")
    targets = ("", "-q 80", "-q 20", "--size 1.2kB")
    records = [cli(f"decompress photo.isvd -fo a.{suffix} --json {target}").record for target in targets]
    plain, high, low, limited = (record["output_bytes"] for record in records)
    assert plain > high > low
    assert 900 < limited == Path(f"a.{suffix}").stat().st_size <= 1200
    with Image.open(f"a.{suffix}") as copy:
        assert (copy.format, copy.size) == (format, (96, 64))
    assert_one_line(cli(f"decompress photo.isvd -o b.{suffix} --size 20"), 1, "photo.isvd", "at least")
    assert f"b.{suffix}" not in files()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("compress photo.png --lossless --max-error 1", "only one"),
        ("compress photo.png --lossless -q 5", "only one"),
        ("compress photo.png --max-error -1", "--max-error must be a finite number"),
        ("compress photo.png --max-error inf", "--max-error must be a finite number"),
        ("compress photo.png --max-error nan", "--max-error must be a finite number"),
        ("compress photo.png --frame one", "--frame takes a whole number"),
        ("compress photo.png -j 0", "--jobs takes a whole number"),
        ("compress photo.png --copy-rest", "-o"),
        ("compress photo.png --stack", "folder"),
        ("decompress a.isvd -q 50", "jpg, webp and avif"),
        ("decompress a.isvd -o a.png --size 5kB", "jpg, webp and avif"),
        ("decompress a.isvd -o a.jpg -q 101", "--quality takes a whole number"),
        ("decompress a.isvd -o a.jpg -q 5 --size 5kB", "only one"),
    ],
)
def test_wrong_usage_is_told_in_our_own_words(cli, line, words):
    assert_one_line(cli(line), 2, words)


def test_info_says_what_the_svd_does(cli):
    def words(options):
        cli(f"compress photo.png -f {options}")
        return " ".join(cli("info photo.isvd").text.split())

    assert "rank 5: the truncated SVD" in words("-k 5")
    assert "the SVD finds the colour axes, and the discrete cosine transform (DCT)" in words("")
    assert "SVD" not in words("--gray")
