"""The codec's stages, each against an answer that does not come from the codec."""

import math
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct
from scipy.stats import entropy

import imgsvd
from imgsvd.codec.chunks import join_chunks, join_in_place
from imgsvd.codec.cosine import from_cosine, to_cosine
from imgsvd.codec.entropy.adaptive import read_integers, write_integers
from imgsvd.codec.patch.bases import DCT_BASES, read_bases
from imgsvd.codec.patch.encode.analysis import analyse
from imgsvd.codec.patch.encode.encoding import Encoding, Estimator
from imgsvd.codec.patch.encode.partition import choose_patches
from imgsvd.codec.patch.encode.planes import PicturePlanes
from imgsvd.codec.patch.encode.restoration_fit import moments
from imgsvd.codec.patch.geometry import CELL, COLUMNS, LEFT, SIDES, TALL, TOP, WIDE
from imgsvd.codec.patch.lapping import lap_patches
from imgsvd.codec.patch.restoration import COLOUR_TERMS, FIRST_TERMS, enlarged, gates, term_values
from imgsvd.codec.patch.syntax import patch_bits, write_tile
from imgsvd.codec.patch.synthesis import synthesise
from imgsvd.codec.target import Goal, find_step
from imgsvd.parallel import in_turn


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("size", [1, 2, 7, 64])
def test_the_cosine_transform_is_scipys(size, random):
    vectors = random.normal(size=(3, size))
    np.testing.assert_allclose(to_cosine(vectors), dct(vectors, norm="ortho"), atol=1e-12)
    np.testing.assert_allclose(from_cosine(to_cosine(vectors)), vectors, atol=1e-12)


@given(st.lists(st.binary(), min_size=1))
def test_parts_joined_in_place_are_the_parts_joined(parts):
    copies = [bytearray(part) for part in parts]
    assert join_in_place(list(parts)) == b"".join(copies)
    assert parts == copies


def test_integers_of_every_size_come_back(random):
    values = random.choice([-1, 1], 3000) * (random.integers(0, 2**44, 3000) >> random.integers(0, 45, 3000))
    np.testing.assert_array_equal(read_integers(memoryview(write_integers(values)), 3000), values)


@pytest.mark.parametrize("scale", [0.3, 3, 300])
def test_integers_cost_little_more_than_their_entropy(scale, random):
    values = random.laplace(0, scale, 50_000).round()
    ideal = entropy(np.unique(values, return_counts=True)[1], base=2) * len(values) / 8
    assert ideal < len(write_integers(values)) < 1.03 * ideal


