"""`imgsvd info`."""

import sys
from dataclasses import asdict
from typing import Any

import typer

from imgsvd.cli import options, terminal
from imgsvd.errors import Error

EXAMPLES = """
imgsvd info photo.isvd      its header, and where the bytes went
imgsvd info *.isvd --json   the same for a script
"""

# The names come as extra arguments: to check a declared one Typer imports Pydantic, which takes longer than the job.
SETTINGS = {"context_settings": {"allow_extra_args": True}, "options_metavar": "[OPTIONS] FILE.isvd..."}

_CHANNELS = {1: "gray", 2: "gray with alpha", 3: "RGB", 4: "RGB with alpha"}
_BASES = {"svd": "bases from the image's own SVD", "cosine": "the fixed cosine basis"}


def info(context: typer.Context, as_json: options.Json = False) -> None:
    """Show what .isvd files hold, and where their bytes went.

    Every checksum is verified, and no pixel is decoded. A name of - is standard input.
    """
    if not context.args:
        context.fail("Missing argument 'FILE.isvd'")
    records: list[dict[str, Any]] = []
    shown = 0
    for name in context.args:
        try:
            records.append(_examine(name))
        except Error as error:
            terminal.error(error)
            records.append({"file": name, "error": str(error)})
            continue
        if not as_json:
            if shown:
                terminal.say()
            _show(records[-1])
            shown += 1
    if as_json:
        terminal.print_json({"files": records})
    raise typer.Exit(terminal.FAILED if any("error" in record for record in records) else 0)


def _examine(name: str) -> dict[str, Any]:
    from imgsvd.codec.container import HEADER_BYTES, describe, read_header
    from imgsvd.files.metadata.policy import has_location
    from imgsvd.files.source import about, opened, peek

    with about("standard input" if name == "-" else name), opened(sys.stdin.buffer if name == "-" else name) as file:
        read_header(peek(file, HEADER_BYTES))  # so that a huge foreign file is not read whole
        description = describe(file.read())
    header, metadata, length = description.header, description.metadata, sum(description.parts.values())
    return {
        "file": name,
        **asdict(header),
        "bytes": length,
        "bits_per_pixel": 8 * length / (header.width * header.height),
        "profile": "icc" if metadata.icc else "srgb" if metadata.srgb else None,
        "gamma": metadata.gamma,
        "exif": bool(metadata.exif),
        "xmp": bool(metadata.xmp),
        "location": has_location(metadata),
        "parts": description.parts,
    }


def _show(record: dict[str, Any]) -> None:
    held = {
        "ICC profile": record["profile"] == "icc",
        "sRGB": record["profile"] == "srgb",
        f"gamma {record['gamma']}": record["gamma"],
        "EXIF": record["exif"],
        "XMP": record["xmp"],
        "the location where it was taken": record["location"],
    }
    patches = record["layout"] == "patch"
    facts = {
        "picture": f"{record['width']}×{record['height']}, {_CHANNELS[record['channels']]}, {record['depth']} bits",
        "layout": f"patch, with {_BASES[record['basis']]}" if patches else f"rank {record['rank']}",
        "size": f"{terminal.size(record['bytes'])}, {record['bits_per_pixel']:.3f} bits a pixel",
        "metadata": ", ".join(name for name, present in held.items() if present) or "none",
    }
    terminal.say(record["file"])
    for name, fact in facts.items():
        terminal.say(f"  {name:<9} {fact}")
    terminal.say()
    parts = {**record["parts"], "total": record["bytes"]}
    rows = [(name, f"{count:,}", f"{count / record['bytes']:.1%}") for name, count in parts.items()]
    terminal.print_table(("part", "bytes", "share"), rows)
