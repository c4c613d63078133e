"""What a picture's colours mean: which profile is kept with it, and how a profile's colours become sRGB."""

import io
from dataclasses import replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from imgsvd.files.metadata import icc
from imgsvd.files.metadata.exif import Exif
from imgsvd.model.picture import Metadata

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_COLOUR_SPACES = {b"GRAY": 1, b"RGB ": 3, b"CMYK": 4, b"Lab ": 0}  # and the colour channels that each suits
_GAMMA_22_FROM_SRGB = 9  # the most levels by which the two curves differ, and viewers treat them as one


@cache
def srgb_profile() -> bytes:
    """Plain sRGB, for formats that have no flag for it."""
    return icc.rgb_profile("sRGB", icc.PRIMARIES[icc.SRGB_PRIMARIES], icc.tone_curve(icc.SRGB_CURVE))


def embedded_profile(metadata: Metadata, colours: int) -> bytes | None:
    """The profile for 1 or 3 colour channels in a file that has no other way to state sRGB or a gamma."""
    if metadata.icc:
        is_widened = colours == 3 and metadata.icc[16:20] == b"GRAY"
        return profile_of_tones(metadata.icc, colours) if is_widened else metadata.icc
    if metadata.srgb:
        return srgb_profile() if colours == 3 else None
    if metadata.gamma and not is_screen_gamma(metadata.gamma):
        return _profile_of_curve(f"Gamma {1 / metadata.gamma:.3g}", icc.LEVELS ** (1 / metadata.gamma), colours)
    return None


def is_screen_gamma(gamma: float) -> bool:
    """Whether a PNG gamma is what viewers assume when a file states none."""
    return abs(2.2 * gamma - 1) < 0.02


def profile_of_tones(profile: bytes | None, colours: int) -> bytes | None:
    """A profile for 1 or 3 colour channels that shows grays as this one does. None if sRGB does nearly that."""
    mode = "L" if profile and profile[16:20] == b"GRAY" else "RGB"
    if (transform := transform_to_srgb(profile, mode)) is None:
        return None
    from PIL import Image

    grays = np.arange(256, dtype=np.uint8)
    shown = np.asarray(transform.apply(Image.fromarray(grays[None]).convert(mode)))[0, :, 1]
    if np.abs(shown.astype(int) - grays).max() <= _GAMMA_22_FROM_SRGB:
        return None
    return _profile_of_curve("Tones of another profile", icc.tone_curve(icc.SRGB_CURVE)[shown], colours)


def _profile_of_curve(name: str, light: np.ndarray, colours: int) -> bytes:
    if colours == 1:
        return icc.gray_profile(name, light)
    return icc.rgb_profile(name, icc.PRIMARIES[icc.SRGB_PRIMARIES], light)


def fitted_profile(metadata: Metadata, colours: int) -> Metadata:
    """For 1 or 3 colour channels: a profile made for others is left out, and plain sRGB becomes the flag."""
    if not metadata.icc or _COLOUR_SPACES.get(metadata.icc[16:20], colours) != colours:
        return replace(metadata, icc=None)
    return replace(metadata, icc=None, srgb=True) if colours == 3 and _is_srgb(metadata.icc) else metadata


def with_code_points(metadata: Metadata, primaries: int, curve: int) -> tuple[Metadata, list[str]]:
    """With a profile for colours that a file names by number, unless it has one or needs none; and any notice."""
    if primaries not in icc.PRIMARIES:
        primaries = icc.SRGB_PRIMARIES
    is_hdr = curve in (icc.PQ, icc.HLG)
    if metadata.icc or (primaries == icc.SRGB_PRIMARIES and not is_hdr and curve not in icc.EXPONENTS):
        return metadata, []
    name = f"H.273 primaries {primaries}, curve {curve}"
    profile = icc.rgb_profile(name, icc.PRIMARIES[primaries], icc.tone_curve(curve))
    gamma = 1 / icc.EXPONENTS[curve] if curve in icc.EXPONENTS else None  # gray pixels can take only this
    notices = ["the HDR samples are kept, but with a profile that shows them at ordinary brightness"] if is_hdr else []
    return replace(metadata, icc=profile, srgb=False, gamma=gamma), notices


def with_chromaticities(metadata: Metadata, chromaticities: icc.Chromaticities, gamma: float | None) -> Metadata:
    """With a profile for the primaries that a file states, unless it has one or they are sRGB's."""
    if metadata.icc or metadata.srgb or len(chromaticities) != 8 or not all(0 <= xy < 1 for xy in chromaticities):
        return metadata
    if not chromaticities[1] or np.allclose(chromaticities, icc.PRIMARIES[icc.SRGB_PRIMARIES], atol=0.005):
        return metadata
    light = icc.LEVELS ** (1 / gamma) if gamma else icc.tone_curve(icc.SRGB_CURVE)
    name = "Compatible with Adobe RGB (1998)" if chromaticities == icc.ADOBE_RGB else "Stated primaries"
    try:
        return replace(metadata, icc=icc.rgb_profile(name, chromaticities, light))
    except np.linalg.LinAlgError:  # primaries on one line describe nothing
        return metadata


def with_exif_colours(metadata: Metadata, exif: Exif) -> Metadata:
    """With a profile for a colour space that only the EXIF states, as cameras set to Adobe RGB do."""
    if exif.is_adobe_rgb:
        return with_chromaticities(metadata, icc.ADOBE_RGB, 1 / icc.ADOBE_RGB_EXPONENT)
    return with_chromaticities(metadata, exif.chromaticities, exif.gamma)


def transform_to_srgb(profile: bytes | None, mode: str) -> "ImageCmsTransform | None":
    """The conversion of images of a Pillow mode to sRGB, or None without a profile that can do it."""
    if not profile:
        return None
    from PIL import ImageCms

    try:
        return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except (ImageCms.PyCMSError, OSError):
        return None


@lru_cache(maxsize=8)
def _is_srgb(profile: bytes) -> bool:
    """Judged by what it does to colours, since sRGB comes in dozens of files and a name proves nothing."""
    from PIL import Image

    transform = transform_to_srgb(profile, "RGB")
    if transform is None:
        return False
    levels = np.array([0, 8, 20, 48, 96, 144, 200, 255], np.uint8)
    colours = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
    change = np.abs(np.asarray(transform.apply(Image.fromarray(colours)), int) - colours)
    # Rounding in a profile's matrix shows as several levels in the dark channel of a saturated colour.
    return bool(change.mean() < 0.5 and change.max() <= 6)
