from pathlib import Path

import numpy as np
import pytest
from made_approximations import rounded
from skimage.metrics import peak_signal_noise_ratio

import imgsvd
from imgsvd.api.encode import decompose, encode_image
from imgsvd.api.measure import measure
from imgsvd.codec.container import read_file, read_header
from imgsvd.codec.picture.rank import read_scheme
from imgsvd.codec.target import Target
from imgsvd.linalg.approximation import rebuild
from imgsvd.linalg.scheme import Scheme
from imgsvd.model.metrics import psnr

SAMPLES = Path(__file__).parents[2] / "sample_images"


def sample(name):
    return imgsvd.load(SAMPLES / name).pixels


def lapack_picture(pixels, rank):
    u, s, vt = np.linalg.svd(np.moveaxis(np.atleast_3d(pixels), 2, 0).astype(float), full_matrices=False)
    channels = (u[..., :rank] * s[:, None, :rank]) @ vt[:, :rank]
    return np.moveaxis(channels, 0, 2).round().clip(0, 255).astype(np.uint8).reshape(pixels.shape)


@pytest.mark.parametrize("name", ["camera.png", "brick.png", "chelsea.png"])
@pytest.mark.parametrize("rank", [1, 20, 60])
def test_a_file_is_small_and_loses_under_a_tenth_of_a_decibel(name, rank):
    pixels = sample(name)
    data = imgsvd.encode(pixels, rank=rank)
    height, width, channels = np.atleast_3d(pixels).shape
    assert len(data) <= 4.5 / 8 * rank * (height + width + 1) * channels + 100
    exact = peak_signal_noise_ratio(pixels, lapack_picture(pixels, rank))
    assert peak_signal_noise_ratio(pixels, imgsvd.decode(data)) >= exact - 0.1


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (37, 1, 3), (23, 31, 2), (40, 29, 4)])
def test_full_rank_is_exact(shape, dtype):
    pixels = np.random.default_rng(0).integers(1, np.iinfo(dtype).max + 1, shape).astype(dtype)
    np.testing.assert_array_equal(imgsvd.decode(imgsvd.encode(pixels, rank=min(shape[:2]))), pixels)


@pytest.mark.parametrize(("name", "rank"), [("coffee.png", 1), ("coffee.png", 5), ("flag-scotland.png", 2)])
def test_a_file_is_42_decibels_from_the_exact_picture(name, rank):
    pixels = sample(name)
    assert peak_signal_noise_ratio(lapack_picture(pixels, rank), imgsvd.decode(imgsvd.encode(pixels, rank=rank))) >= 42


def test_a_dim_16_bit_file_is_as_close_against_its_own_range():
    pixels = sample("camera.png").astype(np.uint16) * 4 + 3000
    decoded = imgsvd.decode(imgsvd.encode(pixels, rank=1))
    assert peak_signal_noise_ratio(imgsvd.approximate(pixels, 1), decoded, data_range=1020) >= 42


def test_a_smooth_picture_is_stored_as_cosines_and_a_flag_as_deltas():
    for name, deltas in (("coffee.png", False), ("flag-japan.png", True)):
        assert read_file(imgsvd.encode(sample(name), rank=20))[1]["factors"][8] == deltas


def test_a_flag_is_exact_and_smaller_than_its_png():
    pixels = sample("flag-greece.png")
    data = imgsvd.encode(pixels, rank=3)
    np.testing.assert_array_equal(imgsvd.decode(data), pixels)
    assert len(data) < (SAMPLES / "flag-greece.png").stat().st_size


def test_black_has_no_components_to_divide_by():
    assert not imgsvd.decode(imgsvd.encode(np.zeros((20, 30, 3), np.uint8), rank=5)).any()


def test_a_lower_rank_is_read_from_the_same_file():
    pixels = sample("chelsea.png")
    data = imgsvd.encode(pixels, rank=40)
    assert peak_signal_noise_ratio(lapack_picture(pixels, 7), imgsvd.decode(data, rank=7)) > 48


