"""A picture or a stack to .isvd bytes. Each codec is imported only when it runs, so that a refusal comes quickly."""

import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from imgsvd.api.prepare import Image
from imgsvd.codec.target import Target
from imgsvd.errors import Error
from imgsvd.files.metadata import policy
from imgsvd.files.source import Source
from imgsvd.files.stacks import shell as shells
from imgsvd.files.stacks.changes import without_hidden_colour
from imgsvd.model.picture import Picture, as_picture
from imgsvd.model.shell import Shell, fingerprint
from imgsvd.model.stack import Stack
from imgsvd.parallel import Progress

_CONVERTED = "reading the input converted its samples, so the bound holds for the converted ones and not for its own"


def decompose(image: Image, target: Target) -> Any:
    """The SVD up to the target's rank. It serves `encode_image` for that rank and every lower one."""
    if isinstance(image, Picture):
        from imgsvd.codec.picture.rank import decompose_pixels

        return decompose_pixels(as_picture(image).pixels, target)
    from imgsvd.codec.stack.encode.encoder import left_vectors

    return left_vectors(image, target)


def encode_image(
    image: Image,
    target: Target,
    *,
    decomposition: Any = None,
    keep_location: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> bytes:
    """The .isvd file of a checked picture or stack."""
    if image.altered and target.has_bound:
        warnings.warn(_CONVERTED, stacklevel=3)
    metadata = image.metadata if keep_location else policy.without_location(image.metadata)
    if isinstance(image, Picture):
        from imgsvd.codec.picture.encoder import encode_picture

        return encode_picture(replace(image, metadata=metadata), target, decomposition, threads)
    from imgsvd.codec.stack.encode.encoder import encode_frames

    stack = without_hidden_colour(image) if target.quality else image
    shell = _shell_for(stack, target)
    shell = shells.without_location(shell) if shell and not keep_location else shell
    stack = stack.with_parts(shell, metadata)
    return encode_frames(stack, target, decomposition, threads, progress, lossy_shell=shells.for_changed_samples)


def encoding_notices(
    image: Image, target: Target, *, keep_location: bool = False, source: Source | None = None
) -> list[str]:
    """What `encode_image` drops or changes beside the samples, if a user or the file's own tools would notice."""
    is_exact, shell = target.is_lossless or not target.is_given, None
    if isinstance(image, Stack):
        from imgsvd.codec.stack.encode.encoder import is_stored_exactly

        is_exact, shell = is_stored_exactly(image, target), image.shell
    notices = []
    if shell and not is_exact and shells.holds_samples(shell):
        notices.append("its samples are packed in a rare way, so they come back as plain frames, without descriptions")
        shell = None
    if not keep_location and shell and shells.without_location(shell) is not shell:
        notices.append(policy.LOCATION_DROPPED)
    if not keep_location and not shell and (notice := policy.location_notice(image.metadata)):
        notices.append(notice)
    if not is_exact and _has_statistics(shell, source):
        notices.append("GDAL's stored statistics still describe the original samples; gdal_edit -stats renews them")
    if shell and shells.loses_cloud_layout(shell, is_exact):
        notices.append("it comes back as a GeoTIFF that is not cloud-optimised; gdal_translate -of COG restores that")
    return notices


def _has_statistics(shell: Shell | None, source: Source | None) -> bool:
    """GDAL keeps them in a TIFF's tags, or else in a file beside the image."""
    texts = [file.data for file in shell.files] if shell else []
    if isinstance(source, Path):
        with suppress(OSError):
            texts.append(Path(f"{source}.aux.xml").read_bytes())
    return any(b"STATISTICS_M" in text for text in texts)


def _shell_for(stack: Stack, target: Target) -> Shell | None:
    """As much of the shell as is still true of the samples, which a program may have changed."""
    if not (shell := stack.shell):
        return None
    *form, checksum = fingerprint(stack.pixels)
    if tuple(form) != shell.samples[:-1]:
        return None
    is_unchanged = checksum == shell.samples[-1]
    if not shells.holds_samples(shell):
        return shell if is_unchanged else shells.for_changed_samples(shell)
    if is_unchanged and not target.rank:  # every other target stores such samples exactly
        return shell
    if stack.origin.other_pages:
        raise Error("its pages are of a rare kind, and only an exact file keeps them all; choose one with --frame")
    return None
