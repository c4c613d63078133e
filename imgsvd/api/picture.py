"""A picture as a subject: each colour channel is a matrix."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.api.subject import Measures, Progress, Subject, loss_notices
from imgsvd.codec.container import read_file
from imgsvd.codec.target import Target
from imgsvd.files.images.colour import reduced, to_gray
from imgsvd.files.metadata import policy
from imgsvd.model.metrics import psnr_from_mse
from imgsvd.model.picture import Picture, as_picture, check_size, peak, split_alpha

_HIDDEN_COLOUR = "the colour under fully transparent pixels is replaced; --lossless keeps it"


@dataclass(frozen=True, eq=False)
class PictureSubject(Subject[Picture]):
    is_measurement: bool = False  # whether its file says so, whatever its pixels look like

    @classmethod
    def of(cls, image: Picture | ArrayLike) -> "PictureSubject":
        """Check a picture, an array or a Pillow image. Pillow's is turned upright, and brings its metadata."""
        return cls(as_picture(from_pillow(image) if is_pillow(image) else image, keep_hidden=True))

    @property
    def size(self) -> tuple[int, int]:
        return self.image.pixels.shape[1], self.image.pixels.shape[0]

    @property
    def frames(self) -> None:
        return None

    @property
    def matrix_shape(self) -> tuple[int, int]:
        return self.size[::-1]

    def kind(self) -> str:
        from imgsvd.codec.picture.defaults import choose_default

        return "measurement" if self.is_measurement else choose_default(self.image).kind

    def decompose(self, target: Target) -> Any:
        from imgsvd.codec.picture.rank import decompose_pixels

        return decompose_pixels(as_picture(self.image).pixels, target)

    def encode(
        self,
        target: Target,
        *,
        decomposition: Any = None,
        keep_location: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> bytes:
        from imgsvd.codec.picture.encoder import encode_picture

        picture = self.image
        if self.is_measurement and not target.is_given:
            picture, target = as_picture(picture), Target(lossless=True)  # no default keeps what alpha hides
        metadata = picture.metadata if keep_location else policy.without_location(picture.metadata)
        return encode_picture(replace(picture, metadata=metadata), target, decomposition, threads)

    def measure(self, data: bytes, *, threads: int | None = None) -> Measures:
        from imgsvd.codec.picture.decoder import decode_picture, measure

        pixels = self.image.pixels
        psnr, max_error = measure(pixels, data, threads=threads)
        rounding_mse, largest_rounding = self.image.rounding  # the figures are against the file's own floats
        mse = peak(pixels) ** 2 / 10 ** (psnr / 10) + rounding_mse
        header, sections = read_file(data)
        is_same = max_error == 0 and not self.is_changed and not self.image.altered
        alpha = split_alpha(pixels)[1]
        hides_a_change = False
        if is_same and alpha is not None and not alpha.all():  # the measure left out what is hidden
            hides_a_change = not np.array_equal(decode_picture(data, threads=threads).pixels, pixels)
        return Measures(
            layout=header.layout,
            psnr=psnr_from_mse(mse, peak(pixels)) if rounding_mse else psnr,
            rmse=math.sqrt(mse),
            max_error=max_error + largest_rounding,
            exact=is_same and not hides_a_change and ("palette" in sections or not self.image.valid_palette),
            notices=(_HIDDEN_COLOUR,) if hides_a_change else loss_notices(math.sqrt(mse), _deviation(pixels)),
        )

    def location_notice(self) -> str | None:
        return policy.location_notice(self.image.metadata)

    def _resized(self, long_side: int) -> Picture:
        small = reduced(self.image, long_side)
        height, width = small.pixels.shape[:2]
        return replace(small, metadata=policy.for_upright(small.metadata, width, height))

    def _gray(self) -> Picture:
        return to_gray(self.image)

    def _stripped(self) -> Picture:
        return replace(self.image, metadata=policy.stripped(self.image.metadata))


def _deviation(pixels: np.ndarray) -> float:
    """The standard deviation of the visible colours, from a sample of some of them."""
    step = math.isqrt(pixels.size // 2**16) + 1
    colour, alpha = split_alpha(pixels[::step, ::step])
    visible = colour if alpha is None else colour[alpha > 0]
    return float(visible.std(dtype=np.float64)) if visible.size else 0.0


def is_pillow(image: object) -> bool:
    """Whether it is a Pillow image, told without importing Pillow."""
    return hasattr(image, "getbands")


def from_pillow(image: Any, info: dict[Any, Any] | None = None) -> Picture:
    """The current frame of a Pillow image in any mode, upright and with the metadata in `info` or else its own."""
    from imgsvd.files.images.readers.pillow import raster_of
    from imgsvd.files.images.reading import to_picture

    check_size(*image.size)
    image.load()
    return to_picture(raster_of(image, image.info if info is None else info))