def test_a_rank_that_the_file_lacks_is_an_error():
    pixels = sample("camera.png")[:40, :40]
    with pytest.raises(imgsvd.Error, match="ranks up to 5"):
        imgsvd.decode(imgsvd.encode(pixels, rank=5), rank=6)
    with pytest.raises(imgsvd.Error, match="no rank to choose"):
        imgsvd.decode(imgsvd.encode(pixels), rank=1)


def test_too_many_numbers_are_refused_before_the_work():
    with pytest.raises(imgsvd.Error, match="choose a lower rank"):
        imgsvd.encode(np.broadcast_to(np.uint8(0), (9000, 9000, 3)), rank=9000)


@pytest.mark.parametrize("variant", [{"block": 16}, {"block": 100}, {"chroma_rank": 2}])
def test_a_file_of_blocks_or_with_a_chroma_rank_keeps_the_promises_and_gives_lower_ranks(variant):
    pixels = sample("chelsea.png")[40:130, 100:250]
    data, exact = imgsvd.encode(pixels, rank=5, **variant), rounded(pixels, 5, **variant)
    assert (read_header(data).version, read_scheme(data)) == (3, Scheme(90, 150, 3, **variant))
    assert peak_signal_noise_ratio(pixels, imgsvd.decode(data)) >= peak_signal_noise_ratio(pixels, exact) - 0.1
    for rank in (1, 3, 5):
        assert peak_signal_noise_ratio(rounded(pixels, rank, **variant), imgsvd.decode(data, rank)) >= 42


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("options", [{"rank": 1, "block": 1}, {"rank": 5, "block": 5}, {"rank": 11, "chroma_rank": 40}])
def test_their_full_rank_is_exact(options, dtype):
    pixels = np.random.default_rng(0).integers(1, np.iinfo(dtype).max + 1, (11, 17, 4)).astype(dtype)
    np.testing.assert_array_equal(imgsvd.decode(imgsvd.encode(pixels, **options)), pixels)


@pytest.mark.parametrize("variant", [{"block": 40}, {"chroma_rank": 1}])
def test_one_block_or_a_gray_picture_makes_a_plain_file_of_version_1(variant):
    pixels = sample("camera.png")[100:130, 200:240]
    data = imgsvd.encode(pixels, rank=3, **variant)
    assert (data, read_header(data).version) == (imgsvd.encode(pixels, rank=3), 1)


def test_a_low_chroma_rank_gives_more_for_fewer_bytes():
    pixels = sample("chelsea.png")
    plain, lean = imgsvd.encode(pixels, rank=20), imgsvd.encode(pixels, rank=28, chroma_rank=7)
    assert len(lean) < 0.75 * len(plain)
    assert peak_signal_noise_ratio(pixels, imgsvd.decode(lean)) > peak_signal_noise_ratio(pixels, imgsvd.decode(plain))


@pytest.mark.parametrize(
    ("name", "crop", "ranks"),
    [
        ("camera.png", np.s_[:], (316, 317, 318, 400, 450, 470, 490, 512)),
        ("camera.png", np.s_[100:196, 200:328], range(1, 97)),
        ("flag-scotland.png", np.s_[:], range(74, 81)),
    ],
)
def test_size_rises_with_rank_and_the_promise_holds_up_to_50_decibels(name, crop, ranks):
    picture = imgsvd.Picture(sample(name)[crop])
    factors = decompose(picture, Target(rank=ranks[-1]))
    files = [encode_image(picture, Target(rank=rank), decomposition=factors) for rank in ranks]
    assert (np.diff([len(data) for data in files]) > 0).all()
    for rank, data in zip(ranks, files, strict=True):
        exact = psnr(picture.pixels, rebuild(factors, rank, np.uint8))
        assert measure(picture, data).psnr >= min(exact, 50) - 0.1


def test_a_picture_large_enough_for_float32_factors_is_exact_at_its_own_rank():
    random = np.random.default_rng(0)
    pixels = (20 + np.add.outer(random.integers(0, 100, 1200), random.integers(0, 100, 1400))).astype(np.uint8)
    np.testing.assert_array_equal(imgsvd.decode(imgsvd.encode(pixels, rank=2)), pixels)
