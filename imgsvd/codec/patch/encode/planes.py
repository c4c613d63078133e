"""A picture as the patch encoder sees it: planes, a tile at a time, and the settings that suit it.

The planes are the principal components of the picture's colours.
"""

import numpy as np

from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.patch.encode.masking import bearable_coarseness
from imgsvd.codec.patch.geometry import CELL, padded
from imgsvd.codec.patch.settings import COARSEST_STEP, FINEST_STEP, FRACTION, Settings
from imgsvd.codec.tiles import Tile, all_tiles
from imgsvd.linalg.svd import sign_rule
from imgsvd.model.picture import peak, split_alpha

_SUBSET_SIDE, _SUBSET_TILES = 192, 20  # a large picture's estimates and filter use only this many tiles
_SAMPLED_PIXELS, _SAMPLED_WINDOWS = 20_000, 800
_PAIR, _SQUARE = [(0, 0), (2, 2)], [(0, 0), (0, 1), (1, 0), (1, 1)]
_GOLDEN = 0.618034

_MEAN_RATIO = 32  # the means' step against the step, in sixteenths
# How fast each plane's step grows with frequency, in sixteenths. A photo's first tilt also grows with the step.
_PHOTO_TILTS, _DRAWING_TILTS = (47, 88, 74), (24, 24, 24)
_USUAL_STEP, _TILT_POWER, _STEEPEST_TILT = 4, 0.37, 96
_OUTLYING, _PAIRS_A_PATCH = 1.5, 256  # a difference of 1.5 times the range in use marks an outlier
_MASKING_STEPS = 0.45, 2.2  # masking fades in between these steps, which are those of quality 100 and 90

# The eye's sensitivity to errors in luma, red against green, and blue against yellow. It was fitted like the masking.
_EYE = np.array([[0.3, 0.62, 0.08], [0.27, -0.36, 0.09], [-0.105, -0.24, 0.345]])
# Three faint colours settle the axes if the picture does not, as when it is flat or gray.
_FAINT = np.array([[1, 1, 1], [0.1, 0, -0.1], [0.01, -0.02, 0.01]]) / 1000
_SOFT_DIFFERENCE = 5  # in levels

_RARE = 0.001  # the share of the values that is ignored at each end
_LEAP = 1 / 8  # of the range: neighbours that differ by more are not part of one surface
_OUTLIER_GAP = 1 / 3  # of the range: a gap this long in the histogram separates the picture from its outliers
_LEAST_SHARE = 0.01  # of the squares: with fewer that vary gently, this is a drawing or noise, and every value counts

_WINDOW = CELL + CELL // 2  # holds a cell of the grid, and one that is half a cell off it
_RADII = np.hypot(*np.indices((CELL, CELL))) / CELL
# The share of the bits that the grid must save to beat lapping, and the share that one window may save by chance.
_LEAST_SAVING, _CHANCE = 0.07, 0.7


