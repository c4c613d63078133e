"""What a picture's colours mean: which profile travels with it, and the way from a profile to sRGB."""

import io
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageCms

from imgsvd.files.images import icc
from imgsvd.picture import Metadata

_COLOUR_SPACES = {b"GRAY": 1, b"RGB ": 3, b"CMYK": 4, b"Lab ": 0}  # and the colour channels that each suits


@cache
def srgb_profile() -> bytes:
    """Plain sRGB, for formats that have no flag for it."""
    return icc.rgb_profile("sRGB", icc.PRIMARIES[icc.SRGB_PRIMARIES], icc.tone_curve(icc.SRGB_CURVE))


def embedded_profile(metadata: Metadata, colours: int) -> bytes | None:
    """The profile to put in a file that has no flag for sRGB."""
    return metadata.icc or (srgb_profile() if metadata.srgb and colours == 3 else None)


def fitted_profile(metadata: Metadata, colours: int) -> Metadata:
    """For 1 or 3 colour channels: a profile made for others is left out, and plain sRGB becomes the flag."""
    if not metadata.icc or _COLOUR_SPACES.get(metadata.icc[16:20], colours) != colours:
        return replace(metadata, icc=None)
    return replace(metadata, icc=None, srgb=True) if colours == 3 and _is_srgb(metadata.icc) else metadata


def with_code_points(metadata: Metadata, primaries: int, curve: int) -> tuple[Metadata, list[str]]:
    """With a profile for colours that a file names by number, unless it has one or needs none; and any notice."""
    chromaticities = icc.PRIMARIES.get(primaries, icc.PRIMARIES[icc.SRGB_PRIMARIES])
    ordinary = chromaticities == icc.PRIMARIES[icc.SRGB_PRIMARIES] and curve not in (icc.LINEAR, icc.PQ, icc.HLG)
    if metadata.icc or ordinary:
        return metadata, []
    profile = icc.rgb_profile(f"H.273 primaries {primaries}, curve {curve}", chromaticities, icc.tone_curve(curve))
    hdr = ["the HDR samples are kept, but with a profile that shows them at ordinary brightness"]
    return replace(metadata, icc=profile, srgb=False), hdr if curve in (icc.PQ, icc.HLG) else []


def with_chromaticities(metadata: Metadata, chromaticities: icc.Chromaticities) -> Metadata:
    """With a profile for a PNG's own primaries, unless it has one or they are sRGB's."""
    if (
        metadata.icc
        or metadata.srgb
        or len(chromaticities) != 8
        or not 0 < min(chromaticities) <= max(chromaticities) < 1
    ):
        return metadata
    if np.allclose(chromaticities, icc.PRIMARIES[icc.SRGB_PRIMARIES], atol=0.005):
        return metadata
    light = icc.LEVELS ** (1 / metadata.gamma) if metadata.gamma else icc.tone_curve(icc.SRGB_CURVE)
    try:
        return replace(metadata, icc=icc.rgb_profile("PNG primaries", chromaticities, light))
    except np.linalg.LinAlgError:  # primaries on one line describe nothing
        return metadata


def cmyk_conversion(metadata: Metadata) -> tuple[Callable[[np.ndarray], np.ndarray], Metadata, str]:
    """A function from H×W×4 inks to RGB, both uint8; the metadata that suits its result; and a notice."""
    transform = transform_to_srgb(metadata.icc, "CMYK")

    def convert(inks: np.ndarray) -> np.ndarray:
        image = Image.frombytes("CMYK", inks.shape[1::-1], inks.tobytes())
        return np.asarray(transform.apply(image) if transform else image.convert("RGB"))

    how = "sRGB through its profile" if transform else "RGB by the plain formula, as it has no profile"
    return convert, replace(metadata, icc=None, srgb=bool(transform)), f"the CMYK is converted to 8-bit {how}"


def transform_to_srgb(profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The conversion of images of a Pillow mode to sRGB, or None without a profile that can do it."""
    if not profile:
        return None
    try:
        return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except (ImageCms.PyCMSError, OSError):
        return None


@lru_cache(maxsize=8)
def _is_srgb(profile: bytes) -> bool:
    """Judged by what it does to colours, since sRGB comes in dozens of files and a name proves nothing."""
    transform = transform_to_srgb(profile, "RGB")
    if transform is None:
        return False
    levels = np.array([0, 8, 20, 48, 96, 144, 200, 255], np.uint8)
    colours = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
    change = np.abs(np.asarray(transform.apply(Image.fromarray(colours)), int) - colours)
    # Rounding in a profile's matrix shows as several levels in the dark channel of a saturated colour.
    return bool(change.mean() < 0.5 and change.max() <= 6)
