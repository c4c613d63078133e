"""From a picture to the sections of a patch file that meets a quality, a size or a PSNR."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from imgsvd.codec.chunks import join_chunks
from imgsvd.codec.patch.bases import DCT_BASES
from imgsvd.codec.patch.decoding import Renderer
from imgsvd.codec.patch.encode.analysis import analyse
from imgsvd.codec.patch.encode.partition import choose_patches, try_patches
from imgsvd.codec.patch.encode.planes import PicturePlanes
from imgsvd.codec.patch.encode.restoration_fit import EQUATIONS, fit_levels, moments
from imgsvd.codec.patch.geometry import CELL, TileCode
from imgsvd.codec.patch.lapping import REACH, lap_blocks
from imgsvd.codec.patch.restoration import MARGIN, inverse_steps, restore, weights_of, write_restoration
from imgsvd.codec.patch.settings import COARSEST_STEP, FINEST_FOR_ANY_PATCH, Settings, write_settings
from imgsvd.codec.patch.syntax import write_tile
from imgsvd.codec.patch.synthesis import synthesise
from imgsvd.codec.target import TargetError, check_fits, find_step, psnr_goal, size_goal
from imgsvd.codec.tiles import Tile
from imgsvd.model.metrics import errors_of_pieces, psnr_from_mse
from imgsvd.model.picture import Piece, peak
from imgsvd.parallel import ParallelMap

# The filter that leaves the least error also wipes away texture, so for the eye the first plane gets a share of it.
_EYE_RESTORATION = 0.8
_AMPLE_PIXELS = 200_000  # half of a larger subset gives nearly as good a restoration filter as the whole

Sections = dict[str, bytes]

# Steps for 8 bits. From 25 to 90 they are fitted on the tuning photos to match JPEG's SSIMULACRA2 at the same quality.
QUALITY_STEPS = {1: 60, 10: 22, 25: 10.3, 50: 5.85, 75: 3.8, 85: 2.83, 90: 2.2, 95: 1.4, 100: 0.45}
_COARSEST_ESTIMATE = 300  # beyond this step, a subset's size is mostly the overhead of its small tiles


class Estimator:
    """A picture cut into patches for one step, with no restoration filter. That is enough for a quick estimate."""

    def __init__(self, picture: PicturePlanes, step: float, parallel_map: ParallelMap) -> None:
        self._picture, self._settings, self._parallel_map = picture, picture.settings(step), parallel_map
        self._patches: dict[Tile, np.ndarray] = {}
        # The subset is visited many times, so its planes and codes are kept. A small picture's subset is all of it.
        self._subset_planes: dict[Tile, np.ndarray] = {}
        self._subset_codes: dict[Tile, tuple[Settings, TileCode]] = {}

    def estimate_bytes(self) -> float:
        return sum(map(len, self._streams(self._picture.subset, self._settings))) / self._picture.share

    def estimate_mse(self) -> float:
        def squared_error(tile: Tile) -> float:
            decoded = synthesise(self._code(tile, self._settings), tile, self._settings, DCT_BASES)
            decoded -= self._subset_planes[tile]
            lap_blocks(decoded, self._settings.unlapping, 0, 0, undo=True)
            return float(np.einsum("pyx,pyx", decoded, decoded))

        samples = self._settings.planes * sum(tile.height * tile.width for tile in self._picture.subset)
        return sum(self._parallel_map(squared_error, self._picture.subset)) / samples

    def _lapped(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """The tile's planes, lapped across blocks, and its patches."""
        if tile in self._subset_planes:
            return self._subset_planes[tile].copy(), self._patches[tile].astype(np.int64)
        window = tile.grown(REACH, *self._picture.size)
        planes = self._picture.planes(window)
        first = planes[0][tile.within(window)]
        coarseness = None if tile in self._patches else self._picture.coarseness(first, self._settings.step)
        lap_blocks(planes, self._settings.lapping, window.top, window.left)
        planes = planes[:, *tile.within(window)].copy()
        if coarseness is not None:
            self._patches[tile] = self._choose_patches(planes, tile, coarseness).astype(np.int16)
        if tile in self._picture.subset:
            self._subset_planes[tile] = planes.copy()
        return planes, self._patches[tile].astype(np.int64)

    def _choose_patches(self, planes: np.ndarray, tile: Tile, coarseness: np.ndarray) -> np.ndarray:
        return choose_patches(planes[0], coarseness, self._settings)

    def _analyse(self, tile: Tile, settings: Settings) -> TileCode:
        return analyse(*self._lapped(tile), settings)

    def _code(self, tile: Tile, settings: Settings) -> TileCode:
        if tile in self._subset_codes and self._subset_codes[tile][0] is settings:
            return self._subset_codes[tile][1]
        code = self._analyse(tile, settings)
        if tile in self._picture.subset:
            self._subset_codes[tile] = settings, code
        return code

    def _streams(self, tiles: list[Tile], settings: Settings) -> list[bytes]:
        return self._parallel_map(lambda tile: write_tile(self._code(tile, settings), tile, settings), tiles)


