"""Compressing to the noise, on stacks whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from made_stacks import cube, relit

import imgsvd
from imgsvd import decode_stack, encode_stack, estimate_noise
from imgsvd.api.measure import measure
from imgsvd.codec.container import read_header, stack_header, write_file

TRUTH = 1000 * cube(24, 96, 96, noise=0)


def noisy(noise):
    return TRUTH + np.random.default_rng(0).normal(size=TRUTH.shape) * np.reshape(noise, (-1, 1, 1))


def by_frame(errors):
    return np.sqrt(np.nanmean(np.square(errors), axis=(1, 2)))


@pytest.mark.parametrize("share", [0.5, 1, 2])
def test_each_frame_gets_at_most_about_that_share_of_its_own_noise(share):
    noise = np.geomspace(2, 20, len(TRUTH))
    stack = noisy(noise).astype(np.float32)
    np.testing.assert_allclose(estimate_noise(stack), noise, rtol=0.15)
    shares = by_frame(decode_stack(encode_stack(stack, noise=share)) - stack) / estimate_noise(stack) / share
    assert 0.75 / max(share, 1) < np.median(shares) < 1.1
    assert shares.max() <= 1.25


def test_the_result_is_far_smaller_and_nearer_to_the_truth():
    stack = np.rint(noisy(12) + 100).astype(np.uint16)
    data = encode_stack(stack, noise=1)
    assert len(data) < len(encode_stack(stack)) / 7
    assert by_frame(decode_stack(data) - 100.0 - TRUTH).max() < 0.6 * 12


def test_channels_of_very_different_brightness_are_each_kept_to_their_own_noise():
    stack = (noisy(8) * np.geomspace(1e-6, 1e6, len(TRUTH))[:, None, None] + 0.5).astype(np.float64)
    assert (by_frame(decode_stack(encode_stack(stack, noise=1)) - stack) <= 1.25 * estimate_noise(stack)).all()


def test_frames_without_noise_and_holes_come_back_exactly():
    stack = noisy(8).astype(np.float32)
    stack[2], stack[5], stack[7], stack[9, :40] = 3.25, stack[4], np.nan, np.nan
    copy = decode_stack(encode_stack(stack, noise=1))
    for frame in (2, 4, 5, 7):
        np.testing.assert_array_equal(copy[frame], stack[frame])
    np.testing.assert_array_equal(np.isnan(copy), np.isnan(stack))
    assert 6 < by_frame((copy - stack)[9:]).min() <= by_frame((copy - stack)[9:]).max() < 10.5


def test_thousands_of_small_frames_keep_the_promise():
    stack = np.random.default_rng(0).poisson(TRUTH[0, :16, :16] / 20 * np.linspace(1, 2, 1500)[:, None, None])
    stack = stack.astype(np.uint8)
    assert (
        by_frame(decode_stack(encode_stack(stack, noise=1)) - stack.astype(float)) <= 1.25 * estimate_noise(stack)
    ).all()


def test_each_colour_has_its_own_noise_and_its_own_bound():
    stack = np.random.default_rng(0).normal(relit(12), [1.5, 4, 12]).clip(0, 255).astype(np.uint8)
    noise = estimate_noise(stack)
    assert noise.shape == (12, 3)
    for share in (0.5, 1, 3):
        errors = by_frame(decode_stack(encode_stack(stack, noise=share)) - stack.astype(float))
        assert errors.max() > 0 and (errors <= 1.25 * share * noise).all()


def test_what_cannot_be_estimated_is_kept_exactly():
    one = noisy(5)[:1]
    for stack in one, np.vstack([one, 0 * one]), noisy(5)[:, :5, :5]:
        with pytest.raises(imgsvd.Error, match="--rmse"):
            estimate_noise(stack)
        np.testing.assert_array_equal(decode_stack(encode_stack(stack, noise=1)), stack)


def light(background):
    """Photons a pixel: a bright cell on the right, and only the background in the first 24 columns."""
    y, x = np.mgrid[:64, :90]
    return np.tile(background + 900 * np.exp(-((x - 64) ** 2 + (y - 32) ** 2) / 150), (32, 1, 1))


def test_a_spot_in_one_frame_survives_in_the_dark_beside_a_bright_cell():
    random, truth = np.random.default_rng(0), light(10)
    spots = [np.s_[frame, 2 * frame - 1 : 2 * frame + 1, frame // 2 : frame // 2 + 2] for frame in range(1, 31, 2)]
    for spot in spots:
        truth[spot] += 6 * np.sqrt(10)
    stack = random.poisson(truth).astype(np.uint16)
    data = encode_stack(stack, noise=1)
    copy = decode_stack(data)
    assert len(data) < len(encode_stack(stack)) / 15
    assert min((copy[spot].mean() - 10) / (stack[spot].mean() - 10) for spot in spots) > 0.85


def test_a_spectral_line_in_one_pixel_survives():
    stack = noisy(10)
    lines = [np.s_[band : band + 4, 4 * band + 3, 90 - 4 * band] for band in range(20)]
    for line in lines:
        stack[line] += 45
    copy = decode_stack(encode_stack(stack, noise=1))
    kept = [(copy - TRUTH)[line].sum() / (stack - TRUTH)[line].sum() for line in lines]
    assert np.mean(kept) > 0.8 and min(kept) > 0.4  # of 9 standard errors, at most 5 may be lost


@pytest.mark.parametrize(
    ("photons", "gain", "read_noise"), [(0.3, 1, 0), (1.4, 1, 0), (3.3, 1, 0), (0.3, 3, 3), (0.1, 100, 10), (1, 100, 0)]
)
def test_a_faint_background_keeps_its_mean(photons, gain, read_noise):
    random = np.random.default_rng(0)
    stack = np.rint(random.normal(100 + gain * random.poisson(light(photons) ** 0.5 * photons**0.5), read_noise))
    copy = decode_stack(encode_stack(stack.astype(np.uint16), noise=1))
    assert copy[..., :24].mean() == pytest.approx(stack[..., :24].mean(), abs=0.015 * stack[..., :24].std())


def test_a_step_in_brightness_far_under_the_noise_keeps_its_size():
    stack = np.random.default_rng(0).normal(100, 10, (16, 96, 96))
    stack[7, 16:80, 16:80] += 1
    for share in (1, 4):
        copy = decode_stack(encode_stack(stack, noise=share))
        assert copy[7, 16:80, 16:80].mean() == pytest.approx(stack[7, 16:80, 16:80].mean(), abs=0.3)


def test_saturated_and_padded_areas_come_back_exactly():
    stack = np.random.default_rng(0).poisson(light(40)).clip(0, 600).astype(np.uint16)
    stack[:, :16] = 0
    data = encode_stack(stack, noise=1)
    copy, found = decode_stack(data), measure(imgsvd.Stack(stack), data)
    assert (copy[stack == 600] == 600).all() and not copy[:, :16].any()
    assert 0.25 < found.kept_share < 0.35 and found.kept_share <= (copy == stack).mean()
    assert found.mean_error == pytest.approx(copy.mean() - stack.mean())
    assert found.is_dim


def test_a_larger_share_never_gives_a_larger_file():
    stack = (30 * np.random.default_rng(0).poisson(light(1)[:12])).astype(np.uint16)
    sizes = [len(encode_stack(stack, noise=share)) for share in (0.005, 0.3, 0.6, 0.9, 0.99, 1, 1.1, 1.6, 2, 5, 1000)]
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[0] == len(encode_stack(stack)) > 5 * sizes[-1]


@pytest.mark.parametrize(
    ("kind", "scale", "offset"),
    [("int8", 0.1, -60), ("int32", 1e5, -1e8), ("uint64", 1, 2**50), ("float16", 1, 0), ("float64", 1e-100, 0)],
)
def test_any_type_with_holes_and_one_frame_or_a_lower_rank_of_it(kind, scale, offset):
    stack = np.ma.masked_array((noisy(30)[:, :50, :61] * scale + offset).astype(kind), False)
    stack[3:9, 5:22, 9:30] = np.ma.masked
    data = encode_stack(stack, noise=1)
    copy, coarse = decode_stack(data), decode_stack(data, rank=1)
    assert read_header(data).version == 4 and copy.data[stack.mask].tobytes() == stack.data[stack.mask].tobytes()
    errors, coarse_errors = (by_frame((own.astype(float) - stack).filled(np.nan)) for own in (copy, coarse))
    assert (errors <= 1.25 * estimate_noise(stack)).all() and errors.mean() < coarse_errors.mean() < 200 * scale
    np.testing.assert_array_equal(decode_stack(data, frame=5), copy.data[4])


def test_threads_do_not_change_the_file():
    stack = np.random.default_rng(0).poisson(np.tile(light(10)[:10], (1, 3, 2))).astype(np.uint16)
    assert encode_stack(stack, noise=1, threads=1) == encode_stack(stack, noise=1, threads=3)


def test_only_version_4_has_over_2000_million_samples():
    def header(frames):
        return stack_header(np.broadcast_to(np.uint8(0), (frames, 1000, 1000, 1)), ["samples"])

    assert [read_header(write_file(header(frames), {})).version for frames in (2000, 2001, 8000)] == [2, 4, 4]
    for too_large in header(8001), replace(header(2001), version=3):
        with pytest.raises(imgsvd.Error, match="over the limit"):
            read_header(write_file(too_large, {}))


def test_a_frame_with_an_empty_name_is_reported_by_its_number():
    stack = imgsvd.Stack(noisy(np.geomspace(1, 90, len(TRUTH))), origin={"names": [""] * len(TRUTH)})
    assert measure(stack, encode_stack(stack, noise=1)).worst_frame.isdigit()


def test_a_size_takes_the_exact_file_wherever_that_fits():
    stack = noisy(5)[:6].astype(np.float32)
    exact = encode_stack(stack)
    assert encode_stack(stack, size=len(exact)) == exact != encode_stack(stack, size=len(exact) - 1)
