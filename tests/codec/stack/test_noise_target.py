"""Compressing to the noise, on stacks whose truth is known."""

import numpy as np
import pytest
from made_stacks import cube, relit

import imgsvd
from imgsvd import decode_stack, encode_stack, estimate_noise

TRUTH = 1000 * cube(24, 96, 96, noise=0)


def noisy(noise):
    return TRUTH + np.random.default_rng(0).normal(size=TRUTH.shape) * np.reshape(noise, (-1, 1, 1))


def by_frame(errors):
    return np.sqrt(np.nanmean(np.square(errors), axis=(1, 2)))


@pytest.mark.parametrize("share", [0.5, 1, 2])
def test_each_frame_gets_about_that_share_of_its_own_noise(share):
    noise = np.geomspace(2, 20, len(TRUTH))
    stack = noisy(noise).astype(np.float32)
    np.testing.assert_allclose(estimate_noise(stack), noise, rtol=0.15)
    shares = by_frame(decode_stack(encode_stack(stack, noise=share)) - stack) / estimate_noise(stack) / share
    assert (0.85 if share <= 1 else 0.7) < np.median(shares) < 1.1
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


def test_each_colour_has_its_own_noise():
    assert estimate_noise(relit()).shape == (6, 3)


@pytest.mark.parametrize("call", [estimate_noise, lambda frames: encode_stack(frames, noise=1)])
def test_a_single_frame_is_refused_with_the_way_out(call):
    with pytest.raises(imgsvd.Error, match="--rmse"):
        call(noisy(5)[0])
