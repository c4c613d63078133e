"""The viewer's page: one HTML file that holds the decoder and the .isvd files themselves."""

import os
from collections.abc import Sequence
from pathlib import Path

from imgsvd.codec.container import HEADER_BYTES, read_file, read_header
from imgsvd.errors import Error
from imgsvd.files.source import opened, peek
from imgsvd.files.tree import files_under, is_folder
from imgsvd.viewer.script import FOLDER, joined_with_weights
from imgsvd.web.page import assemble_page, bytes_element, json_element

# Base64 adds a third, and Chromium holds no string of more than 536 million characters.
MAX_BYTES = 400_000_000


def page_bytes(files: Sequence[tuple[str, bytes]]) -> bytes:
    """A page that shows `files`, each a name and the bytes of an .isvd file. With none, it is one to drop files on."""
    page = FOLDER / "page"
    body = [
        (page / "body.html").read_text("utf-8"),
        json_element("files", [{"name": name, "size": len(data)} for name, data in files]),
        *(bytes_element(f"file-{index}", data) for index, (_, data) in enumerate(files)),
    ]
    script = joined_with_weights(page / "main.js")
    return assemble_page("Open .isvd files", "\n".join(body), [page / "viewer.css"], script, blobs=True)


def find_files(inputs: Sequence[str]) -> dict[Path, str]:
    """Each named file, and each .isvd file below a named folder, with its name on the page.

    A name leaves out the folders above the input, since the page is made to be shared.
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
    """The bytes of an .isvd file, which must not be damaged."""
    with opened(path) as file:
        read_header(peek(file, HEADER_BYTES))
        data = file.read()
        read_file(data)
    return data
