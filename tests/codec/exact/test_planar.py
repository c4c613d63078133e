"""The planar method, which large stacks get."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import imgsvd
from imgsvd.codec.chunks import join_chunks
from imgsvd.codec.container import Header
from imgsvd.codec.exact import choices, layout
from imgsvd.codec.exact.layout import read_exact, write_exact
from imgsvd.codec.exact.levels import Table
from imgsvd.codec.exact.settings import Method, Settings, needed_version, write_settings
from imgsvd.codec.exact.streams import write_block
from imgsvd.errors import DamagedFileError
from imgsvd.parallel import in_turn

ROOT = Path(__file__).parents[3]
GOLDEN = sorted((ROOT / "tests" / "golden" / "exact").glob("stack-planar-*.isvd"))


def header_of(frames, version=3):
    count, height, width, channels = frames.shape
    return Header("exact", "svd", channels, 8 * frames.itemsize, width, height, 0, count, version=version)


def one_block(frames, method=Method.PLANES):
    """The payload of a small stack, which the encoder would not give to this method."""
    levels = [Table(np.arange(int(own.min()), int(own.max()) + 1).astype(frames.dtype)) for own in frames.T]
    chosen = Settings(0, method, frames.shape[:3], levels)
    return write_settings(chosen) + join_chunks([write_block(frames, chosen)])


def drifting(name, count, side, drift=1):
    """Frames of a photo, with a little noise."""
    photo = np.atleast_3d(imgsvd.load(ROOT / "sample_images" / name).pixels)
    frames = np.stack([photo[drift * frame :, 3 * drift * frame :][:side, :side] for frame in range(count)])
    return frames // 2 + np.random.default_rng(0).integers(3, size=frames.shape, dtype=np.uint8)


def awkward(kind, shape, dtype, seed):
    noise = np.random.default_rng(seed).random(shape)
    values = {
        "noise": noise,
        "extremes": noise.round(),
        "spikes": np.where(noise > 0.97, 1, noise / 100),
        "walk": (0.5 + (noise - 0.5).cumsum(axis=0).cumsum(axis=2) / 30).clip(0, 1),
        "mostly gray": noise[..., :1] / 2 + (noise > 0.995) / 2,
        "one flat channel": noise * np.arange(shape[3]).astype(bool),
    }
    return np.rint(values[kind] * np.iinfo(dtype).max).astype(dtype)


KINDS = ["noise", "extremes", "spikes", "walk", "mostly gray", "one flat channel"]


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    st.sampled_from(KINDS),
    st.tuples(st.sampled_from([1, 2, 11]), st.sampled_from([1, 2, 19]), st.integers(1, 70), st.integers(1, 4)),
    st.sampled_from([np.uint8, np.uint16]),
    st.integers(0, 2**32 - 1),
)
def test_any_samples_come_back_whole_and_one_frame_at_a_time(kind, shape, dtype, seed):
    frames = awkward(kind, shape, dtype, seed)
    payload, frame = one_block(frames), seed % len(frames)
    np.testing.assert_array_equal(read_exact(payload, header_of(frames), in_turn), frames, strict=True)
    np.testing.assert_array_equal(read_exact(payload, header_of(frames), in_turn, frame)[0], frames[frame])


def test_only_large_stacks_need_version_3():
    frames = drifting("camera.png", 8, 256)
    payload = write_exact(frames, 0, in_turn)
    assert needed_version(payload) == 3
    np.testing.assert_array_equal(read_exact(payload, header_of(frames), in_turn), frames)
    small, picture, masks = frames[:4], frames.reshape(1, -1, 256, 1), frames // 64
    for others, bound in (small, 0), (picture, 0), (masks, 0), (frames, 1):
        assert needed_version(write_exact(others, bound, in_turn)) == 2


def noisy(deviation, dtype, channels=1):
    """Gentle waves with Gaussian noise, just large enough for a bounded stack's trial of the planar method."""
    y, x = np.mgrid[:256, :256]
    waves = 1000 + 500 * np.sin(x / 50) * np.cos(y / 70)
    noise = np.random.default_rng(0).normal(0, deviation, (32 // channels, 256, 256, channels))
    return (waves[..., None] + noise).astype(dtype)


@pytest.mark.parametrize(("dtype", "channels"), [("uint16", 1), ("int16", 2), ("float32", 1)])
def test_a_stack_with_noise_beyond_its_bound_gets_it_for_nearly_the_same_bytes(monkeypatch, dtype, channels):
    frames = noisy(30, dtype, channels)
    frames[..., 1:] //= 200
    payload = write_exact(frames, 8, in_turn)
    assert needed_version(payload) == 3
    header = replace(header_of(frames), sample_format=dtype.rstrip("0123456789"))
    errors = np.abs(read_exact(payload, header, in_turn).astype(float) - frames).max(axis=(0, 1, 2))
    assert 7.9 < errors[0] <= 8
    assert not errors[1:].any()  # alpha
    monkeypatch.setattr(choices, "_PLANAR_MARGIN", 0)
    assert len(payload) < 1.015 * len(write_exact(frames, 8, in_turn))


def test_a_stack_with_noise_within_its_bound_keeps_the_pixel_method(monkeypatch):
    frames = noisy(4, "uint16")
    payload = write_exact(frames, 8, in_turn)
    assert needed_version(payload) == 2
    monkeypatch.setattr(choices, "_PLANAR_MARGIN", np.inf)
    assert len(payload) < 0.8 * len(write_exact(frames, 8, in_turn))


@pytest.mark.parametrize("name", ["camera.png", "chelsea.png"])
def test_it_takes_about_the_bytes_of_the_pixel_method(name):
    frames = drifting(name, 8, 200)
    assert len(one_block(frames)) < 1.03 * len(one_block(frames, Method.PIXELS))


@pytest.mark.parametrize(("drift", "share"), [(2, 0.5), (0, 1)], ids=["moving", "still"])
def test_the_last_of_32_frames_needs_half_of_them_unless_they_repeat(monkeypatch, drift, share):
    frames, counts = drifting("camera.png", 32, 256, drift), []
    if not drift:
        frames += np.random.default_rng(1).integers(20, size=frames.shape[1:], dtype=np.uint8)  # a fine texture
    payload, read_block = write_exact(frames, 0, in_turn), layout.read_block

    def counting(stream, shape, *others):
        counts.append(np.prod(shape))
        return read_block(stream, shape, *others)

    monkeypatch.setattr(layout, "read_block", counting)
    np.testing.assert_array_equal(read_exact(payload, header_of(frames), in_turn, frame=31)[0], frames[31])
    assert sum(counts) == share * frames.size


def test_channels_that_copy_the_first_cost_next_to_nothing():
    gray = drifting("camera.png", 4, 200)
    assert len(one_block(gray.repeat(3, axis=3))) < 1.1 * len(one_block(gray))


def test_a_file_of_version_2_cannot_have_it():
    frames = awkward("walk", (2, 5, 40, 1), np.uint8, 0)
    with pytest.raises(DamagedFileError, match="planes"):
        read_exact(one_block(frames), header_of(frames, version=2), in_turn)


def test_a_damaged_stream_is_refused_or_gives_samples_in_range():
    frames, chance = awkward("walk", (3, 9, 40, 2), np.uint8, 0), np.random.default_rng(0)
    payload, refused = one_block(frames), 0
    for _ in range(200):
        damaged = bytearray(payload)
        damaged[chance.integers(len(payload) // 2, len(payload))] ^= chance.integers(1, 256)
        try:
            assert read_exact(bytes(damaged), header_of(frames), in_turn).max() <= frames.max()
        except DamagedFileError:
            refused += 1
    assert refused > 100


def test_the_vector_twins_agree_with_their_definitions():
    code = "import sys, imgsvd\nfor name in sys.argv[1:]:\n"
    code += "    sys.stdout.buffer.write(imgsvd.decode_stack(open(name, 'rb').read()).tobytes())"
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", code, *GOLDEN]
    run = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True, stdout=subprocess.PIPE)
    assert len(GOLDEN) >= 3
    assert run.stdout == b"".join(imgsvd.decode_stack(file.read_bytes()).tobytes() for file in GOLDEN)
