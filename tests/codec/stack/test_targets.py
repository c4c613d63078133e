"""Each target's promise, on real bytes through the real decoder."""

import io

import numpy as np
import pytest
from made_stacks import as_type, cube, encode_with_transform, picture, psnr, relit, unrelated
from PIL import Image

import imgsvd
from imgsvd import decode_stack, encode_stack
from imgsvd.codec.container import read_file, read_header
from imgsvd.codec.stack.decoder import describe_components
from imgsvd.codec.stack.encode.encoder import encode_frames
from imgsvd.codec.stack.layout import read_layout
from imgsvd.codec.target import Target, TargetError
from imgsvd.linalg.stack import decompose_stack

TYPES = ["uint8", "uint16", "int16", "float32"]


def round_trip(stack, **target):
    copy = decode_stack(encode_stack(stack, **target))
    assert (copy.shape, copy.dtype) == (stack.shape, stack.dtype)
    return copy


def exact_rank(stack, rank):
    planes = np.moveaxis(stack.reshape(*stack.shape[:3], -1), 3, 1)
    u, s, vt = np.linalg.svd(planes.reshape(-1, stack.shape[1] * stack.shape[2]).astype(float), full_matrices=False)
    exact = np.moveaxis(((u[:, :rank] * s[:rank]) @ vt[:rank]).reshape(planes.shape), 1, 3).reshape(stack.shape)
    if stack.dtype.kind != "f":
        exact = np.rint(exact).clip(np.iinfo(stack.dtype).min, np.iinfo(stack.dtype).max)
    return exact.astype(stack.dtype)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("target", [30, 42, 52])
def test_a_psnr_is_met_narrowly(dtype, target):
    stack = as_type(cube(), dtype)
    assert target <= psnr(stack, round_trip(stack, psnr=target)) < target + 0.12


@pytest.mark.parametrize("target", [32, 47])
def test_a_psnr_is_met_in_colour(target):
    assert target <= psnr(relit(), round_trip(relit(), psnr=target)) < target + 0.12


@pytest.mark.parametrize(("scale", "offset"), [(1e-40, 0), (1e-12, 0), (3e38, 0), (1, 3000), (1e20, -1e22)])
def test_floats_of_any_scale_take_the_same_bytes(scale, offset):
    stack = (cube() * scale + offset).astype(np.float32)
    data = encode_stack(stack, psnr=40)
    assert 40 <= psnr(stack, decode_stack(data)) < 40.12
    assert len(data) == pytest.approx(len(encode_stack(cube().astype(np.float32), psnr=40)), rel=0.06)


@pytest.mark.parametrize("dtype", TYPES)
def test_a_psnr_past_the_layouts_reach_gives_back_every_sample(dtype):
    stack = as_type(cube(4, 20, 20), dtype)
    assert psnr(stack, round_trip(stack, psnr=140 if dtype == "float32" else 200)) >= (
        140 if dtype == "float32" else np.inf
    )