def test_any_stored_bases_are_orthonormal_and_keep_the_constant(random):
    slopes = 2 * sum((side - 1) * (side - 2) // 2 for side in SIDES)
    lists = random.integers(1, 25, 2 * sum(side - 2 for side in SIDES)), random.integers(-9, 9, slopes)
    bases = read_bases(memoryview(join_chunks([write_integers(numbers) for numbers in lists])))
    for axis, (number, side) in product(range(2), enumerate(SIDES)):
        basis = bases[axis, number, :side, :side]
        np.testing.assert_allclose(basis @ basis.T, np.eye(side), atol=1e-5)
        np.testing.assert_allclose(basis[0], side**-0.5, atol=1e-6)
        assert np.abs(basis - dct(np.eye(side), norm="ortho", axis=0)).max() > 0.1


@pytest.fixture
def photo():
    return PicturePlanes(
        imgsvd.load(Path(__file__).parents[2] / "sample_images" / "chelsea.png").pixels, for_the_eye=False
    )


def test_the_patches_bits_add_up_to_their_stream(photo):
    (tile,), settings = photo.tiles, photo.settings(8)
    planes = photo.planes(tile)
    code = analyse(planes, choose_patches(planes[0], photo.coarseness(planes[0], 8), settings), settings)
    bits = patch_bits(code, tile, settings)
    assert bits.min() > 0
    assert bits.sum() == pytest.approx(8 * len(write_tile(code, tile, settings)), abs=32)


def test_shapes_tried_with_the_real_coder_cost_less_than_guessed_ones(photo):
    guessed, tried = Estimator(photo, 8, in_turn), Encoding(photo, 8, in_turn)
    tried._restoration[:] = 0  # so that only the shapes differ
    samples = 3 * math.prod(photo.size)
    costs = [8 * one.estimate_bytes() + samples * one.estimate_mse() / (0.35 * 8**2) for one in (guessed, tried)]
    assert costs[1] < 0.997 * costs[0]


def test_patches_cover_a_plane_once_and_are_small_only_at_an_edge():
    pixels = np.zeros((136, 200), np.uint8)
    pixels[20:23, 20:23] = 255
    picture = PicturePlanes(pixels, for_the_eye=False)
    plane = picture.planes(picture.tiles[0])[0]
    cover, areas = np.zeros(plane.shape, int), np.zeros(plane.shape, int)
    for top, left, tall, wide in choose_patches(plane, picture.coarseness(plane, 4), picture.settings(4))[
        :, [TOP, LEFT, TALL, WIDE]
    ]:
        cover[top : top + (8 << tall), left : left + (8 << wide)] += 1
        areas[top : top + (8 << tall), left : left + (8 << wide)] = 64 << tall + wide
    assert (cover == 1).all()
    assert (areas[21, 21], areas[100, 100]) == (64, 4096)


@pytest.mark.parametrize("shape", [(8, 8), (72, 120), (184, 64)])
def test_a_plain_plane_gets_the_fewest_patches_that_fit(shape):
    settings = PicturePlanes(np.zeros((8, 8), np.uint8), for_the_eye=True).settings(4)
    patches = choose_patches(np.zeros(shape, np.float32), np.zeros((shape[0] // 8, shape[1] // 8)), settings)
    assert len(patches) == {(8, 8): 1, (72, 120): 1 + 1 + 2 + 4 + 8, (184, 64): 2 + 1 + 2 + 4}[shape]
    assert (64 << patches[:, TALL] + patches[:, WIDE]).sum() == shape[0] * shape[1]


def test_one_cover_for_several_planes_serves_the_edges_of_each():
    planes = np.zeros((2, 64, 128), np.float32)
    planes[0, 18:21, 18:21] = planes[1, 42:45, 98:101] = 200
    settings = PicturePlanes(np.zeros((8, 8), np.uint8), for_the_eye=False).settings(4)
    patches = choose_patches(planes, np.zeros((8, 16), np.float32), settings)[:, [TOP, LEFT, TALL, WIDE]].tolist()
    assert [16, 16, 0, 0] in patches
    assert [40, 96, 0, 0] in patches


def test_the_filters_equations_are_those_of_its_gated_terms(random):
    decoded = random.normal(0, 3, (3, 88, 520)).astype(np.float32)
    errors = random.normal(size=(3, 80, 512)).astype(np.float32)
    per_step = random.uniform(0.2, 1, (10, 64)).astype(np.float32)
    equations = moments(decoded, decoded[:, 4:-4, 4:-4] + errors, per_step)
    openings = [enlarged(gate, 4) for gate in gates(decoded[0], per_step).swapaxes(0, 1)]
    for plane, table in enumerate([FIRST_TERMS, COLOUR_TERMS, COLOUR_TERMS]):
        gated = [term * gate for term in term_values(table, decoded[0], decoded[plane], per_step) for gate in openings]
        columns = (np.array([*gated, errors[plane]], float) * enlarged(per_step, 8)).reshape(109, -1)
        np.testing.assert_allclose(equations[plane], columns[:-1] @ columns.T, rtol=1e-4, atol=0.1)


def test_an_error_on_one_side_of_a_border_is_offset_on_the_other(random):
    """Undoing the lapping shrinks differences across a border, so that is where the error should lie."""
    picture = PicturePlanes(random.integers(0, 256, (256, 256), np.uint8), for_the_eye=False)
    tile, settings = picture.tiles[0], picture.settings(4)
    patches = np.zeros((1024, COLUMNS), np.int64)
    patches[:, [TOP, LEFT]] = CELL * np.indices((32, 32)).reshape(2, -1).T
    planes = picture.planes(tile)
    errors = synthesise(analyse(planes.copy(), patches, settings), tile, settings, DCT_BASES) - planes
    lap_patches(errors, settings.lapping, patches)
    above, below = errors[0, 7:-1:8].ravel(), errors[0, 8::8].ravel()
    assert np.corrcoef(above, below)[0, 1] < -0.15


def test_lapping_is_undone(random):
    picture = PicturePlanes(random.integers(0, 256, (64, 128), np.uint8), for_the_eye=False)
    settings, planes = picture.settings(4), picture.planes(picture.tiles[0])
    patches = np.array([[top, left, 0, 1] for top in range(0, 64, 8) for left in range(0, 128, 16)])
    lapped = planes.copy()
    lap_patches(lapped, settings.lapping, patches)
    assert np.abs(lapped - planes).max() > 10
    lap_patches(lapped, settings.unlapping, patches, undo=True)
    np.testing.assert_allclose(lapped, planes, atol=1e-3)


@pytest.mark.parametrize(
    ("measure", "window"),
    [
        (lambda step: 60 - 6 * math.log2(step), (40, 40.1)),
        (lambda step: math.inf if step < 3 else 45 - step, (40, 40.1)),
        (lambda step: 50 if step < 77 else 30, (50, 50)),
        (lambda step: 90, (90, 90)),
    ],
)
def test_the_search_keeps_its_promise_on_any_falling_curve(measure, window):
    steps = []
    found = find_step(lambda step: steps.append(step) or measure(step), Goal(40, 0.1, -4.5), 1, (0.01, 1e4))
    assert window[0] <= measure(found) <= window[1]
    assert len(steps) < 15
