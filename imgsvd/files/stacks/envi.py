"""ENVI cubes, which hyperspectral cameras write: a header of text, and beside it a file of bare samples.

The two are paired, and the header is understood, as GDAL does it.
"""

import math
import os
import re
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.source import length, opened, peek
from imgsvd.files.stacks.arrays import read_array
from imgsvd.files.tree import IMAGE_SUFFIXES, files_in, is_safe_suffix
from imgsvd.model.holes import parse_no_data
from imgsvd.model.origin import Origin
from imgsvd.model.shell import FileShell, Shell
from imgsvd.model.stack import AdmitStack, Stack

# Data may have any suffix. With these usual ones, it need not be of just the length that the header gives.
DATA_SUFFIXES = (".img", ".raw", ".dat", ".bsq", ".bil", ".bip", ".bin", ".cube", ".envi", ".hyspex", ".sli", "")
_HEADER_SUFFIXES = ["." + "".join(letters) for letters in product("hH", "dD", "rR")]
_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 6: "c8", 9: "c16", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
_AXES = {"bsq": "CYX", "bil": "YCX", "bip": "YXC"}
_LONGEST_HEADER = 16_000_000


def cube_files(path: Path) -> tuple[Path, Path] | None:
    """The header and the data of the cube that this is one of the two files of."""
    if path.suffix.lower() != ".hdr":
        header = _header_of(path) if _may_be_data(path) else None
        return (header, path) if header and _fits(header, path) else None
    if not _is_header(path):
        return None
    found = [file for file in _named(path.with_suffix("")) if _may_be_data(file) and _fits(path, file)]
    found = [file for file in found if (_header_of(file) or path).name.lower() == path.name.lower()]
    if not found:
        raise Error(f"this ENVI header has no data beside it, such as {path.stem}.img; put the two together")
    if len(found) > 1:
        raise Error(f"{found[0].name} and {found[1].name} could both be this header's data; name one of them")
    return path, found[0]


def other_file(path: Path) -> tuple[Path, ...]:
    """The data of a header, or the header of data. What is wrong with a cube is told when it is read."""
    try:
        return tuple(file for file in cube_files(path) or () if file != path)
    except Error:
        return ()


def read_envi(header: Path, data: Path, admit: AdmitStack, mapped: bool) -> Stack:
    fields = _fields(header)
    with opened(header) as file:
        layout = {"format": "array", "suffix": data.name[len(header.stem) :].lower()}
        text = FileShell.read(file, length(file), [], layout).with_hash_of(file)
    with opened(data) as file:
        stack = read_array(file, *_layout(fields, data), admit, "the ENVI cube", mapped=mapped)
    names = [name.strip() for name in fields.get("band names", "").split(",")]
    origin = Origin(
        format="envi",
        names=names if len(names) == len(stack.pixels) and all(names) else [],
        no_data=parse_no_data(fields.get("data ignore value", "")),
        exact_only="classification" in fields.get("file type", "").lower(),
    )
    assert stack.shell
    shell = Shell([text, *stack.shell.files], stack.shell.samples)
    return replace(stack, origin=origin, shell=shell, file_bytes=sum(file.length for file in shell.files))


def output_paths(name: Path, shell: Shell) -> tuple[Path, Path]:
    """Where the header and the data go, if one of them is to have this name."""
    if name.suffix.lower() != ".hdr":
        return name.with_suffix(".hdr"), name
    suffix = shell.files[0].layout.get("suffix")
    is_usable = is_safe_suffix(suffix) and str(suffix).lower() != ".hdr"
    return name, name.with_suffix(str(suffix) if is_usable else DATA_SUFFIXES[0])


def _is_header(path: Path) -> bool:
    """Other formats name their headers .hdr too."""
    with suppress(Error), opened(path) as file:
        return peek(file, 16).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"ENVI")
    return False


def _may_be_data(path: Path) -> bool:
    """A header may also describe an image, as a.tif.hdr does. That is read as an image."""
    return path.suffix.lower() not in (*IMAGE_SUFFIXES, ".hdr", ".isvd", ".npy") and os.path.isfile(path)  # noqa: PTH113


def _header_of(data: Path) -> Path | None:
    """That of a.img is a.img.hdr, or else a.hdr."""
    for stem in (data, data.with_suffix("")):
        if any(os.path.isfile(f"{stem}{suffix}") for suffix in _HEADER_SUFFIXES):  # noqa: PTH113 (a name may be too long)
            headers = (file for file in _named(stem) if file.name.lower() == f"{stem.name}.hdr".lower())
            if header := next(filter(_is_header, headers), None):
                return header
    return None


def _named(stem: Path) -> list[Path]:
    """The files that have this name, with or without one more suffix, in any letter case."""
    name = stem.name.lower()
    return [file for file in files_in(stem.parent, name) if name in (file.name.lower(), file.stem.lower())]


def _fits(header: Path, data: Path) -> bool:
    """Whether this is the header's data, and no other file of the same name, such as notes or statistics."""
    if data.name[len(header.stem) :].lower() in DATA_SUFFIXES:
        return True
    with suppress(Error):
        start, shape, dtype, _ = _layout(_fields(header), data)
        return data.stat().st_size == start + math.prod(shape) * dtype.itemsize
    return False


def _fields(header: Path) -> dict[str, str]:
    """A value ends with its line, unless a brace is open. In a name, an underscore counts as a space."""
    with opened(header) as file:
        if length(file) > _LONGEST_HEADER:
            raise Error(f"the ENVI header is over the limit of {_LONGEST_HEADER // 10**6} MB")
        text = file.read().decode("utf-8-sig", "replace").replace("\r", "\n")
    found = re.findall(r"(?m)^([^=;\n]+)=[ \t]*(?:\{([^}]*)\}|([^{\n]*)(?:\{[^}]*\})?)", text)
    return {
        " ".join(name.lower().replace("_", " ").split()): (braced or plain).strip() for name, braced, plain in found
    }


def _layout(fields: dict[str, str], data: Path) -> tuple[int, tuple[int, ...], np.dtype, str]:
    """Where the samples start, their shape and type, and the letters of their axes."""

    def number(name: str, default: str = "") -> int:
        if not (match := re.fullmatch(r"\+?([0-9]{1,18})(\.0*)?(\s.*|;.*)?", value := fields.get(name, default))):
            raise Error(f"the ENVI header needs a whole number for '{name}'" + (f", not {value!r}" if value else ""))
        return int(match[1])

    by_suffix = data.suffix[1:4].lower()
    interleave = fields.get("interleave", by_suffix if by_suffix in _AXES else "bsq").lower()
    axes, kind = _AXES.get(interleave[:3]), number("data type", "1")
    if not axes or kind not in _TYPES:
        raise Error(f"ENVI has no interleave {interleave!r} of the data type {kind}; correct the header")
    if number("file compression", "0"):
        raise Error("the ENVI cube's data is compressed; unpack it, and take 'file compression' out of its header")
    for name in ("major frame offsets", "minor frame offsets"):
        if re.search("[1-9]", fields.get(name, "")):
            raise Error(f"the ENVI cube has '{name}', which are not read; copy it with gdal_translate -of ENVI first")
    sides = {"C": number("bands"), "Y": number("lines"), "X": number("samples")}
    dtype = np.dtype((">" if number("byte order", "0") else "<") + _TYPES[kind])
    return number("header offset", "0"), tuple(sides[axis] for axis in axes), dtype, axes
