"""Small stacks with known structure, made from the sample pictures."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from imgsvd import Stack
from imgsvd.codec.stack.encode.encoder import encode_frames
from imgsvd.codec.target import Target

SAMPLES = Path(__file__).parents[1] / "sample_images"


@cache
def picture(name, mode="L"):
    return np.asarray(Image.open(SAMPLES / name).convert(mode))


def cube(frames=12, height=61, width=75, noise=0.004):
    """Bands that mix three pictures by smooth curves, with noise: floats from about 0 to 1."""
    layers = [
        picture(name)[100 : 100 + height, 150 : 150 + width] for name in ("camera.png", "coffee.png", "brick.png")
    ]
    curves = np.exp(-((np.linspace(0, 1, frames)[:, None] - [0.1, 0.5, 0.9]) ** 2) / 0.08) / 2
    grain = np.random.default_rng(0).normal(0, noise, (frames, height, width))
    return (np.tensordot(curves, np.array(layers) / 255, 1) + grain + 0.05).clip(0, 1)


def relit(frames=6, height=50, width=70):
    """A colour picture under lights of several tints and directions, in 8 bits."""
    scene = picture("astronaut.png", "RGB")[60 : 60 + height, 170 : 170 + width]
    random = np.random.default_rng(1)
    ramps = 0.6 + random.uniform(-0.3, 0.3, (frames, 1, 1, 1)) * np.linspace(-1, 1, width)[:, None]
    lit = scene * ramps * random.uniform(0.8, 1, (frames, 1, 1, 3))
    return np.rint(lit + random.normal(0, 1, lit.shape)).clip(0, 255).astype(np.uint8)


def unrelated(side=160, mode="L"):
    names = "camera.png", "coffee.png", "astronaut.png", "chelsea.png"
    return np.stack([picture(name, mode)[80 : 80 + side, 130 : 130 + side] for name in names])


def as_type(values, dtype):
    """Floats from 0 to 1 as a type's samples, over much of its range."""
    low, high = {"uint8": (0, 255), "uint16": (0, 65535), "int16": (-20000, 15000), "float32": (-3.5, 11)}[dtype]
    scaled = low + values * (high - low)
    return (scaled if dtype == "float32" else np.rint(scaled)).astype(dtype)


def psnr(original, copy):
    original, peak = original.astype(float), np.iinfo(original.dtype).max if original.dtype.kind == "u" else None
    mse = np.mean((original - copy) ** 2)
    return 10 * np.log10((peak or np.ptp(original)) ** 2 / mse) if mse else np.inf


def encode_with_transform(frames, transform, **target):
    return encode_frames(Stack(frames), Target(**target), transform=transform)