class Encoding(Estimator):
    """An estimator with the picture's restoration filter.

    The filter serves nearby steps too, so a search for a size or a PSNR makes one and tries several steps on it.

    An encoding is *thorough* for a small photo of which only the squared error counts. It then tries the shapes with
    the real coder, and codes again, allowing for the filter. That saves about 2% of the bytes in three times the time,
    which a large photo could not spare. Drawings, which are not lapped, lose by it.
    """

    def __init__(self, picture: PicturePlanes, step: float, parallel_map: ParallelMap) -> None:
        super().__init__(picture, step, parallel_map)
        self._settings_by_step = {step: self._settings}
        self._is_thorough = picture.share == 1 and self._settings.lapped and not self._settings.adaptive
        self._restoration = np.zeros(0)  # none yet
        for _ in range(2 if self._is_thorough else 1):
            equations = np.sum(parallel_map(self._moments, picture.subset), axis=0) / picture.share
            if self._settings.adaptive:
                equations[0, :, -1] *= _EYE_RESTORATION
            self._restoration = fit_levels(equations)
            if self._is_thorough:
                self._subset_codes.clear()  # they were made without allowing for this filter

    def sections(self, step: float) -> dict[str, bytes]:
        settings = self._settings_at(step)
        return {
            "settings": write_settings(settings),
            "restoration": write_restoration(self._restoration),
            "patches": join_chunks(self._streams(self._picture.tiles, settings)),
        }

    def preview(self, step: float) -> Iterator[Piece]:
        """The colour that a decoder will make of `sections(step)`."""
        settings, colour = self._settings_at(step), self._picture.colour
        renderer = Renderer(colour.shape[:2], colour.dtype, settings, DCT_BASES, weights_of(self._restoration))
        return renderer.pieces(lambda tile: self._code(tile, settings), self._parallel_map)

    def _choose_patches(self, planes: np.ndarray, tile: Tile, coarseness: np.ndarray) -> np.ndarray:
        if self._is_thorough:
            return try_patches(planes, tile, self._settings)
        return super()._choose_patches(planes, tile, coarseness)

    def _analyse(self, tile: Tile, settings: Settings) -> TileCode:
        code = super()._analyse(tile, settings)
        if not (self._is_thorough and self._restoration.any()):
            return code
        # What the filter will put right need not be coded.
        decoded, per_step = _unfiltered(code, tile, settings), inverse_steps(code.patches, tile, settings.step)
        change = restore(decoded, per_step, weights_of(self._restoration)) - decoded[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
        lap_blocks(change, settings.lapping, 0, 0)
        planes, patches = self._lapped(tile)
        return analyse(planes - change, patches, settings)

    def _settings_at(self, step: float) -> Settings:
        """The planes and the patches were made with or without lapping, so that choice stays."""
        if step not in self._settings_by_step:
            self._settings_by_step[step] = replace(self._picture.settings(step), lapped=self._settings.lapped)
        return self._settings_by_step[step]

    def _moments(self, tile: Tile) -> np.ndarray:
        """The restoration filter's equations, on all of the tile but the cells that would need its neighbours."""
        inside = tile.shrunk(CELL, *self._picture.size)
        if min(inside.height, inside.width) <= 0:
            return np.zeros((self._settings.planes, *EQUATIONS))
        code = self._code(tile, self._settings)
        decoded = _unfiltered(code, tile, self._settings)
        rows, columns = inside.within(tile)
        decoded = decoded[:, rows.start : rows.stop + 2 * MARGIN, columns.start : columns.stop + 2 * MARGIN]
        cells = tuple(slice(span.start // CELL, span.stop // CELL) for span in (rows, columns))
        per_step = inverse_steps(code.patches, tile, self._settings.step)[cells]
        subset_pixels = self._picture.share * self._picture.size[0] * self._picture.size[1]
        every = 2 if subset_pixels > _AMPLE_PIXELS and not self._is_thorough else 1
        return moments(decoded, self._picture.planes(inside), per_step, every=every)


def _unfiltered(code: TileCode, tile: Tile, settings: Settings) -> np.ndarray:
    """What the restoration filter will be given, as far as the tile alone tells, with a margin."""
    decoded = synthesise(code, tile, settings, DCT_BASES)
    lap_blocks(decoded, settings.unlapping, 0, 0, undo=True)
    return np.pad(decoded, [(0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)], "edge")


def step_for_quality(picture: PicturePlanes, quality: float) -> float:
    octave = np.interp(quality, list(QUALITY_STEPS), np.log2(list(QUALITY_STEPS.values())))
    return max(picture.unit * 2 ** float(octave), FINEST_FOR_ANY_PATCH)


def meet_quality(pixels: np.ndarray, quality: float, parallel_map: ParallelMap) -> Sections:
    picture = PicturePlanes(pixels, for_the_eye=True)
    step = step_for_quality(picture, quality)
    return Encoding(picture, step, parallel_map).sections(step)


def meet_size(pixels: np.ndarray, size: int, length: Callable[[Sections], int], parallel_map: ParallelMap) -> Sections:
    """`length` gives the size of the whole file that has these sections."""
    picture = PicturePlanes(pixels, for_the_eye=True)
    # Quality 100 follows the range in use, so for 16 bits a finer step can keep more.
    bounds = min(step_for_quality(picture, 100), QUALITY_STEPS[100]), COARSEST_STEP
    # Alpha and metadata do not shrink with the step, so the search is on what is left.
    fixed = length({})
    goal = size_goal(size - fixed)

    def estimated(step: float) -> float:
        return math.log2(Estimator(picture, step, parallel_map).estimate_bytes())

    start = step_for_quality(picture, 75)
    step = find_step(estimated, goal.loosened(), start, (bounds[0], _COARSEST_ESTIMATE * picture.unit))
    sections = cache(Encoding(picture, step, parallel_map).sections)
    found = sections(find_step(lambda step: math.log2(length(sections(step)) - fixed), goal, step, bounds))
    if length(found) > size:
        found = Encoding(PicturePlanes(pixels, for_the_eye=False), COARSEST_STEP, parallel_map).sections(COARSEST_STEP)
    check_fits(size, length(found), fixed)
    return found


def meet_psnr(pixels: np.ndarray, psnr: float, parallel_map: ParallelMap) -> Sections:
    picture = PicturePlanes(pixels, for_the_eye=False)
    goal = psnr_goal(psnr)

    def estimated(step: float) -> float:
        return psnr_from_mse(Estimator(picture, step, parallel_map).estimate_mse(), peak(pixels))

    start = max(2 * peak(pixels) * 10 ** (-psnr / 20), FINEST_FOR_ANY_PATCH)
    bounds = FINEST_FOR_ANY_PATCH, COARSEST_STEP
    step = find_step(estimated, goal.loosened(), start, bounds)
    plan = Encoding(picture, step, parallel_map)
    measured = cache(lambda step: psnr_from_mse(errors_of_pieces(pixels, plan.preview(step)).mse, peak(pixels)))
    step = find_step(measured, goal, step, bounds)
    if (reached := measured(step)) < psnr:
        raise TargetError(f"{psnr:g} dB is out of reach: the most is {math.floor(10 * reached) / 10} dB", reached)
    return plan.sections(step)
