"""The library's functions that compress and decompress. Whatever they are given is converted here, once."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.codec.target import Target
from imgsvd.picture import Picture
from imgsvd.stack import Stack
from imgsvd.subjects.picture import PictureSubject, is_pillow
from imgsvd.subjects.stack import StackSubject
from imgsvd.subjects.subject import Progress, Subject

_CONVERTED = "reading the input converted its samples, so the bound holds for the converted ones and not for its own"


def approximate(
    image: Picture | ArrayLike, rank: int, *, block: int | None = None, chroma_rank: int | None = None
) -> np.ndarray:
    """The best rank-k picture: the truncated SVD of each colour channel.

    Args:
        image: A picture, a Pillow image, or an array that is H×W or H×W×(2|3|4), of uint8, uint16 or floats.
        rank: k. A rank above the smaller side gives the original, with a warning.
        block: Give each block of this many pixels a side its own SVD of rank k.
        chroma_rank: Decompose JPEG's Y, Cb and Cr, and give the last two at most this rank.

    Returns:
        An array of the pixels' shape and type, with their alpha untouched. Whole numbers are rounded and clipped.
        Floats are neither, so they may overshoot the original's range.

    Example:
        >>> approximate(np.array([[255, 255], [255, 0]], np.uint8), 1).tolist()
        [[255, 185], [185, 114]]
        >>> approximate([[1.0, 1.0], [1.0, 0.0]], 1).round(3).tolist()
        [[1.171, 0.724], [0.724, 0.447]]
    """
    from imgsvd.linalg.approximation import at_rank

    Target(rank=rank, block=block, chroma_rank=chroma_rank)
    return at_rank(PictureSubject.of(image).image if is_pillow(image) else image, rank, block, chroma_rank)


def encode(
    image: Picture | ArrayLike,
    *,
    quality: float | None = None,
    size: int | None = None,
    psnr: float | None = None,
    rank: int | None = None,
    max_error: float | None = None,
    lossless: bool = False,
    rmse: float | None = None,
    block: int | None = None,
    chroma_rank: int | None = None,
    keep_location: bool = False,
    threads: int | None = None,
) -> bytes:
    """Compress a picture. Give at most one target.

    With no target, a photo is stored at quality 75, and a drawing or a 16-bit gray picture exactly.

    Args:
        image: A picture, a Pillow image, or a uint8 or uint16 array that is H×W or H×W×(2|3|4).
        quality: From 1 to 100, tuned for the eye.
        size: The most bytes that the file may take.
        psnr: The least PSNR, in dB, that it may decode to. The file is exact if that is smaller or the only way.
        rank: Store the textbook rank-k factors of each channel, in place of patches.
        max_error: The most by which any visible sample may differ, on any machine. Alpha stays exact.
        lossless: The same as `max_error=0`. These two alone keep the colour under alpha 0.
        rmse: The largest root-mean-square error, in levels. It is another way to give `psnr`.
        block: With `rank`, give each block of this many pixels a side its own SVD.
        chroma_rank: With `rank`, decompose JPEG's Y, Cb and Cr, and give the last two at most this rank.
        keep_location: Keep the place where the photo was taken in its EXIF and XMP.
        threads: How many to use; one a core by default.

    Returns:
        The bytes of an .isvd file.

    Example:
        >>> import imgsvd
        >>> picture = imgsvd.load("sample_images/camera.png")
        >>> copy = imgsvd.decode(encode(picture, max_error=2))
        >>> int(abs(copy.astype(int) - picture.pixels).max())
        2
    """
    target = Target(
        quality=quality,
        size=size,
        psnr=psnr,
        rank=rank,
        max_error=max_error,
        lossless=lossless,
        rmse=rmse,
        block=block,
        chroma_rank=chroma_rank,
    )
    return _encode(PictureSubject.of(image), target, keep_location=keep_location, threads=threads)


def encode_stack(
    stack: Stack | ArrayLike,
    *,
    quality: float | None = None,
    size: int | None = None,
    psnr: float | None = None,
    rank: int | None = None,
    max_error: float | None = None,
    lossless: bool = False,
    keep_location: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> bytes:
    """An .isvd file of a stack. Give at most one target; with none, whole numbers are stored exactly.

    Args:
        stack: A stack, or an N×H×W or N×H×W×3 array of uint8, uint16, int16 or finite float32.

    Returns:
        The file's bytes.

    Example:
        >>> import imgsvd
        >>> cube = imgsvd.load_stack("sample_images/indian-pines.tif")
        >>> len(imgsvd.encode_stack(cube, psnr=55)) < cube.pixels.nbytes / 100
        True
    """
    target = Target(quality=quality, size=size, psnr=psnr, rank=rank, max_error=max_error, lossless=lossless)
    return _encode(StackSubject.of(stack), target, keep_location=keep_location, threads=threads, progress=progress)


def decode(data: bytes, rank: int | None = None, *, threads: int | None = None) -> np.ndarray:
    """Decompress a picture.

    Args:
        data: The bytes of an .isvd file.
        rank: Read a lower rank from a file that was written with one.
        threads: How many to use; one a core by default.

    Returns:
        The pixels: uint8 or uint16, H×W or H×W×(2|3|4).

    Example:
        >>> decode(encode(np.array([[0, 7], [200, 255]], np.uint8), lossless=True)).tolist()
        [[0, 7], [200, 255]]
    """
    from imgsvd.codec.decoder import decode_picture

    return decode_picture(data, rank, threads=threads).pixels


def _encode(subject: Subject[Any], target: Target, **options: Any) -> bytes:
    if subject.image.altered and target.has_bound:
        warnings.warn(_CONVERTED, stacklevel=3)
    return subject.encode(target, **options)