@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (1, 40, 33), (700, 1, 1), (9, 1, 50), (5, 3, 2, 3), (600, 9, 9), (2, 530, 9)]
)
def test_any_shape_keeps_its_promises(shape):
    stack = np.random.default_rng(0).normal(120, 20, shape).cumsum(axis=0).astype(np.uint16)
    assert psnr(stack, round_trip(stack, psnr=80)) >= 80
    assert len(encode_stack(stack, size=100 + stack.size // 4)) <= 100 + stack.size // 4
    assert psnr(stack, round_trip(stack, rank=1)) >= psnr(stack, exact_rank(stack, 1)) - 0.1
    assert np.abs(round_trip(stack, quality=90) - stack.astype(float)).mean() < 2 + np.ptp(stack) / 50


@pytest.mark.parametrize(
    ("dtype", "value"), [("uint8", 0), ("uint16", 65535), ("int16", -7), ("float32", 1e-3), ("float32", 3e38)]
)
@pytest.mark.parametrize("target", [{"psnr": 50}, {"quality": 50}, {"size": 500}, {"rank": 1}])
def test_a_constant_stack_is_tiny_and_right(dtype, value, target):
    stack = np.full((5, 30, 30), value, dtype)
    data = encode_stack(stack, **target)
    assert len(data) < 250
    np.testing.assert_allclose(decode_stack(data), stack, rtol=2e-6 if "rank" in target else 0)


@pytest.mark.parametrize("size", [400, 3000, 15_000])
def test_a_size_is_nearly_filled(size):
    assert 0.95 * size < len(encode_stack(as_type(cube(), "uint16"), size=size)) <= size


def test_a_size_with_room_for_every_sample_keeps_them_all():
    np.testing.assert_array_equal(round_trip(relit(), size=10**7), relit())


def test_a_size_out_of_reach_says_what_can_be_met():
    with pytest.raises(TargetError, match="too few") as caught:
        encode_stack(relit(), size=40)
    assert len(encode_stack(relit(), size=caught.value.reachable)) <= caught.value.reachable


@pytest.mark.parametrize("quality", [30, 75, 95])
def test_a_quality_gives_about_a_pictures_error(quality):
    photo = picture("astronaut.png", "RGB")[:256, 100:356]
    as_picture = psnr(photo, imgsvd.decode(imgsvd.encode(photo, quality=quality)))
    assert psnr(photo, round_trip(photo[None], quality=quality)[0]) == pytest.approx(as_picture, abs=2)


@pytest.mark.parametrize(("dtype", "outlier"), [("uint16", 65535), ("int16", -32768), ("float32", -9999)])
def test_outliers_do_not_cost_a_dim_stack_its_detail(dtype, outlier):
    stack = (100 + 600 * cube()).astype(dtype)
    clean = round_trip(stack, quality=75) - stack.astype(float)
    spoilt = stack.copy()
    spoilt[:, :9, :30] = spoilt[3, 40, 40] = outlier
    errors = round_trip(spoilt, quality=75) - spoilt.astype(float)
    assert errors[spoilt != outlier].std() < 1.6 * clean.std()


def test_a_fill_value_too_far_for_any_step_is_a_hole():
    stack = cube().astype(np.float32)
    stack[:, :9, :30] = -3e38
    errors = round_trip(stack, quality=75) - stack
    assert not errors[:, :9, :30].any()
    assert 0 < errors.std() < 0.02


def test_what_the_sample_misses_still_gets_a_component():
    stack = np.stack([np.tile(picture("camera.png"), (1, 2))] * 6)
    stack[4, 301:305, 601:605] ^= 0x80
    assert (
        np.abs(round_trip(stack, quality=90)[4, 301:305, 601:605] - stack[4, 301:305, 601:605].astype(int)).max() < 30
    )


@pytest.mark.parametrize("rank", [1, 2, 5, 11])
@pytest.mark.parametrize("kind", [*TYPES, "colour", "unrelated"])
def test_a_rank_is_next_to_the_exact_one(kind, rank):
    stack = relit() if kind == "colour" else unrelated(64, "RGB") if kind == "unrelated" else as_type(cube(), kind)
    copy, exact = round_trip(stack, rank=rank), exact_rank(stack, rank)
    promised = min(psnr(stack, exact), 50) if stack.dtype == np.uint8 else psnr(stack, exact)
    assert psnr(stack, copy) >= promised - 0.1
    assert psnr(exact, copy) >= 42


def test_the_full_rank_gives_back_every_sample_and_a_higher_one_warns():
    stack = as_type(cube(5, 30, 30), "uint8")
    with pytest.warns(UserWarning, match="full rank, 5"):
        np.testing.assert_array_equal(round_trip(stack, rank=9), stack)


def test_a_lower_rank_comes_from_the_same_file():
    stack = as_type(cube(), "uint16")
    data = encode_frames(imgsvd.Stack(stack), Target(rank=4), decompose_stack(stack, 8)[0])
    assert [len(group.component_bytes) for group in describe_components(data)] == [4]
    for rank in (1, 2, 3):
        assert psnr(stack, decode_stack(data, rank)) == pytest.approx(psnr(stack, exact_rank(stack, rank)), abs=0.1)
    with pytest.raises(imgsvd.Error, match="ranks up to 4, not 5"):
        decode_stack(data, 5)


@pytest.mark.parametrize("frames", [12, 1100])
def test_the_decomposition_is_lapacks(frames):
    stack = as_type(cube(frames, 20, 20), "uint16")
    u, s = decompose_stack(stack, 3)
    expected_u, expected_s, _ = np.linalg.svd(stack.reshape(frames, -1).astype(float), full_matrices=False)
    np.testing.assert_allclose(s[:3], expected_s[:3], rtol=1e-5)
    np.testing.assert_allclose(np.abs(u.T @ expected_u[:, :3]), np.eye(3), atol=1e-3)


@pytest.mark.parametrize("target", [{}, {"lossless": True}, {"max_error": 0.9}])
def test_whole_numbers_are_exact_without_a_lossy_target(target):
    stack = as_type(cube(4, 20, 20), "int16")
    assert read_header(encode_stack(stack, **target)).layout == "exact"
    np.testing.assert_array_equal(round_trip(stack, **target), stack)


@pytest.mark.parametrize(("dtype", "bound"), [("uint16", 40), ("float32", 0.01)])
def test_a_bound_is_kept(dtype, bound):
    stack = as_type(cube(4, 20, 20), dtype)
    assert bound / 2 < np.abs(round_trip(stack, max_error=bound) - stack.astype(float)).max() <= bound


@pytest.mark.parametrize("target", [{}, {"lossless": True}, {"max_error": 0}])
def test_floats_are_exact_unless_a_loss_is_asked_for(target):
    stack = cube().astype(np.float32)
    assert round_trip(stack, **target).tobytes() == stack.tobytes()


def test_a_rank_file_grows_with_its_rank_even_near_exactness():
    stack = (imgsvd.load_stack("sample_images/indian-pines.tif").pixels[:24, :48, :48] // 32).astype(np.uint8)
    sizes = [len(encode_stack(stack, rank=rank)) for rank in (4, 8, 12, 16, 18, 20, 21, 22, 23, 24)]
    assert sizes == sorted(sizes)


def test_the_svd_beats_cosines_which_beat_no_mixing():
    stack = as_type(cube(40), "uint16")[np.random.default_rng(0).permutation(40).reshape(10, 4).T.ravel()]
    svd, cosine, none = (len(encode_with_transform(stack, name, psnr=40)) for name in ("svd", "cosine", "none"))
    assert 2 * svd < cosine < none


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("target", [32, 42])
def test_unrelated_frames_take_no_more_than_pictures(mode, target):
    stack = unrelated(200, mode)
    files = [imgsvd.encode(frame, psnr=target) for frame in stack]
    reached = psnr(stack, np.stack([imgsvd.decode(file) for file in files]))
    assert len(encode_stack(stack, psnr=reached)) < 1.03 * sum(map(len, files))


def test_frames_from_jpeg_files_are_not_lapped():
    files = [io.BytesIO() for _ in range(4)]
    for file, frame in zip(files, unrelated(128), strict=True):
        Image.fromarray(frame).save(file, "JPEG", quality=60)
    from_jpeg = np.stack([np.asarray(Image.open(file)) for file in files])
    for stack, target, is_lapped in ((from_jpeg, 48, False), (unrelated(128), 33, True)):
        assert read_layout(*read_file(encode_stack(stack, psnr=target)))[0].lapped == is_lapped


def test_refining_beats_the_plain_svd_where_something_moves():
    stack = np.stack([picture("camera.png")[100:228, 150:278]] * 16)
    for number, frame in enumerate(stack):
        frame[40:64, 6 * number : 6 * number + 24] = picture("brick.png")[:24, :24]
    assert len(encode_stack(stack, psnr=40)) < 0.93 * len(encode_with_transform(stack, "svd", psnr=40))


def test_unrelated_frames_are_left_alone():
    assert [group.frames for group in describe_components(encode_stack(unrelated(200), psnr=40))] == [1] * 4


@pytest.mark.parametrize("target", [{"psnr": 45}, {"size": 4000}])
def test_label_masks_are_stored_exactly_where_that_is_the_better_file(target):
    rows, columns = np.indices((100, 100))
    masks = np.stack([np.hypot(rows - 50, columns - 5 * number) // 15 * 30 for number in range(8)]).astype(np.uint8)
    np.testing.assert_array_equal(round_trip(masks, **target), masks)


def test_a_rank_is_next_to_the_exact_one_in_a_narrow_signed_range():
    stack = np.rint(30 * cube()).astype(np.int16)
    errors = round_trip(stack, rank=1) - exact_rank(stack, 1).astype(float)
    assert 10 * np.log10(np.ptp(stack) ** 2 / np.mean(errors**2)) >= 42
