"""Image files to pictures."""

import numpy as np
from PIL import Image, ImageOps

from imgsvd.errors import Error
from imgsvd.files.profiles import profile_fields
from imgsvd.files.source import Source, length, opened
from imgsvd.picture import Picture


def read_image(source: Source, frame: int | None = None) -> Picture:
    """Read a picture, upright. `frame` counts from 1."""
    with opened(source) as file:
        size = length(file)
        image = Image.open(file, formats=["PNG", "JPEG", "WEBP", "TIFF", "GIF", "BMP", "PPM", "AVIF"])
        frames = getattr(image, "n_frames", 1)
        if frame and frame > frames:
            raise Error(f"there is no frame {frame}")
        image.seek((frame or 1) - 1)
        upright = ImageOps.exif_transpose(image)
        if image.mode not in ("L", "LA", "RGB", "RGBA", "I;16"):
            upright = upright.convert("RGBA" if image.has_transparency_data else "RGB")
        metadata = profile_fields(image.info.get("icc_profile"), 3 if "RGB" in upright.mode else 1)
        return Picture(np.array(upright), metadata, frames, size)
