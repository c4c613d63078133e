"""frame_noise, against simulated noise of a known size."""

import tracemalloc

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from imgsvd.errors import Error
from imgsvd.linalg.noise import frame_noise, noise_curves


@pytest.fixture
def random():
    return np.random.default_rng(0)


def textured(random, count, side=128, kinds=1):
    """Noise of 1 on mixtures of fine textures, which are so strong that the details alone would say 10."""
    mixtures = np.ones((count, 1)) if kinds == 1 else random.normal(size=(count, kinds)) / np.sqrt(kinds)
    signal = np.tensordot(mixtures, 10 * random.normal(size=(kinds, side, side)), 1)
    return signal + random.normal(size=signal.shape)


def gray_noise(frames, holes=None):
    return frame_noise(frames[..., None], None if holes is None else holes[..., None])[:, 0]


@pytest.mark.parametrize(("count", "kinds"), [(2, 1), (3, 1), (8, 1), (12, 3), (60, 3)])
def test_texture_that_frames_share_is_not_noise(random, count, kinds):
    noise = gray_noise(textured(random, count, kinds=kinds))
    assert np.median(noise) == pytest.approx(1, rel=0.03)
    assert noise == pytest.approx(1, rel=0.25)


@pytest.mark.parametrize("count", [2, 5, 100])
def test_noise_alone_is_all_found(random, count):
    assert gray_noise(random.normal(size=(count, 128, 128))) == pytest.approx(1, rel=0.06)


def test_each_frame_and_channel_has_its_own_noise_in_its_own_units(random):
    gains = 10.0 ** random.uniform(-30, 30, (12, 3))
    frames = np.stack([textured(random, 12) for _ in range(3)], axis=-1) * gains[:, None, None]
    noise = frame_noise(frames)
    assert noise.dtype == np.float64
    assert noise / gains == pytest.approx(1, rel=0.06)


def test_frames_of_one_scene_may_differ_in_noise(random):
    noise = np.geomspace(1, 5, 16)
    frames = 20 * random.normal(size=(128, 128)) + noise[:, None, None] * random.normal(size=(16, 128, 128))
    assert gray_noise(frames) == pytest.approx(noise, rel=0.12)


def test_gray_that_is_stored_as_colour_keeps_its_noise(random):
    assert frame_noise(np.stack([textured(random, 6)] * 3, axis=-1)) == pytest.approx(1, rel=0.06)


@pytest.mark.parametrize("kind", ["u1", "i1", ">u2", "i4", "u8", "f2", ">f4", "g"])
def test_any_real_type(random, kind):
    assert gray_noise(np.rint(60 + 5 * random.normal(size=(4, 129, 131))).astype(kind)) == pytest.approx(5, rel=0.06)


@pytest.mark.parametrize("photons", [0.02, 0.1, 0.3, 0.6, 1, 3, 30])
@pytest.mark.parametrize("gain", [1, 16, 0.37])
def test_few_photons(random, photons, gain):
    frames = gain * random.poisson(photons, (8, 128, 128))
    assert gray_noise(frames) == pytest.approx(gain * np.sqrt(photons), rel=0.1)


@pytest.mark.parametrize("noise", [0.3, 0.5, 0.8, 1.2])
def test_noise_of_about_one_level_includes_the_rounding(random, noise):
    slope = np.add.outer(0.37 * np.arange(128), 0.23 * np.arange(128))
    frames = np.rint(20 + slope + noise * random.normal(size=(8, 128, 128))).astype(np.uint8)
    assert gray_noise(frames) == pytest.approx(np.sqrt(noise**2 + 1 / 12), rel=0.06)


@pytest.mark.parametrize("gains", [np.full(12, 2.0), np.geomspace(0.5, 30, 12)])
def test_the_curve_is_that_of_the_camera_and_the_figure_is_its_root_mean_square(random, gains):
    photons, gains = np.tile(np.geomspace(5, 3000, 128), (12, 128, 1)), gains[:, None, None]
    frames = random.normal(100 + gains * random.poisson(photons), 3)
    curves = noise_curves(frames[..., None])
    assert curves.rms[:, 0] == pytest.approx(np.sqrt((gains**2 * photons + 9).mean(axis=(1, 2))), rel=0.08)
    floor, knee, growth = (each[..., None] for each in curves[1:])
    fitted = floor * np.sqrt(1 + growth * (100 + gains * photons - knee).clip(0))
    assert fitted[:, 0] == pytest.approx(np.sqrt(gains**2 * photons + 9)[:, 0], rel=0.2)


