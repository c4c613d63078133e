"""Describing one .isvd file, without decoding its samples. Each layout's code is imported only for its own files."""

import sys
from dataclasses import asdict
from typing import Any

from imgsvd.codec.container import HEADER_BYTES, describe, read_file, read_header, read_origin
from imgsvd.files.metadata import policy
from imgsvd.files.source import about, opened, peek


def examine(name: str) -> dict[str, Any]:
    """The record that `info --json` prints for a file, or for "-"."""
    with about("standard input" if name == "-" else name), opened(sys.stdin.buffer if name == "-" else name) as file:
        read_header(peek(file, HEADER_BYTES))  # so that a huge foreign file is not read whole
        data = file.read()
        description = describe(data)
        header, metadata = description.header, description.metadata
        record = {
            "file": name,
            **asdict(header),
            "version": header.version,
            "bytes": len(data),
            "bits_per_pixel": 8 * len(data) / (header.width * header.height * (header.frames or 1)),
            **dict.fromkeys(("max_error", "groups", "source", "georeferencing", "comes_back", "block", "chroma_rank")),
            "profile": "icc" if metadata.icc else "srgb" if metadata.srgb else None,
            "gamma": metadata.gamma,
            "exif": bool(metadata.exif),
            "xmp": bool(metadata.xmp),
            "location": policy.has_location(metadata),
            "parts": description.parts,
        }
        return record if header.layout == "patch" else record | _layout_facts(data, record["location"])


def _layout_facts(data: bytes, has_location: bool) -> dict[str, Any]:
    header, sections = read_file(data)
    origin = read_origin(sections)
    is_map = bool(origin.georeference)
    facts: dict[str, Any] = {
        "source": origin.source_format if origin and header.frames else None,
        "location": has_location or is_map,
        "georeferencing": is_map,
    }
    if "shell" in sections:
        from imgsvd.codec.stack.shell import read_index

        facts["comes_back"] = read_index(sections["shell"])["comes_back"]
    if header.layout == "rank":
        from imgsvd.codec.picture.rank import read_scheme

        scheme = read_scheme(data)
        return facts | {"block": scheme.block, "chroma_rank": scheme.chroma_rank}
    if header.layout == "exact":
        from imgsvd.codec.exact.settings import stated_bound

        return facts | {"max_error": stated_bound(sections["samples"])}
    from imgsvd.codec.stack.decoder import describe_components

    groups = [group._asdict() | {"first_frame": group.first_frame + 1} for group in describe_components(data)]
    return facts | {"groups": groups}
