"""One frame taken out of a stack."""

from typing import Any

from imgsvd.files.stacks.shown import has_coded_grays

_OF_THE_WHOLE = ("names", "ome", "imagej", "description", "properties")


def origin_of_one(origin: dict[str, Any], shape: tuple[int, ...]) -> dict[str, Any]:
    """The origin of a frame of this shape: its resolution, place and credits hold, but not how the frames lay."""
    if has_coded_grays(origin):  # then the page says what the samples mean
        kept = {key: value for key, value in origin.items() if key not in _OF_THE_WHOLE}
        return kept | {"shape": list(shape), "axes": "YX"}
    return {key: value for key, value in origin.items() if key not in ("names", "page")} | {"shape": list(shape)}
