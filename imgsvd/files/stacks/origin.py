"""A stack's origin: how its source arranged and described the frames. docs/format.md lists the entries."""

from dataclasses import replace
from typing import Any

from imgsvd.files.metadata.policy import stripped
from imgsvd.model.stack import GEOREFERENCE, Stack

_DESCRIPTIONS = ("description", "credits", "ome", "properties")  # free text, which only version 2 has here
_ARRANGEMENT = ("shape", "axes", "array", "page", "colormap", "imagej", "exact_frames", "exact_only", "palettes")


def stack_format(origin: dict[str, Any]) -> str:
    """What a stack came from: "npy", "envi", "folder", or else "tiff"."""
    return origin["format"] if origin.get("format") in ("npy", "envi", "folder") else "tiff"


def without_descriptions(stack: Stack) -> Stack:
    """The stack with its shape, axes, resolution and colours, but no shell, no free text and no place."""
    origin = without(stack.origin, *_DESCRIPTIONS, GEOREFERENCE)
    if isinstance(origin.get("imagej"), dict):
        origin["imagej"] = without(origin["imagej"], "Info", "Properties")
    return replace(stack, origin=origin, metadata=stripped(stack.metadata), shell=None)


def as_plain_frames(origin: dict[str, Any]) -> dict[str, Any]:
    """For frames that are made anew: their names, resolution, orientation and place hold, but not how they lay."""
    return without(origin, *_ARRANGEMENT, "ome", "properties", "description")


def without(entries: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if key not in keys}
