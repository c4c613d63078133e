"""Finding the files under a folder."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

IMAGE_SUFFIXES = {
    *(".apng", ".avif", ".bmp", ".gif", ".heic", ".heif", ".jpeg", ".jpg", ".mpo", ".pbm", ".pgm", ".png", ".pnm"),
    *(".ppm", ".tif", ".tiff", ".webp"),
}


def natural_key(name: str | os.PathLike[str]) -> tuple[list[str | int], str]:
    """A sort key under which numbers count by value and case is ignored, as in a file manager.

    Example:
        >>> sorted(["z10.png", "Z2.png", "z1.png"], key=natural_key)
        ['z1.png', 'Z2.png', 'z10.png']
    """
    text = os.fspath(name)
    pieces = re.split(r"(\d+)", text.casefold())  # text and numbers alternate, so like is compared with like
    return [int(piece) if piece.isdecimal() else piece for piece in pieces], text


def files_under(folder: Path, unreadable: Callable[[OSError], object]) -> Iterator[Path]:
    """Every regular file below a folder, in natural order. Links to folders are not followed."""
    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders.sort(key=natural_key)
        # macOS leaves a "._name" beside each file on a foreign disk. It has the file's suffix but no picture.
        paths = (Path(parent, name) for name in sorted(names, key=natural_key) if not name.startswith("._"))
        yield from filter(os.path.isfile, paths)


def is_folder(name: str | os.PathLike[str]) -> bool:
    """False, and no exception as from `Path`, for a name that is too long or out of reach."""
    return os.path.isdir(name)  # noqa: PTH112


def sidecar_suffixes(path: Path) -> list[str]:
    """The suffixes of those that this image has, such as ".tfw" for a TIFF's world file."""
    own = path.suffix
    names = {suffix: f"{path}{suffix}" for suffix in (".aux.xml", ".msk")}
    for world in (f"{own[:2]}{own[-1]}w", f"{own}w", ".wld") if own else ():
        names[world] = str(path.with_suffix(world.upper() if own.isupper() else world))
    return [suffix for suffix, name in names.items() if os.path.isfile(name)]  # noqa: PTH113 (a name may be too long)
