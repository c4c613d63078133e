"""What the bands of a TIFF page mean, and the pictures that they make."""

from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from imgsvd.files.raster import Raster, convert_cmyk, convert_lab, make_unsigned, unpremultiply, widened
from imgsvd.model.picture import Palette, peak, split_alpha
from imgsvd.model.strips import by_strips

# TIFF's photometric interpretations, and the kinds of its extra samples.
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, MASK, CMYK, YCBCR, CIELAB, ICCLAB = 0, 1, 2, 3, 4, 5, 6, 8, 9
UNSPECIFIED, PREMULTIPLIED_ALPHA, ALPHA = 0, 1, 2
_COLOURS = {WHITE_IS_ZERO: 1, BLACK_IS_ZERO: 1, PALETTE: 1, MASK: 1, RGB: 3, YCBCR: 3, CIELAB: 3, ICCLAB: 3, CMYK: 4}


class Bands(NamedTuple):
    """A page's first picture is its colours with their alpha, and each other band is one more."""

    photometric: int
    samples: int
    extra: tuple[int, ...] = ()
    bits: Any = None  # of each sample; a tuple if they differ
    colormap: bytes | None = None  # 3 × 2^bits uint16

    @property
    def colours(self) -> int:
        colours = _COLOURS.get(self.photometric, 1)
        return colours if colours <= self.samples else 1

    @property
    def is_scaled(self) -> bool:
        """Whether its samples are scaled up to make a picture, as 12-bit counts are."""
        return self.photometric != PALETTE and self.bits in range(2, 16) and self.bits != 8

    @property
    def alpha(self) -> list[int]:
        """The bands that are marked as alpha. Some programs mark every band of a cube after the first by mistake."""
        extras = range(self.colours, self.samples)
        marked = [band for band, kind in zip(extras, self.extra or repeat(ALPHA), strict=False) if kind != UNSPECIFIED]
        if len(marked) == len(extras) > 1:
            return marked[:1] if self.colours > 1 else []
        return marked

    @property
    def pictures(self) -> list[list[int]]:
        """The bands of each picture."""
        alpha = self.alpha[:1] if self.colours > 1 or self.samples == 2 else []
        others = [[band] for band in range(self.colours, self.samples) if band not in alpha]
        return [[*range(self.colours), *alpha], *others]

    def interpret(self, raster: Raster, picture: int) -> None:
        """Turn the H×W×S stored samples of one of the `pictures` into gray or RGB."""
        if self.photometric not in _COLOURS:
            raise ValueError(f"photometric interpretation {self.photometric}")
        colours = 1 if picture else self.colours
        has_alpha = raster.samples.shape[2] > colours
        if self.photometric == PALETTE and not picture:
            self._look_up(raster)
        elif raster.samples.dtype.kind in "bu" and isinstance(self.bits, int) and 1 <= self.bits <= 16:
            raster.samples = widened(raster.samples, 2**self.bits - 1)
        if has_alpha and PREMULTIPLIED_ALPHA in self.extra:
            unpremultiply(raster)
        if colours == 3 and self.photometric == ICCLAB:
            raster.samples[..., 1:3] ^= peak(raster.samples) // 2 + 1  # from offset binary to two's complement
        if colours == 3 and self.photometric in (CIELAB, ICCLAB):
            convert_lab(raster)
        make_unsigned(raster)
        if colours == 4:
            convert_cmyk(raster)
        if self.photometric == WHITE_IS_ZERO:
            gray = split_alpha(raster.samples)[0]
            np.invert(gray, out=gray)

    def _look_up(self, raster: Raster) -> None:
        """The palette's entries have 16 bits, but nearly always hold 8, and in old files hold them unscaled."""
        entries = np.frombuffer(self.colormap or b"", np.uint16).reshape(3, -1).T
        high, low = np.divmod(entries, 256)
        if not high.any() or ((low == high) | (low == 0)).all():
            entries = (high if high.any() else low).astype(np.uint8)
        if (entries == entries[:, :1]).all():
            entries = entries[:, :1]
        alpha_scale = peak(entries) / (2 ** (self.bits or 8 * raster.samples.itemsize) - 1)

        def look_up(strip: np.ndarray) -> np.ndarray:
            alpha = np.rint(strip[..., 1:] * alpha_scale).astype(entries.dtype)
            return np.dstack([entries.take(strip[..., 0], axis=0, mode="clip"), alpha])

        if entries.dtype == np.uint8 and raster.samples.itemsize == 1:
            raster.palette = Palette(entries[:256], raster.samples[..., 0].astype(np.uint8))
        raster.samples = by_strips(look_up, raster.samples)
