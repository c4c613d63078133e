"""One frame taken out of a stack."""

from typing import Any


def origin_of_one(origin: dict[str, Any], shape: tuple[int, ...]) -> dict[str, Any]:
    """The origin of a frame of this shape: its resolution, place and credits hold, but not how the frames lay."""
    return {key: value for key, value in origin.items() if key not in ("names", "page")} | {"shape": list(shape)}
