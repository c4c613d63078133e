"""Find and check the files that go on a page."""

import os
from collections.abc import Sequence
from pathlib import Path

from imgsvd.codec.container import HEADER_BYTES, read_file, read_header
from imgsvd.errors import Error
from imgsvd.files.source import opened, peek
from imgsvd.files.tree import files_under, is_folder

# Base64 adds a third, and Chromium holds no string of more than 536 million characters.
MAX_BYTES = 400_000_000


def find_files(inputs: Sequence[str]) -> dict[Path, str]:
    """Each named file, and each .isvd file below a named folder, with its name on the page.

    A name tells nothing of the folders above the input, since the page is made to be handed round.
    """

    def refuse(error: OSError) -> None:
        raise Error(f"{error.filename}: cannot be read ({error.strerror})")

    found: dict[Path, str] = {}
    for name in inputs:
        path = Path(name)
        if not is_folder(name):
            found.setdefault(path, path.name)
            continue
        inside = [file for file in files_under(path, refuse) if file.suffix.lower() == ".isvd"]
        if not inside:
            raise Error(f"{name}: holds no .isvd files; make them with imgsvd compress -r")
        prefix = Path(path.resolve().name if len(inputs) > 1 else "")
        for file in inside:
            found.setdefault(file, (prefix / file.relative_to(path)).as_posix())
    total = sum(os.path.getsize(path) for path in filter(os.path.isfile, found))  # noqa: PTH202
    if total > MAX_BYTES:
        raise Error(
            f"the files come to {total // 10**6:,} MB, and a page holds {MAX_BYTES // 10**6} MB; "
            "make a page with no input, and drop them on it"
        )
    return found


def read_checked(path: Path) -> bytes:
    """The bytes of a sound .isvd file."""
    with opened(path) as file:
        read_header(peek(file, HEADER_BYTES))
        data = file.read()
        read_file(data)
    return data
