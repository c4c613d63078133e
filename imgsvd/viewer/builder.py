"""The viewer's page: one HTML file that holds the decoder and the .isvd files themselves."""

from collections.abc import Sequence

from imgsvd.viewer.script import FOLDER, joined_with_weights
from imgsvd.web.page import assemble_page, bytes_element, json_element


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
