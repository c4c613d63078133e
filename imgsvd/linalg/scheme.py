"""Which matrices a picture is taken as: its colour channels, their blocks, or JPEG's Y, Cb and Cr."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from imgsvd.linalg.textbook import count_numbers

# Cb and Cr are 0 for gray, as they are once JPEG has taken off its offset of 128.
_LUMA = np.array([0.299, 0.587, 0.114])
TO_YCBCR = np.array([_LUMA, ([0, 0, 1] - _LUMA) / 1.772, ([1, 0, 0] - _LUMA) / 1.402])
TO_RGB = np.linalg.inv(TO_YCBCR)


@dataclass(frozen=True)
class Scheme:
    """The shape of a picture's colour, and at most one of the two variants of its SVD.

    Example:
        >>> Scheme(20, 32, block=16).numbers(5) == 2 * 5 * (16 + 16 + 1) + 2 * 4 * (4 + 16 + 1)
        True
    """

    height: int
    width: int
    channels: int = 1
    block: int | None = None  # each block of this many pixels a side has its own SVD
    chroma_rank: int | None = None  # the SVD is of Y, Cb and Cr, and the last two have at most this rank

    @classmethod
    def of(cls, pixels: np.ndarray, block: int | None = None, chroma_rank: int | None = None) -> "Scheme":
        """One block that holds the whole picture is the plain SVD, and so is a chroma rank for a gray picture."""
        height, width = pixels.shape[:2]
        is_colour = pixels.shape[2:] >= (3,)
        block = int(block) if block and block < max(height, width) else None
        return cls(height, width, 3 if is_colour else 1, block, int(chroma_rank) if chroma_rank and is_colour else None)

    @property
    def samples(self) -> int:
        return self.height * self.width * self.channels

    @property
    def matrix_shape(self) -> tuple[int, int]:
        """Of the picture, or of its first block. Blocks at the right and bottom edges may be smaller."""
        return min(self.block or self.height, self.height), min(self.block or self.width, self.width)

    @property
    def grid(self) -> tuple[int, int]:
        """How many rows and columns of blocks there are."""
        height, width = self.matrix_shape
        return -(-self.height // height), -(-self.width // width)

    def ranks(self, rank: int) -> list[int]:
        """Each channel's rank, where the first has this one."""
        return [rank] + [min(rank, self.chroma_rank or rank)] * (self.channels - 1)

    def numbers(self, rank: int) -> int:
        """The textbook's count: the sum of k(h + w + 1) over the matrices, with k cut to fit each."""
        rows, columns = (
            [(side, whole // side), (whole % side, 1)]
            for whole, side in zip((self.height, self.width), self.matrix_shape, strict=True)
        )
        return sum(
            down * across * count_numbers(height, width, min(channel_rank, height, width))
            for channel_rank in self.ranks(rank)
            for height, down in rows
            for width, across in columns
        )

    def first_rank_below(self, ratio: float) -> int:
        """The first rank at which samples ÷ numbers is less than this, or one past the full rank if there is none."""
        ranks = range(1, min(self.matrix_shape) + 1)
        return 1 + bisect_left(ranks, True, key=lambda rank: self.samples / self.numbers(rank) < ratio)

    def planes(self, colour: np.ndarray) -> list[np.ndarray]:
        """The H×W×C colour as one matrix for each channel."""
        return [colour @ weights for weights in TO_YCBCR] if self.chroma_rank else list(np.moveaxis(colour, 2, 0))

    def blocks(self, plane: np.ndarray) -> np.ndarray:
        """Rows × columns × h × w. Blocks at the edges are padded with zeros, which add only singular values of 0."""
        (rows, columns), (height, width) = self.grid, self.matrix_shape
        padded = np.pad(plane, ((0, rows * height - self.height), (0, columns * width - self.width)))
        return padded.reshape(rows, height, columns, width).swapaxes(1, 2)
