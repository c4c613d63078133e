"""The library's functions that compress and decompress. Whatever they are given is converted here, once."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.api.encode import encode_image
from imgsvd.api.prepare import checked_picture, checked_stack, is_pillow, to_stack, with_no_data
from imgsvd.api.stack_file import StackFile
from imgsvd.codec.container import read_header
from imgsvd.codec.target import Target
from imgsvd.model.axes import array_of_stack
from imgsvd.model.picture import Picture
from imgsvd.model.stack import Stack, with_channels
from imgsvd.parallel import Progress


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
    return at_rank(checked_picture(image) if is_pillow(image) else image, rank, block, chroma_rank)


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

    With no target, a photo is stored at quality 75, and a drawing, a 16-bit picture or a TIFF's exactly.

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
    return encode_image(checked_picture(image), target, keep_location=keep_location, threads=threads)


def encode_stack(
    stack: Stack | ArrayLike,
    *,
    quality: float | None = None,
    size: int | None = None,
    psnr: float | None = None,
    rank: int | None = None,
    max_error: float | None = None,
    lossless: bool = False,
    rmse: float | None = None,
    noise: float | None = None,
    no_data: float | None = None,
    axes: str | None = None,
    keep_location: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> bytes:
    """Compress a stack. Give at most one target; with none, it is stored exactly.

    Holes come back exactly under every target, and count in no error. They are the samples that are NaN, infinite,
    masked, or a no-data value.

    Args:
        stack: A `Stack`, or an array of any real type and any shape.
        quality: From 1 to 100: about the error that a picture has at this quality, over the range of values in use.
        size: The most bytes that the file may take.
        psnr: The least PSNR, in dB, that it may decode to. It is against 255 for uint8, against 65,535 for uint16,
            and otherwise against the range of the valid samples.
        rank: Keep the first so many components of the SVD of the matrix that has a row for each frame and colour.
        max_error: The most that any sample may change.
        lossless: Change no sample.
        rmse: The largest root-mean-square error, in the samples' units.
        noise: Remove up to this many times the noise, and keep what stands out of it. Each frame's RMS error is at
            most 1.25 times that, and means stay unbiased. What has too little noise to remove is stored exactly.
        no_data: A value that marks a hole.
        axes: A letter for each of the array's axes. Y and X are the rows and columns, and the others count frames.
            By default the last two are the rows and columns, unless there are four or more and the last is 3: colour.
        keep_location: Keep a camera's own location, from the EXIF, XMP or IPTC.
        threads: How many to use; one a core by default.
        progress: Called now and then with how much is done, and of how much.

    Returns:
        The file's bytes.

    Example:
        >>> import imgsvd
        >>> cube = imgsvd.load_stack("sample_images/indian-pines.tif")
        >>> len(imgsvd.encode_stack(cube, psnr=55)) < cube.pixels.nbytes / 100
        True
    """
    target = Target(
        quality=quality, size=size, psnr=psnr, rank=rank, max_error=max_error, lossless=lossless, rmse=rmse, noise=noise
    )
    return encode_image(
        _as_stack(stack, axes, no_data), target, keep_location=keep_location, threads=threads, progress=progress
    )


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
    if isinstance(data, bytes | bytearray | memoryview) and read_header(data).frames:
        file = StackFile(data)
        if file.has_shell and len(file.pictures) == 1 and not file.has_other_pages:
            return file.picture(None, rank, threads).pixels  # a measurement whose file is one picture
    from imgsvd.codec.picture.decoder import decode_picture

    return decode_picture(data, rank, threads=threads).pixels


def decode_stack(
    data: bytes, rank: int | None = None, *, frame: int | None = None, threads: int | None = None
) -> np.ndarray:
    """Decompress a stack.

    Args:
        data: The bytes of an .isvd file.
        rank: Use only this many components, the strongest, of each group of frames.
        frame: Decode only this frame, counted from 1.
        threads: How many to use; one a core by default.

    Returns:
        An array of the shape and the type that went in; with `frame`, H×W or H×W×3.

    Example:
        >>> import imgsvd
        >>> cube = imgsvd.load_stack("sample_images/indian-pines.tif")
        >>> data = encode_stack(cube, rank=5)
        >>> decode_stack(data).shape, decode_stack(data, rank=2, frame=10).shape
        ((40, 145, 145), (145, 145))
    """
    from imgsvd.codec.stack.decoder import decode_frames

    stack = decode_frames(data, rank, frame=frame, threads=threads)
    return array_of_stack(stack) if frame is None else stack.pixels[0]


def estimate_noise(stack: Stack | ArrayLike, *, no_data: float | None = None, axes: str | None = None) -> np.ndarray:
    """Find each frame's noise from the frames themselves, as `encode_stack(noise=...)` does.

    Args:
        stack: A `Stack`, or an array with two or more frames.
        no_data: A value that marks a hole.
        axes: As for `encode_stack`.

    Returns:
        The root mean square of the noise over each frame, in the samples' units; N×3 for colour. Constant and
        repeated frames get 0.

    Example:
        >>> scene, noise = np.random.default_rng(0).normal(size=(2, 4, 128, 128))
        >>> estimate_noise(50 * scene[0] + 3 * noise).round().tolist()
        [3.0, 3.0, 3.0, 3.0]
    """
    from imgsvd.linalg.noise import frame_noise

    frames = _as_stack(stack, axes, no_data)
    noise = frame_noise(with_channels(frames.pixels), None if frames.holes is None else with_channels(frames.holes))
    return noise if frames.pixels.ndim == 4 else noise[:, 0]


def _as_stack(stack: Stack | ArrayLike, axes: str | None, no_data: float | None) -> Stack:
    checked = to_stack(with_no_data(checked_stack(stack, axes), no_data))
    for notice in () if isinstance(stack, Stack) else checked.notices:
        warnings.warn(notice, stacklevel=3)
    return checked