class PicturePlanes:
    def __init__(self, pixels: np.ndarray, for_the_eye: bool) -> None:
        self.colour = colour = split_alpha(pixels)[0]
        self.size = padded(colour.shape[0]), padded(colour.shape[1])
        self.tiles = all_tiles(*self.size)
        self.subset = self._choose_subset()
        self.share = sum(tile.height * tile.width for tile in self.subset) / (self.size[0] * self.size[1])

        lowest, highest = (0, 255) if colour.itemsize == 1 else range_in_use(_sample_pixels(self.colour, _SQUARE))
        pairs = _sample_pixels(self.colour, _PAIR)
        differences = pairs[:, 0] - pairs[:, 1]
        detail = differences.clip(lowest - highest, highest - lowest)
        # A hot pixel fills every frequency of its patch, where a tilt would then add noise instead of dropping it.
        leaps = np.mean(np.abs(differences) > _OUTLYING * (highest - lowest))
        self._tilt_share = (1 + 2 * (1 - leaps) ** _PAIRS_A_PATCH) / 3
        self.unit = max(highest - lowest, 1) / 255  # what one level of 8 bits stands for
        self._for_the_eye = for_the_eye
        self._colours = _principal_colours(detail / self.unit, for_the_eye)
        self._is_drawn = _is_drawn(detail / self.unit)
        self._energies = _cell_energies(self._sample_windows())
        self._middle = _to_planes(np.full_like(colour[:1, :1], (lowest + highest + 1) // 2), self._colours)[0, 0, 0]

    def settings(self, step: float) -> Settings:
        step = float(np.float32(min(max(step, FINEST_STEP), COARSEST_STEP)))
        tilts = self._tilts(step)[: len(self._colours)]
        lapped = not (self._is_drawn or _favours_the_grid(self._energies, step, tilts[0]))
        return Settings(step, lapped, self._for_the_eye, _MEAN_RATIO, tilts, self._colours)

    def _tilts(self, step: float) -> tuple[int, ...]:
        if not self._for_the_eye:
            return 0, 0, 0
        first = min(_PHOTO_TILTS[0] * (step / self.unit / _USUAL_STEP) ** _TILT_POWER, _STEEPEST_TILT)
        tilts = _DRAWING_TILTS if self._is_drawn else (first, *_PHOTO_TILTS[1:])
        return tuple(round(tilt * self._tilt_share * self._masking_strength(step)) for tilt in tilts)

    def planes(self, tile: Tile) -> np.ndarray:
        planes = _to_planes(self.colour[tile.area], self._colours)
        missing = (0, 0), (0, tile.height - planes.shape[1]), (0, tile.width - planes.shape[2])
        return np.pad(planes, missing, "edge") if np.any(missing) else planes

    def coarseness(self, first: np.ndarray, step: float) -> np.ndarray:
        """How much coarser than the step each cell of a first plane may be."""
        if self._for_the_eye:
            return self._masking_strength(step) * bearable_coarseness(first, self.unit, self._middle)
        return np.zeros([length // CELL for length in first.shape], np.float32)

    def _masking_strength(self, step: float) -> float:
        """How much masking to use, from 0 to 1. The top qualities use none, so that every pixel stays close."""
        return float(np.interp(step / self.unit, _MASKING_STEPS, [0, 1])) if self._for_the_eye else 0

    def _sample_windows(self) -> np.ndarray:
        """Small windows of the first plane from all over the picture, each with a corner on the grid of cells."""
        rows, columns = (max((length - _WINDOW) // CELL + 1, 0) for length in self.colour.shape[:2])
        if not rows * columns:
            return np.zeros((0, _WINDOW, _WINDOW), np.float32)
        windows = np.lib.stride_tricks.sliding_window_view(self.colour, (_WINDOW, _WINDOW, len(self._colours)))
        chosen = windows[::CELL, ::CELL, 0][divmod(scattered(_SAMPLED_WINDOWS, rows * columns), columns)]
        return _to_planes(chosen.reshape(1, -1, len(self._colours)), self._colours)[0].reshape(-1, _WINDOW, _WINDOW)

    def _choose_subset(self) -> list[Tile]:
        if self.size[0] * self.size[1] <= _SUBSET_TILES * _SUBSET_SIDE**2:
            return self.tiles
        tiles = all_tiles(*self.size, _SUBSET_SIDE)
        return [tiles[index] for index in scattered(_SUBSET_TILES, len(tiles))]


def scattered(count: int, among: int) -> np.ndarray:
    """One index from each of `count` runs, at a place that moves by the golden ratio, so that no grid is favoured."""
    if among <= count:
        return np.arange(among)
    starts = np.arange(count + 1) * among // count
    return starts[:-1] + (np.arange(count) * _GOLDEN % 1 * np.diff(starts)).astype(int)


def _sample_pixels(colour: np.ndarray, offsets: list[tuple[int, int]]) -> np.ndarray:
    """Places all over the picture × offsets × channels: the pixels that lie so far up and to the left of each place."""
    height, width, _ = colour.shape
    rows, columns = divmod(scattered(_SAMPLED_PIXELS, height * width), width)
    pixels = [colour[np.maximum(rows - up, 0), np.maximum(columns - left, 0)] for up, left in offsets]
    return np.stack(pixels, axis=1, dtype=np.float32)


def _is_drawn(detail: np.ndarray) -> bool:
    """Whether the picture is mostly flat and changes in leaps, like text, whose edges lapping would only spread."""
    changes = np.abs(detail).max(axis=1)
    flat, leaps, slopes = np.mean(changes == 0), np.mean(changes > 16), np.mean((changes > 2) & (changes <= 16))
    return bool(flat > 2 / 3 and leaps > 0.75 * slopes)


def _principal_colours(detail: np.ndarray, for_the_eye: bool) -> np.ndarray:
    """The matrix that turns planes into channels, from the SVD of differences between nearby pixels, a row each.

    The differences are in levels of 8 bits.
    """
    if detail.shape[1] == 1:
        return np.ones((1, 1), np.float32)
    metric = _EYE if for_the_eye else np.eye(3)
    weighted = np.einsum("nc,pc->np", np.vstack([detail, _FAINT]), metric)
    # A few strong edges must not outweigh the rest, since bits grow only with the logarithm of a difference.
    weighted /= (np.einsum("np,np->n", weighted, weighted)[:, None] + _SOFT_DIFFERENCE**2) ** 0.25
    axes = np.linalg.svd(np.einsum("np,nq->pq", weighted, weighted))[2]
    colours = np.linalg.inv(axes @ metric)
    return (colours * sign_rule(colours.T)).astype(np.float16).astype(np.float32)


def _to_planes(colour: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """H×W×C pixels as C×H×W planes, with the middle of the pixels' range at zero."""
    channels = colour.astype(np.float32, order="C").reshape(-1, len(colours))
    channels -= (peak(colour) + 1) // 2
    planes: np.ndarray = np.linalg.inv(colours) @ channels.T
    return planes.reshape(-1, *colour.shape[:2])


def range_in_use(squares: np.ndarray) -> tuple[int, int]:
    """The lowest and the highest value, outliers aside, from N×4×C samples of squares of 2×2 pixels.

    A dim 16-bit picture may fill a hundredth of the range. Saturated areas, hot pixels and burnt-in labels must not
    cost it its detail, however many they are. Unlike the picture, they are perfectly flat or they jump.
    """
    spreads = np.ptp(squares, axis=1).max(axis=1)
    lowest, highest = _common_range(squares)
    while True:
        span = highest - lowest
        gentle = squares[(spreads > 0) & (spreads <= _LEAP * span), 0]
        if len(gentle) <= _LEAST_SHARE * len(squares):
            return lowest, highest
        low, high = _common_range(_widest_cluster(gentle))
        # A narrower range makes smaller leaps stand out, so look again until it stops shrinking.
        if not 0 < high - low < 0.8 * span:
            return lowest, highest
        lowest, highest = low, high


def _common_range(values: np.ndarray) -> tuple[int, int]:
    lowest, highest = np.quantile(values, [_RARE, 1 - _RARE], method="nearest")
    return (int(lowest), int(highest)) if lowest < highest else (int(values.min()), int(values.max()))


def _widest_cluster(pixels: np.ndarray) -> np.ndarray:
    """Of the groups that wide gaps in brightness divide N×C pixels into, the one that spans the most."""
    brightness = pixels.mean(axis=1)
    marks = np.quantile(brightness, np.arange(_RARE, 1, _RARE), method="nearest")
    clusters = np.split(marks, np.flatnonzero(np.diff(marks) > _OUTLIER_GAP * np.ptp(marks)) + 1)
    widest = max(clusters, key=np.ptp)
    return pixels[(brightness >= widest[0]) & (brightness <= widest[-1])]


def _cell_energies(windows: np.ndarray) -> np.ndarray:
    """2×N×8×8 squared cosines, on the grid and off it, of N windows of a plane that have a corner on the grid."""
    cosines = cosine_basis(CELL).astype(np.float32)
    energies = np.square(cosines @ np.stack([windows[:, :CELL, :CELL], windows[:, -CELL:, -CELL:]]) @ cosines.T)
    energies[..., 0, 0] = 0
    return energies


def _favours_the_grid(energies: np.ndarray, step: float, tilt: int) -> bool:
    """Whether the cells on the grid would take clearly fewer bits than those off it, as in a former JPEG.

    JPEG left most cosines of each 8×8 block at zero. Unlapped 8×8 patches meet those zeros again, and lapped ones
    smear them. That outweighs what lapping gains if our step is fine beside JPEG's.
    """
    steps = step * (1 + tilt / FRACTION * _RADII)
    on, off = np.log2(1 + energies / np.square(steps, dtype=np.float32)).sum(axis=(1, 2, 3))
    return bool(on < (1 - _LEAST_SAVING - _CHANCE / max(energies.shape[1], 1) ** 0.5) * off)