def test_even_noise_gets_no_curve_even_beside_padding(random):
    frames = textured(random, 8) + 500
    frames[:, :96] = 0
    curves = noise_curves(frames[..., None])
    assert not curves.growth.any()
    assert (curves.floor, curves.rms) == (pytest.approx(1, rel=0.12), pytest.approx(0.5, rel=0.12))


def test_the_outlines_of_masks_are_not_noise(random):
    masks = gaussian_filter(random.normal(size=(8, 128, 128)), (0, 2, 2)) > 0
    assert not gray_noise(masks).any()
    assert not gray_noise(masks * np.uint8(255)).any()


@pytest.mark.parametrize("strength", [100, 300, 1000, 1e200])
def test_cosmic_rays_change_little(random, strength):
    frames = textured(random, 20)
    frames[random.random(frames.shape) < 0.001] += strength
    assert gray_noise(frames) == pytest.approx(1, rel=0.15)


def test_thousands_of_small_frames(random):
    noise = gray_noise(textured(random, 3000, side=32, kinds=2))
    assert noise.mean() == pytest.approx(1, rel=0.04)
    assert noise == pytest.approx(1, rel=0.35)


@pytest.mark.parametrize("side", [8, 12, 16])
def test_tiny_frames_are_right_on_average(random, side):
    assert gray_noise(textured(random, 200, side)).mean() == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("filler", [np.nan, np.inf, -9999, 1e308])
@pytest.mark.parametrize("shape", ["specks", "clouds", "coast"])
def test_holes_count_for_nothing(random, shape, filler):
    frames = textured(random, 12, side=200)
    holes = {
        "specks": random.random(frames.shape) < 0.05,
        "clouds": gaussian_filter(random.normal(size=frames.shape), (0, 6, 6)) > 0.03,
        "coast": np.broadcast_to(np.arange(200) > 20, frames.shape).copy(),
    }[shape]
    holes[4] = True
    frames[holes] = filler
    noise = gray_noise(frames, holes)
    assert noise[4] == 0
    assert np.delete(noise, 4) == pytest.approx(1, rel=0.2)


def test_samples_that_are_not_finite_are_holes_unasked(random):
    frames = textured(random, 6)
    frames[0, :40], frames[1, :, :40] = np.nan, np.inf
    assert gray_noise(frames) == pytest.approx(1, rel=0.1)


def test_a_frame_that_holes_leave_alone_gets_none(random):
    frames = textured(random, 5)
    frames[0, :64] = frames[1:, 64:] = np.nan
    assert gray_noise(frames) == pytest.approx([0, 1, 1, 1, 1], rel=0.1)


def test_constant_and_repeated_frames_have_none_and_leave_the_others_alone(random):
    frames = textured(random, 50)
    frames[0], frames[1], frames[2:42], frames[43] = 0, 7, frames[2], 2 * frames[42] + 1
    assert gray_noise(frames) == pytest.approx([0] * 44 + [1] * 6, rel=0.06)


def test_a_stack_of_only_such_frames_has_none(random):
    assert not gray_noise(np.full((3, 16, 16), 9)).any()
    assert not gray_noise(np.repeat(textured(random, 1), 3, axis=0)).any()


def test_it_refuses_where_noise_cannot_be_told_from_signal(random):
    one = textured(random, 1)[..., None]
    for frames in one, np.tile(one, 3), np.vstack([one, 0 * one]), random.normal(size=(9, 6, 6, 1)):
        with pytest.raises(Error, match=r"--rmse \(rmse=\)"):
            frame_noise(frames)


def test_a_large_stack_is_only_sampled(random):
    frames = random.integers(0, 256, (8, 2000, 2000, 1), np.uint8)
    tracemalloc.start()
    try:
        assert frame_noise(frames) == pytest.approx(256 / np.sqrt(12), rel=0.06)
        assert tracemalloc.get_traced_memory()[1] < frames.nbytes / 4
    finally:
        tracemalloc.stop()


def test_a_frame_is_found_repeated_however_far_away():
    frames = np.random.default_rng(0).normal(size=(200, 32, 32, 1))
    frames[190] = frames[2]
    assert np.flatnonzero(frame_noise(frames) == 0).tolist() == [2, 190]
