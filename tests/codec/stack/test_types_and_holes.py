"""Every real type and shape, exact and under each target, with holes that must come back as they were."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from made_stacks import cube
from scipy.ndimage import gaussian_filter

import imgsvd
from imgsvd import Stack, decode_stack, encode_stack
from imgsvd.codec.container import describe, read_header

SCENE = cube(8, 40, 48)
HOLE = np.broadcast_to(np.add.outer(np.arange(40), np.arange(48)) < 25, SCENE.shape)
# For each type: the lowest value of the data, its range, and a mark for holes.
SCALES = {
    "int8": (-60, 160, -128),
    "uint8": (1, 110, 255),
    "int16": (-900, 3000, -9999),
    "uint16": (100, 4000, 65535),
    "int32": (-(10**6), 10**8, -(2**31)),
    "uint32": (10**9, 5000, 2**32 - 1),
    "int64": (10**12, 10**7, -9999),
    "uint64": (0, 10**14, 2**64 - 1),
    "float16": (-2, 30, np.nan),
    "float32": (270, 35, 1e20),
    "float64": (1e5, 2, -np.inf),
}


def scene(dtype, holes=False):
    low, span, mark = SCALES[dtype]
    samples = (low + span * SCENE).astype(dtype)
    if holes:
        samples[HOLE] = mark
    return samples


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def assert_identical(copy, array):
    assert (copy.dtype, copy.shape, copy.tobytes()) == (array.dtype, array.shape, array.tobytes())


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    hnp.arrays(
        st.one_of(hnp.boolean_dtypes(), hnp.integer_dtypes(), hnp.unsigned_integer_dtypes(), hnp.floating_dtypes()),
        hnp.array_shapes(min_dims=0, max_dims=5, max_side=4),
    )
)
def test_any_array_comes_back_bit_for_bit(array):
    assert_identical(decode_stack(encode_stack(array)), array)


@pytest.mark.parametrize("dtype", ["float32", ">f8", "int32", "uint64"])
def test_any_bits_come_back_when_there_are_too_many_values_for_a_table(dtype):
    array = np.frombuffer(np.random.default_rng(0).bytes(3 * 50 * 60 * np.dtype(dtype).itemsize), dtype)
    array = array.reshape(3, 50, 60)
    data = encode_stack(array)
    assert_identical(decode_stack(data), array)
    assert decode_stack(data, frame=2).astype(dtype).tobytes() == array[1].tobytes()


def test_floats_cost_what_their_information_does():
    counts = (4000 * cube(8, 100, 100)).astype(np.uint16)
    assert len(encode_stack(counts * np.float32(1e-4))) < 1.1 * len(encode_stack(counts))
    singles = cube(8, 100, 100).astype(np.float32)
    assert len(encode_stack(singles.astype(np.float64))) < 1.05 * len(encode_stack(singles)) < 0.75 * singles.nbytes


@pytest.mark.parametrize("target", ["max_error", "rmse", "psnr", "quality", "size", "rank", "noise"])
@pytest.mark.parametrize("dtype", SCALES)
def test_holes_come_back_and_count_in_no_target(dtype, target):
    array, span = scene(dtype, holes=True), SCALES[dtype][1]
    wanted = {
        "max_error": span / 50,
        "rmse": span / 100,
        "psnr": 44,
        "quality": 80,
        "size": 2500,
        "rank": 3,
        "noise": 1,
    }
    data = encode_stack(array, **{target: wanted[target]})
    copy = decode_stack(data)
    assert_identical(copy[HOLE], array[HOLE])
    assert len(data) < len(encode_stack(array)) or (target == "noise" and array.itemsize == 1)  # under one level
    valid = array[~HOLE].astype(np.float64)
    errors = copy[~HOLE] - valid
    if target == "max_error":
        assert span / 100 < np.abs(errors).max() <= span / 50
    elif target == "rmse":
        assert span / 110 < rms(errors) <= span / 100
    elif target == "psnr":
        peak = {"uint8": 255, "uint16": 65535}.get(dtype, np.ptp(valid))
        assert 20 * np.log10(peak / rms(errors)) >= 44
    else:
        assert rms(errors) < span / 40
        assert target != "size" or len(data) <= 2500


@pytest.mark.parametrize("target", [{"psnr": 50}, {"max_error": 0.1}, {"rank": 3}])
def test_the_kind_of_mark_changes_nothing_else_and_holes_are_cheap(target):
    whole = (270 + 35 * cube(12, 100, 100)).astype(np.float32)
    hole = np.broadcast_to(np.hypot(*np.ogrid[-30:70, -40:60]) < 35, whole.shape)
    files = [encode_stack(np.where(hole, np.float32(mark), whole), **target) for mark in (np.nan, -9999, 1e20)]
    for data in files:
        np.testing.assert_array_equal(decode_stack(data)[~hole], decode_stack(files[0])[~hole])
        assert len(data) < len(encode_stack(whole, **target))


def test_clouds_that_move_from_frame_to_frame_do_not_bend_the_svd():
    whole = (1000 * cube(30, 80, 80)).astype(np.float32)
    field = gaussian_filter(np.random.default_rng(0).normal(size=whole.shape), (0, 6, 6))
    clear = field < field.std()
    cloudy = np.where(clear, whole, np.nan)
    with_clouds, without = (decode_stack(encode_stack(each, rank=3)) - whole for each in (cloudy, whole))
    assert rms(with_clouds[clear]) < 1.05 * rms(without[clear])
    with_clouds, without = (describe(encode_stack(each, rmse=6)).parts["components"] for each in (cloudy, whole))
    assert with_clouds < 1.1 * without


def test_a_hole_may_cover_whole_tiles():
    array = np.tile(scene("float32")[:2], (1, 1, 7))
    array[..., :300] = np.nan
    np.testing.assert_allclose(decode_stack(encode_stack(array, max_error=0.1)), array, atol=0.1, rtol=0)


def test_several_kinds_of_holes_each_keep_their_bits():
    array = scene("float32")
    array[0, :5], array[1, 7], array[2], array[3, 1:9, 2], array[4, 0, 0] = np.nan, np.inf, -np.nan, -9999, 1e20
    holes = ~np.isfinite(array) | (np.abs(array) > 1000)
    data = encode_stack(array, rmse=0.5)
    assert_identical(decode_stack(data)[holes], array[holes])
    assert rms(decode_stack(data)[~holes] - array[~holes]) <= 0.5
    assert_identical(decode_stack(data, frame=4), decode_stack(data)[3])


@pytest.mark.parametrize("target", [{"max_error": 3}, {"max_error": 1}, {"rmse": 3}, {"rank": 2}])
@pytest.mark.parametrize("dtype", ["int16", "int32", "float32"])
def test_no_valid_sample_becomes_a_hole(dtype, target):
    array = np.rint(60 * SCENE - 20).astype(dtype)
    copy = decode_stack(encode_stack(array, no_data=0, **target))
    np.testing.assert_array_equal(copy == 0, array == 0)
    assert np.abs(copy - array).max() <= target.get("max_error", 60)


@pytest.mark.parametrize("target", [{}, {"rmse": 0.3}])
def test_a_masked_array_keeps_its_mask_and_what_lies_under_it(target):
    array = np.ma.MaskedArray(scene("float32"), HOLE)
    copy = decode_stack(encode_stack(array, **target))
    np.testing.assert_array_equal(copy.mask, HOLE)
    assert_identical(copy.data[HOLE], array.data[HOLE])


@pytest.mark.parametrize("values", [[np.nan], [-9999], [-9999, 5.5], [np.nan, 0, 1]])
@pytest.mark.parametrize("target", [{"max_error": 2}, {"psnr": 20}, {"quality": 10}, {"size": 5000}])
def test_too_few_values_to_tell_a_mark_from_data_are_all_kept(values, target):
    array = np.random.default_rng(0).choice(np.array(values, np.float32), (3, 20, 20))
    assert_identical(decode_stack(encode_stack(array, **target)), array)


@pytest.mark.parametrize(("dtype", "bound"), [("float64", 1e-9), ("float32", 1e-7), ("float16", 0.004), ("int64", 3)])
def test_a_bound_that_is_too_fine_for_prediction_still_holds(dtype, bound):
    array = scene(dtype) + (2**60 if dtype == "int64" else 0)
    copy = decode_stack(encode_stack(array, max_error=bound))
    assert np.abs(copy - array).max() <= bound


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("rank", [1, 3, 6])
def test_floats_far_from_zero_keep_the_promise_of_a_rank_file(dtype, rank):
    array = (1e5 + 2 * SCENE - 1).astype(dtype)
    u, s, vt = np.linalg.svd(matrix := array.reshape(8, -1).astype(np.float64), full_matrices=False)
    exact = ((u[:, :rank] * s[:rank]) @ vt[:rank]).astype(dtype)
    copy = decode_stack(encode_stack(array, rank=rank)).reshape(8, -1)
    assert 20 * np.log10(rms(copy - matrix) / rms(exact - matrix)) <= 0.1


@pytest.mark.parametrize("array", [SCENE * 1e200, SCENE * 1e-200, scene("int64") + 2**60], ids=["huge", "tiny", "wide"])
def test_values_beyond_float64s_arithmetic_are_kept_exactly(array):
    assert_identical(decode_stack(encode_stack(array, psnr=30)), array)
    for target, cause in (({"size": 2000}, "too few"), ({"rank": 2}, "scale them")):
        with pytest.raises(imgsvd.Error, match=cause):
            encode_stack(array, **target)


def test_axes_say_where_the_frames_are():
    frames = scene("uint16")
    for axes, order in (("YXC", (1, 2, 0)), ("XtY", (2, 0, 1))):
        data = encode_stack(frames.transpose(order), axes=axes)
        assert_identical(decode_stack(data), frames.transpose(order))
        assert describe(data).parts["samples"] == describe(encode_stack(frames)).parts["samples"]
    for axes, cause in (("YX", "name 2"), ("YYC", "one Y and one X")):
        with pytest.raises(imgsvd.Error, match=cause):
            encode_stack(frames, axes=axes)


@pytest.mark.parametrize("bands", [6, 40])
def test_bands_last_get_a_warning_and_bands_first_do_not(bands):
    frames = imgsvd.load_stack("sample_images/indian-pines.tif").pixels[:bands, :60, :70]
    encode_stack(frames)
    with pytest.warns(UserWarning, match="--axes"):
        encode_stack(np.moveaxis(frames, 0, 2))


@pytest.mark.parametrize(
    ("array", "target", "version"),
    [
        (scene("uint16"), {}, 2),
        (scene("int16", holes=True), {}, 2),
        (scene("float32"), {"psnr": 40}, 2),
        (scene("int16"), {"max_error": 2}, 2),
        (scene("float32"), {}, 3),
        (scene("int16", holes=True), {"psnr": 40}, 3),
        (scene("uint8")[0], {}, 3),
    ],
)
def test_a_file_is_in_the_lowest_version_that_holds_it(array, target, version):
    assert read_header(encode_stack(array, **target)).version == version


def test_the_statistics_leave_holes_out(monkeypatch):
    monkeypatch.setattr("imgsvd.model.strips._SLAB_SAMPLES", 500)
    array = np.where(HOLE, np.nan, scene("float64"))
    counts, means, deviations = Stack(array).statistics
    np.testing.assert_array_equal(counts[:, 0], (~HOLE).sum(axis=(1, 2)))
    np.testing.assert_allclose(means[:, 0], np.nanmean(array, axis=(1, 2)))
    np.testing.assert_allclose(deviations[:, 0], np.nanstd(array, axis=(1, 2)))


def test_a_lack_of_memory_is_explained(monkeypatch):
    data = encode_stack(scene("uint16"))

    def refuse(*_):
        raise MemoryError

    monkeypatch.setattr("imgsvd.codec.stack.decoder.read_samples", refuse)
    with pytest.raises(imgsvd.Error, match="not enough memory"):
        decode_stack(data)


def test_big_endian_pixels_are_a_picture_too():
    pixels = scene("uint16")[0]
    assert imgsvd.encode(pixels.astype(">u2")) == imgsvd.encode(pixels)


def test_an_exact_file_is_never_in_memory_twice():
    noise = np.random.default_rng(0).integers(0, 2**16, (256, 256, 256), np.uint16)
    encode_stack(noise)  # so that compiling does not count
    tracemalloc.start()
    try:
        size = len(encode_stack(noise, threads=1))
        assert tracemalloc.get_traced_memory()[1] < 1.9 * size
    finally:
        tracemalloc.stop()
