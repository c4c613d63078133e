"""Finding the files under a folder, and telling their kinds by their names."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

IMAGE_SUFFIXES = {
    *(".apng", ".avif", ".bmp", ".gif", ".heic", ".heif", ".jpeg", ".jpg", ".mpo", ".pbm", ".pgm", ".png", ".pnm"),
    *(".ppm", ".tif", ".tiff", ".webp"),
}
_AFTER_NAME = (".aux.xml", ".msk", ".ovr")  # these sidecars add to the image's whole name, as a.tif.ovr does
_AFTER_STEM = (".imd", ".prj", ".rpb", "_rpc.txt", ".tab", ".wld")
_WORLD_FILES = (".bmpw", ".bpw", ".gfw", ".gifw", ".jgw", ".jpegw", ".jpgw", ".pgw", ".pngw", ".tfw", ".tifw", ".tiffw")
_SIDECARS = _AFTER_NAME + _AFTER_STEM + _WORLD_FILES
_PROGRAMS = (
    *(".bat", ".cmd", ".com", ".command", ".desktop", ".dll", ".exe", ".hta", ".htm", ".html", ".jar", ".js", ".lnk"),
    *(".msi", ".pif", ".ps1", ".pth", ".py", ".scr", ".sh", ".url", ".vbs"),
)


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


def is_sidecar(path: Path) -> bool:
    """Whether it is named as one of the files in which GDAL keeps an image's coordinates, mask or overviews."""
    return path.name.lower().endswith(_SIDECARS)


def has_sidecar(image: Path) -> bool:
    """This tries the usual names, since listing a large folder for each of its images would be slow."""
    worlds = [each for each in _WORLD_FILES if each[:2] == image.suffix[:2].lower()]
    names = [(image.name, each) for each in _AFTER_NAME] + [(image.stem, each) for each in (*_AFTER_STEM, *worlds)]
    spellings = (start + case(end) for start, end in names for case in (str.lower, str.upper, str.title))
    return any(os.path.isfile(image.parent / name) for name in spellings)  # noqa: PTH113 (a name may be too long)


def sidecar_finder() -> Callable[[Path], list[Path]]:
    """A function that gives the sidecars of an image, or of its .isvd file. It lists each folder only once."""

    @cache
    def by_owner(folder: Path) -> dict[str, list[Path]]:
        owners = defaultdict(list)
        for file in filter(os.path.isfile, filter(is_sidecar, files_in(folder))):
            owner = file.name.lower()
            while end := next(filter(owner.endswith, _SIDECARS), None):  # as in a.tif.msk.ovr
                owner = owner.removesuffix(end)
            owners[owner].append(file)
            if file.name.lower().endswith(_AFTER_NAME):  # a.isvd does not show the suffix of a.tif
                owners[f"{Path(owner).stem}.isvd"].append(file)
        return owners

    def sidecars_of(image: Path) -> list[Path]:
        names = [image.name, image.stem, *([Path(image.stem).stem] if image.suffix.lower() == ".isvd" else [])]
        return [file for name in names for file in by_owner(image.parent).get(name.lower(), ()) if file != image]

    return sidecars_of


def files_in(folder: Path, start: str = "") -> list[Path]:
    """The entries of a folder whose names, in lower case, have this start. There are none if it cannot be read."""
    try:
        return sorted(folder / name for name in os.listdir(folder) if name.lower().startswith(start))  # noqa: PTH208
    except OSError:
        return []


def is_safe_suffix(suffix: object) -> bool:
    """Whether a suffix from an untrusted file is empty, or else names no path and no program on any system.

    Example:
        >>> [is_safe_suffix(each) for each in (".TIF", "", ".tif/../a", ".exe")]
        [True, True, False, False]
    """
    is_plain = isinstance(suffix, str) and re.fullmatch(r"(\.[\w +()~-]{0,40}[\w)~]){0,2}", suffix)
    return bool(is_plain) and not str(suffix).lower().endswith(_PROGRAMS)
