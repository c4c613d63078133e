"""ENVI cubes, which hyperspectral cameras write: a header of text, and beside it a file of bare samples."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.source import length, opened, peek
from imgsvd.files.stacks.arrays import read_array
from imgsvd.files.tree import IMAGE_SUFFIXES
from imgsvd.model.holes import parse_no_data
from imgsvd.model.origin import Origin
from imgsvd.model.shell import FileShell, Shell
from imgsvd.model.stack import AdmitStack, Stack

# A shell names no file. It says only which of these suffixes the samples had.
DATA_SUFFIXES = (".img", ".raw", ".dat", ".bsq", ".bil", ".bip", ".bin", ".cube", ".hyspex", ".sli", "")
_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 6: "c8", 9: "c16", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
_AXES = {"bsq": "CYX", "bil": "YCX", "bip": "YXC"}
_LONGEST_HEADER = 16_000_000


def cube_files(path: Path) -> tuple[Path, Path] | None:
    """The header and the data of the cube that this is one of the two files of."""
    if path.suffix.lower() == ".hdr":
        if not _is_header(path):
            return None
        found = _existing(path.with_suffix(""), DATA_SUFFIXES)
        if not (found := [each for each in found if each.suffix.lower() not in IMAGE_SUFFIXES]):  # as for a.tif.hdr
            raise Error(f"this ENVI header has no data beside it, such as {path.stem}.img; put the two together")
        if len(found) > 1:
            raise Error(f"{found[0].name} and {found[1].name} could both be this header's data; name one of them")
        return path, found[0]
    if path.suffix.lower() not in DATA_SUFFIXES or not path.is_file():
        return None
    headers = [*_existing(path, [".hdr"]), *_existing(path.with_suffix(""), [".hdr"])]
    return next(((header, path) for header in headers if _is_header(header)), None)


def other_file(path: Path) -> tuple[Path, ...]:
    """The data of a header, or the header of data. What is wrong with a cube is told when it is read."""
    try:
        return tuple(file for file in cube_files(path) or () if file != path)
    except Error:
        return ()


def _is_header(path: Path) -> bool:
    """Other formats name their headers .hdr too."""
    with suppress(Error), opened(path) as file:
        return peek(file, 16).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"ENVI")
    return False


def read_envi(header: Path, data: Path, admit: AdmitStack) -> Stack:
    with opened(header) as file:
        if (size := length(file)) > _LONGEST_HEADER:
            raise Error(f"the ENVI header is over the limit of {_LONGEST_HEADER // 10**6} MB")
        suffix = data.name[len(header.stem) :].lower()
        text = FileShell.read(file, size, [], {"format": "array", "suffix": suffix}).with_hash_of(file)
    fields = _fields(text.data.decode("utf-8-sig", "replace"))

    def number(name: str, default: str = "") -> int:
        if not re.fullmatch("[0-9]{1,18}", value := fields.get(name, default)):
            raise Error(f"the ENVI header needs a whole number for '{name}'" + (f", not {value!r}" if value else ""))
        return int(value)

    axes = _AXES.get(interleave := fields.get("interleave", "bsq").lower())
    if not axes or number("data type") not in _TYPES:
        raise Error(f"ENVI has no interleave {interleave!r} of the data type {number('data type')}; mend the header")
    if number("file compression", "0"):
        raise Error("the ENVI cube's data is compressed; unpack it, and take 'file compression' out of its header")
    sides = {"C": number("bands"), "Y": number("lines"), "X": number("samples")}
    dtype = np.dtype((">" if number("byte order", "0") else "<") + _TYPES[number("data type")])
    with opened(data) as file:
        shape = tuple(sides[axis] for axis in axes)
        stack = read_array(file, number("header offset", "0"), shape, dtype, axes, admit, "the ENVI cube")
    names = [name.strip() for name in fields.get("band names", "").split(",")]
    origin = Origin(
        format="envi",
        names=names if len(names) == sides["C"] and all(names) else [],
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
    return name, name.with_suffix(suffix if suffix in DATA_SUFFIXES else DATA_SUFFIXES[0])


def _existing(stem: Path, suffixes: tuple[str, ...] | list[str]) -> list[Path]:
    """One path for each suffix that a file has, in lower or in upper case."""
    spellings = ([stem.with_name(stem.name + each) for each in (suffix, suffix.upper())] for suffix in suffixes)
    return [found for paths in spellings if (found := next(filter(Path.is_file, paths), None))]


def _fields(text: str) -> dict[str, str]:
    """A value ends with its line, or else it is in braces."""
    found = re.findall(r"(?m)^([^=;\n]+)=[ \t]*(?:\{([^}]*)\}|(.*))", text.replace("\r", "\n"))
    return {" ".join(name.lower().split()): (braced or plain).strip() for name, braced, plain in found}
