"""A stack's origin: how its source arranged and described the frames. docs/format.md lists the entries."""

from dataclasses import replace
from typing import Any

from imgsvd.files.metadata.policy import stripped
from imgsvd.files.stacks.shown import has_coded_grays
from imgsvd.stack import GEOREFERENCE, Stack

_DESCRIPTIONS = ("description", "credits", "ome", "properties")


def stack_format(origin: dict[str, Any]) -> str:
    """What a stack came from: "npy", "folder", or else "tiff"."""
    return origin["format"] if origin.get("format") in ("npy", "folder") else "tiff"


def has_georeference(stack: Stack) -> bool:
    return GEOREFERENCE in stack.origin


def without_descriptions(stack: Stack) -> Stack:
    """The stack with its shape, axes, resolution and colours, but no free text and no place."""
    origin = {key: value for key, value in stack.origin.items() if key not in (*_DESCRIPTIONS, GEOREFERENCE)}
    if "imagej" in origin:
        origin["imagej"] = {key: value for key, value in origin["imagej"].items() if key not in ("Info", "Properties")}
    return replace(stack, origin=origin, metadata=stripped(stack.metadata))


def origin_of_one(origin: dict[str, Any], shape: tuple[int, ...]) -> dict[str, Any]:
    """The origin of a frame of this shape: its resolution, place and credits hold, but not how the frames lay."""
    if has_coded_grays(origin):  # then the page says what the samples mean
        kept = {
            key: value
            for key, value in origin.items()
            if key not in ("names", "ome", "imagej", "description", "properties")
        }
        return kept | {"shape": list(shape), "axes": "YX"}
    return {key: value for key, value in origin.items() if key not in ("names", "page")} | {"shape": list(shape)}
