"""Bad input gives the JavaScript decoder's own error. The fixture fails a test on any other, and on a hang."""

import random
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from damaging import damage

import imgsvd
from imgsvd.codec.container import MAX_METADATA_BYTES, read_file, read_header, write_file
from imgsvd.codec.stack.decoder import decode_frames

GOLDEN = Path(__file__).parents[1] / "golden"


def golden(name):
    return (GOLDEN / f"{name}.isvd").read_bytes()


def rewritten(name, sections=None, **fields):
    header, payloads = read_file(golden(name))
    payloads = {key: bytes(view) for key, view in payloads.items()}
    return write_file(replace(header, version=0, **fields), payloads | (sections or {}))


def with_section(data, tag):
    header = data[:19] + bytes([data[19] + 1])
    blocks = [block + zlib.crc32(block).to_bytes(4, "little") for block in (header, tag + b"\1?")]
    return blocks[0] + data[24:] + blocks[1]


@pytest.mark.parametrize("name", ["patch-metadata", "rank-srgb"])
def test_every_truncation_and_every_changed_byte_is_an_error(javascript, name):
    data = golden(name)
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ (1 << (at % 8))]) + data[at + 1 :]):
            with pytest.raises(imgsvd.Error):
                javascript.decode(damaged)


REFUSED = {
    "not an .isvd": lambda: b"\x89PNG\r\n\x1a\n",
    "follow its end": lambda: golden("patch-rgb-8") + b"\0",
    r"version \(5\) needs a newer": lambda: b"ISVD\5" + golden("patch-rgb-8")[5:],
    "section 90 needs a newer": lambda: with_section(golden("patch-rgb-8"), b"Z"),
    "300 megapixels": lambda: rewritten("patch-rgb-8", width=20_000, height=15_001),
    "cut short": lambda: rewritten("patch-rgb-8", width=20_000, height=15_000),
    "300,000,000 numbers": lambda: rewritten("rank-rgb-8", width=17_000, height=17_000, rank=17_000),
    "too much work": lambda: rewritten("rank-rgb-8", width=17_000, height=17_000, rank=2000),
    "XMP data is unreadable": lambda: rewritten("patch-rgb-8", {"xmp": zlib.compress(bytes(MAX_METADATA_BYTES + 1))}),
    "frames is unreadable": lambda: rewritten("patch-rgb-8", {"origin": zlib.compress(b"[]")}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_the_error_names_the_cause(javascript, message):
    with pytest.raises(imgsvd.Error, match=message):
        javascript.decode(REFUSED[message]())


def test_an_unknown_optional_section_is_skipped(javascript):
    data = golden("patch-rgb-8")
    assert (javascript.decode(with_section(data, b"y")) == javascript.decode(data)).all()


@pytest.mark.parametrize(
    ("name", "choice"),
    [
        ("patch-rgb-8", {"rank": 1}),
        ("rank-rgb-8", {"rank": 0}),
        ("rank-rgb-8", {"rank": 99}),
        ("rank-rgb-8", {"frame": 2}),
    ],
)
def test_a_rank_or_frame_that_is_not_there_is_refused(javascript, name, choice):
    with pytest.raises(imgsvd.Error, match=next(iter(choice))):
        javascript.decode(golden(name), **choice)


def accepts(decode, data):
    try:
        decode(data)
    except imgsvd.Error:
        return False
    return True


def decode_in_python(data):
    return decode_frames(data) if read_header(data).frames else imgsvd.load(data)


@pytest.mark.parametrize("folder", [".", "exact", "stack", "measurement"])
def test_both_decoders_refuse_the_same_damage_behind_the_checksums(javascript, folder):
    large = ("patch-four-tiles", "six-blocks", "small-tiles")
    unread = ("palette", "palette-repeats")  # JavaScript needs only their colours
    files = [path.read_bytes() for path in sorted(GOLDEN.glob(f"{folder}/*.isvd")) if path.stem not in large + unread]
    outcomes = Counter()
    for case in range(400):
        chance = random.Random(f"javascript {case}")
        data = damage(chance.choice(files), chance)
        outcome = accepts(javascript.decode, data)
        assert outcome == accepts(decode_in_python, data), case
        outcomes[outcome] += 1
    assert outcomes[False] > 150
    assert outcomes[True] > 10  # so the nonsense does reach reconstruction
