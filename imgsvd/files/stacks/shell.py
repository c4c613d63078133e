"""A stack's shell, whatever the format of its files: writing them back, and what encoding changes in them."""

import shutil
from dataclasses import replace
from typing import BinaryIO

from imgsvd.errors import DamagedFileError, untrusted_origin
from imgsvd.files.metadata import location
from imgsvd.files.stacks.arrays import rebuild_array
from imgsvd.model.shell import FileShell, Shell, ShellFile
from imgsvd.model.stack import Stack


def write_from_shell(file: BinaryIO, shell: FileShell, stack: Stack) -> None:
    """Write one file, and check it against its hash if it has one. It must be new, seekable and readable."""
    from imgsvd.files.tiff.rebuilding import rebuild_tiff

    with untrusted_origin():
        (rebuild_tiff if _is_tiff(shell) else rebuild_array)(file, shell, stack)
    check_hash(file, shell)


def write_only_shell(file: BinaryIO, shell: FileShell) -> None:
    """Write the file with zeros for its samples. A full disk is then an error here, and no crash once it is mapped."""
    shutil.copyfileobj(ShellFile.of(shell), file, 2**22)
    file.flush()


def check_hash(file: BinaryIO, shell: FileShell) -> None:
    if shell.sha256 and shell.with_hash_of(file).sha256 != shell.sha256:
        raise DamagedFileError("it does not give back the bytes of the file that was compressed")


def holds_samples(shell: Shell) -> bool:
    """Whether the samples cannot be packed again, so that their old bytes are in the shell and no others fit."""
    if not _is_tiff(shell.files[0]):
        return not any(file.cuts for file in shell.files)
    with untrusted_origin():
        return any(not page.keys() & {"start", "segment"} for file in shell.files for page in file.layout["pages"])


def for_changed_samples(shell: Shell) -> Shell:
    """Without the hashes, and without whatever was made from the samples as they were."""
    if not _is_tiff(shell.files[0]):
        files = [replace(file, sha256=None) if file.cuts else file for file in shell.files]
    else:
        from imgsvd.files.tiff.shell import without_stale

        with untrusted_origin():
            files = [*map(without_stale, shell.files)]
    return replace(shell, files=files, has_own_samples=False)


def without_location(shell: Shell) -> Shell:
    """The same shell, if no camera has left its location there."""
    files = [*map(location.without_location, shell.files)]
    return shell if files == shell.files else replace(shell, files=files)


def loses_cloud_layout(shell: Shell, is_exact: bool) -> bool:
    """Whether it has a cloud-optimised GeoTIFF whose tiles will move."""
    return any(_loses_cloud_layout(file, is_exact) for file in shell.files if _is_tiff(file))


def _loses_cloud_layout(shell: FileShell, is_exact: bool) -> bool:
    pages = [*shell.layout["pages"], *shell.layout["overviews"]]
    if not (pages[0].get("tiled") and any("moved" in page or ("stale" in page and not is_exact) for page in pages)):
        return False
    # Older ones lack GDAL's note of the layout, but have overviews, and all their directories before the tiles.
    tiles = max([*shell.cuts, *pages[0].get("stale", ())], key=lambda span: span[1] - span[0], default=(0, 0))
    has_directories_first = shell.layout["overviews"] and max(max(page.get("lists", [0])) for page in pages) < tiles[0]
    return bool(has_directories_first) or b"LAYOUT=IFDS_BEFORE_DATA" in shell.data[:1024]


def _is_tiff(shell: FileShell) -> bool:
    return shell.layout.get("format") == "tiff"
