import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import imgsvd
from imgsvd.codec.container import Header
from imgsvd.codec.exact import choices, layout
from imgsvd.codec.exact.block import MOST_SAMPLES, padded_samples
from imgsvd.codec.exact.layout import exact_pieces, read_exact, write_exact
from imgsvd.codec.exact.settings import stated_bound
from imgsvd.parallel import in_turn

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
seeds = st.integers(0, 2**32 - 1)
kinds = st.sampled_from(["noise", "flat", "extremes", "walk", "blocks", "spikes"])
sides = st.sampled_from([1, 2, 3, 15, 16, 17, 33])


def content(kind, shape, seed):
    """Values from 0 to 1."""
    chance = np.random.default_rng(seed)
    noise = chance.random(shape)
    match kind:
        case "flat":
            return np.full(shape, chance.choice([0, 0.3, 1]))
        case "extremes":
            return noise.round()
        case "walk":
            return (0.5 + (noise - 0.5).cumsum(axis=1).cumsum(axis=2) / 30).clip(0, 1)
        case "blocks":
            return noise.repeat(7, axis=1).repeat(9, axis=2)[:, : shape[1], : shape[2]]
        case "spikes":
            return np.where(noise > 0.97, 1, noise / 100)
    return noise


def header_of(frames):
    count, height, width, channels = frames.shape
    sample_format = frames.dtype.name.rstrip("0123456789")
    return Header("exact", "svd", channels, 8 * frames.itemsize, width, height, 0, count, sample_format)


def errors(frames, bound):
    copy = read_exact(write_exact(frames, bound, in_turn), header_of(frames), in_turn)
    assert (copy.shape, copy.dtype) == (frames.shape, frames.dtype)
    return np.abs(copy.astype(np.float64) - frames)


@seeded
@given(
    kinds,
    st.tuples(st.sampled_from([1, 2, 11]), sides, sides, st.integers(1, 4)),
    st.sampled_from(["uint8", "uint16", "int16"]),
    st.sampled_from([0, 1, 2, 2.9, 40, 3000, 1e30]),
    seeds,
)
def test_integers_keep_their_bound_and_alpha_is_exact(kind, shape, dtype, bound, seed):
    limits = np.iinfo(dtype)
    frames = np.rint(limits.min + content(kind, shape, seed) * (limits.max - limits.min)).astype(dtype)
    found = errors(frames, bound)
    assert found.max() <= bound
    assert shape[3] in (1, 3) or not found[..., -1].any()


@seeded
@given(
    kinds,
    st.tuples(st.sampled_from([1, 3]), sides, sides, st.sampled_from([1, 3])),
    st.sampled_from([(0, 1), (-1e-40, 1e-40), (1e6, 1e6 + 4), (-3.4e38, 3.4e38), (255.99, 256.01), (-9999, 0.5)]),
    st.sampled_from([2e-8, 1e-7, 1e-5, 3e-3, 0.4, 50]),
    seeds,
)
def test_floats_keep_their_bound_once_rounded(kind, shape, span, share, seed):
    frames = (span[0] + content(kind, shape, seed) * (span[1] - span[0])).astype(np.float32)
    bound = share * (span[1] - span[0])
    assert errors(frames, bound).max() <= bound


def test_a_bound_is_used_and_not_only_kept():
    frames = content("walk", (3, 40, 40, 1), 0).astype(np.float32)
    assert errors(frames, 0.001).max() > 0.00099


def test_a_bound_too_fine_for_the_range_names_one_that_works():
    frames = np.array([0, 1e9], np.float32).reshape(1, 1, 2, 1)
    with pytest.raises(imgsvd.Error, match="allow 16 or more"):
        write_exact(frames, 0.01, in_turn)
    assert errors(frames, 16).max() <= 16


@pytest.mark.parametrize(("dtype", "given", "stated"), [("uint8", 0, 0), ("int16", 2.9, 2), ("float32", 0.3, 0.3)])
def test_the_file_states_its_bound(dtype, given, stated):
    assert stated_bound(write_exact(np.zeros((1, 2, 2, 1), dtype), given, in_turn)) == stated


def test_values_that_are_never_used_cost_next_to_nothing():
    dense = np.rint(1000 * content("walk", (2, 100, 100, 1), 0)).astype(np.uint16)
    sparse = np.rint(dense * 47.3).astype(np.uint16)
    assert len(write_exact(sparse, 0, in_turn)) < 1.03 * len(write_exact(dense, 0, in_turn))


def test_a_frame_is_predicted_from_those_before_it():
    scene = content("noise", (1, 64, 64, 1), 0)
    frames = np.rint(scene * np.linspace(3000, 5000, 8)[:, None, None, None]).astype(np.uint16)
    assert len(write_exact(frames, 0, in_turn)) < 0.5 * 8 * len(write_exact(frames[:1], 0, in_turn))


def test_one_frame_needs_only_the_start_of_its_group(monkeypatch):
    frames = np.rint(255 * content("walk", (10, 9, 20, 3), 0)).astype(np.uint8)
    monkeypatch.setattr(choices, "_block_shape", lambda *_: (4, 9, 12))
    payload, header = write_exact(frames, 0, in_turn), header_of(frames)
    for region, samples in exact_pieces(payload, header, in_turn):
        np.testing.assert_array_equal(samples, frames[region])

    shapes, read_block = [], layout.read_block
    monkeypatch.setattr(layout, "read_block", lambda *given: shapes.append(given[1]) or read_block(*given))
    for frame in range(10):
        shapes.clear()
        np.testing.assert_array_equal(read_exact(payload, header, in_turn, frame), frames[frame : frame + 1])
        assert shapes == [(frame % 4 + 1, 9, 12, 3), (frame % 4 + 1, 9, 8, 3)]


@pytest.mark.parametrize("busy_share", [0, 1])
@pytest.mark.parametrize(
    "shape",
    [
        (1, 1, 300_000_000, 4),
        (1, 300_000_000, 1, 4),
        (1, 17_000, 17_000, 4),
        (3, 5000, 8000, 1),
        (64, 1, 10_000_000, 3),
        (5000, 32, 32, 1),
        (100_000, 1, 1, 3),
        (200, 3000, 3000, 1),
    ],
)
def test_blocks_are_neither_past_the_limit_nor_tiny(shape, busy_share):
    samples = padded_samples((*choices._block_shape(shape, busy_share), shape[3]))
    assert 2**18 < samples <= MOST_SAMPLES


def test_a_small_photo_is_cut_in_equal_halves():
    assert choices._block_shape((1, 512, 768, 3), 1) == (1, 512, 384)
