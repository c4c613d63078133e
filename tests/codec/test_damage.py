import ast
import json
import os
import subprocess
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import imgsvd
from imgsvd.cli import run
from imgsvd.codec.chunks import join_chunks, read_prefixed, split_chunks
from imgsvd.codec.container import MAX_METADATA_BYTES, read_file, write_file
from imgsvd.codec.entropy.adaptive import read_integers, write_integers

TESTS = Path(__file__).parents[1]
FILES = ["patch-rgb-alpha-8", "patch-metadata", "rank-gray-alpha-8", "rank-srgb", "exact/bounded-16"]


def golden(name):
    return (TESTS / "golden" / f"{name}.isvd").read_bytes()


def rewritten(name, sections=None, **fields):
    header, payloads = read_file(golden(name))
    return write_file(
        replace(header, version=0, **fields), {key: bytes(view) for key, view in payloads.items()} | (sections or {})
    )


@pytest.mark.parametrize("name", FILES)
def test_every_truncation_is_an_error(name):
    data = golden(name)
    for length in range(len(data)):
        with pytest.raises(imgsvd.Error):
            imgsvd.decode(data[:length])


@pytest.mark.parametrize("name", FILES)
def test_every_flipped_bit_is_an_error(name):
    data = golden(name)
    for bit in range(8 * len(data)):
        damaged = bytearray(data)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(imgsvd.Error):
            imgsvd.decode(bytes(damaged))


def test_bytes_after_the_end_are_an_error():
    with pytest.raises(imgsvd.Error, match="follow its end"):
        imgsvd.decode(golden("patch-rgb-8") + b"\0")


def test_a_later_version_asks_for_a_newer_release():
    with pytest.raises(imgsvd.Error, match="newer imgsvd"):
        imgsvd.decode(b"ISVD\5" + golden("patch-rgb-8")[5:])


def test_a_header_past_the_pixel_limit_is_refused():
    with pytest.raises(imgsvd.Error, match="300 megapixels"):
        imgsvd.decode(rewritten("patch-rgb-8", width=20_000, height=15_001))


def test_a_header_past_the_limit_on_factors_is_refused():
    with pytest.raises(imgsvd.Error, match="over the limit of 300,000,000"):
        imgsvd.decode(rewritten("rank-rgb-8", width=17_000, height=17_000, rank=17_000))


def test_metadata_that_inflates_past_the_limit_is_refused():
    bomb = zlib.compress(bytes(MAX_METADATA_BYTES + 1))
    with pytest.raises(imgsvd.Error, match="XMP data is unreadable"):
        imgsvd.decode(rewritten("patch-rgb-8", {"xmp": bomb}))


def with_numbers(name, **changes):
    """An exact file of one channel, with some of the numbers in its settings changed."""
    payload = read_file(golden(name))[1]["samples"]
    chunk, end = read_prefixed(payload, 8)
    names = "repeats", "frames", "height", "width", "top", "tolerance"
    numbers = dict(zip(names, read_integers(chunk, len(names)), strict=True)) | changes
    changed = join_chunks([write_integers(np.array(list(numbers.values())))])
    return rewritten(name, {"samples": bytes(payload[:8]) + changed + bytes(payload[end:])})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"repeats": 2}, "choice of repeats"),
        ({"frames": 2}, "block size"),
        ({"width": 0}, "block size"),
        ({"width": 1}, "cut short"),
        ({"top": 256}, "number of levels"),
        ({"top": -1}, "number of levels"),
        ({"tolerance": 255}, "tolerance"),
        ({"repeats": 1, "tolerance": 1}, "tolerance"),
    ],
)
def test_exact_settings_out_of_range_are_named_in_one_line(changes, cause):
    assert with_numbers("exact/gray-8") == golden("exact/gray-8")
    with pytest.raises(imgsvd.Error, match=f"^the .isvd file is damaged .*{cause}.*source$"):
        imgsvd.decode(with_numbers("exact/gray-8", **changes))


def test_a_file_of_tiny_blocks_is_refused_before_any_is_read():
    with pytest.raises(imgsvd.Error, match="blocks are too small"):
        imgsvd.decode(with_numbers("exact/wide", height=1, width=1))


def test_an_exact_payload_cut_behind_its_checksum_is_an_error():
    payload = bytes(read_file(golden("exact/bounded-16"))[1]["samples"])
    for length in range(len(payload)):
        with pytest.raises(imgsvd.Error, match="damaged"):
            imgsvd.decode(rewritten("exact/bounded-16", {"samples": payload[:length]}))


FORGED_SHELLS = {
    "tiles are too large": lambda file: file["layout"]["pages"][0].update(segment=[1, 20_000, 16_000]),
    "nearly all padding": lambda file: file["layout"]["pages"][0].update(segment=[1, 30_000_000, 1]),
    "1000000000 bits": lambda file: file["layout"].update(bits=10**9),
    "no byte order": lambda file: file["layout"].update(order="<200000000x"),
    "over the limit": lambda file: file["runs"].extend([900_000_000, 0]),
}


@pytest.mark.parametrize("cause", FORGED_SHELLS)
def test_a_small_shell_cannot_ask_for_a_huge_file(cause, tmp_path, capsys):
    header, sections = read_file(golden("measurement/tiff-sparse"))
    packed, kept = split_chunks(sections["shell"], 2)
    index = json.loads(zlib.decompress(packed))
    FORGED_SHELLS[cause](index["files"][0])
    shell = join_chunks([zlib.compress(json.dumps(index).encode()), kept])
    (tmp_path / "a.isvd").write_bytes(write_file(header, sections | {"shell": shell}))
    assert run(["decompress", str(tmp_path / "a.isvd")]) == 1
    assert cause in " ".join(capsys.readouterr().err.split())
    assert [file.name for file in tmp_path.iterdir()] == ["a.isvd"]


def test_damage_behind_the_checksums_stays_in_bounds():
    command = [sys.executable, TESTS / "fuzzing.py", "1500"]
    fuzzed = subprocess.run(command, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, capture_output=True, text=True)
    assert fuzzed.returncode == 0, fuzzed.stderr
    outcomes = ast.literal_eval(fuzzed.stdout)
    assert outcomes["refused"] > 500
    assert min(outcomes[use] for use in ("decode", "load", "decompress")) > 100  # so the nonsense does get that far
