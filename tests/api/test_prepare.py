"""What a resize keeps, and which values are taken for holes."""

import numpy as np
import pytest

from imgsvd import Picture, Stack
from imgsvd.api.prepare import for_rank, prepared

SCENE = np.random.default_rng(0).integers(3000, 3400, (2, 64, 80))


@pytest.mark.parametrize("place", [np.s_[0, 31, 41], np.s_[0, 31], np.s_[0, :, 41]], ids=["peak", "row", "column"])
def test_a_resize_keeps_a_bright_peak_or_line(place):
    frames = SCENE.astype(np.float32)
    frames[place] = 50_000
    small = prepared(Stack(frames), resize=20).pixels
    assert small.max() > 5000
    assert small.mean() == pytest.approx(frames.mean(), rel=0.03)


@pytest.mark.parametrize("place", [np.s_[0, 31, 41], np.s_[0, 31], np.s_[0, :, 41]], ids=["dot", "row", "column"])
def test_a_resize_keeps_a_thin_mark_in_a_mask(place):
    mask, expected = np.zeros(SCENE.shape, np.uint8), np.zeros((2, 16, 20), np.uint8)
    mask[place] = 7
    expected[(0, *(index if isinstance(index, slice) else index // 4 for index in place[1:]))] = 7
    np.testing.assert_array_equal(prepared(Stack(mask), resize=20).pixels, expected)


@pytest.mark.parametrize("mark", [0, 65535])
def test_a_resize_never_blends_a_depth_maps_holes_into_the_scene(mark):
    depth = SCENE[0].astype(np.uint16)
    depth[10:30, 21:43] = mark
    small = prepared(Picture(depth), resize=20).pixels
    np.testing.assert_array_equal(small, prepared(Stack(depth[None]), resize=20).pixels[0])
    np.testing.assert_array_equal(small == mark, depth[2::4, 2::4] == mark)
    assert 3000 <= small[small != mark].min() < small[small != mark].max() < 3400


@pytest.mark.parametrize("value", [-9999, 60_000])
def test_a_far_value_marks_holes_only_if_it_is_repeated(value):
    frames = SCENE.copy()
    frames[0, 5, 5] = value
    assert Stack(frames).holes is None
    frames[1, 9, 9] = value
    np.testing.assert_array_equal(Stack(frames).holes, frames == value)


def test_one_coloured_pixel_keeps_a_picture_in_colour():
    pixels = np.dstack([SCENE[0] // 16] * 3).astype(np.uint8)
    np.testing.assert_array_equal(for_rank(Picture(pixels)).pixels, pixels[..., 0])
    pixels[5, 5, 0] += 1
    assert for_rank(Picture(pixels)).pixels.ndim == 3
