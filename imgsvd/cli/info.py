"""`imgsvd info`."""

import math
from itertools import zip_longest
from typing import Annotated, Any

import typer

from imgsvd.cli import options, terminal
from imgsvd.errors import Error

EXAMPLES = """
imgsvd info photo.isvd      its header, and where the bytes went
imgsvd info cube.isvd       for a stack, the bytes of each component too
imgsvd info *.isvd --json   the same for a script
"""

_CHANNELS = {1: "gray", 2: "gray with alpha", 3: "RGB", 4: "RGB with alpha"}
_SAMPLES = {"uint": "", "int": ", signed", "float": ", floating point", "bool": ", true or false"}
_COMPONENTS_A_LINE = 3


def info(
    names: Annotated[list[str], typer.Argument(metavar="FILE.isvd", help="Files, or - for standard input.")],
    as_json: options.Json = False,
) -> None:
    """Show what .isvd files hold, and where their bytes went.

    Every checksum is verified, and no pixel is decoded.
    """
    from imgsvd.batch.info import examine

    records: list[dict[str, Any]] = []
    for name in options.expand_wildcards(names):
        try:
            records.append(examine(name))
        except Error as error:
            terminal.error(error)
            records.append({"file": name, "error": str(error)})
            continue
        if not as_json:
            if any("error" not in record for record in records[:-1]):
                terminal.say()
            _show(records[-1])
    if as_json:
        terminal.print_json({"files": records})
    raise typer.Exit(terminal.FAILED if any("error" in record for record in records) else 0)


def _show(record: dict[str, Any]) -> None:
    held = {
        "ICC profile": record["profile"] == "icc",
        "sRGB": record["profile"] == "srgb",
        f"gamma {record['gamma']}": record["gamma"],
        "EXIF": record["exif"],
        "XMP": record["xmp"],
        "georeferencing" if record["georeferencing"] else "the location where it was taken": record["location"],
    }
    samples = f"{_CHANNELS[record['channels']]}, {record['depth']} bits{_SAMPLES[record['sample_format']]}"
    picture = f"{record['width']}×{record['height']}, {samples}"
    frames = "one frame" if record["frames"] == 1 else f"{record['frames']:,} frames"
    facts = {"stack": f"{frames} of {picture}"} if record["frames"] else {"picture": picture}
    facts |= {
        "layout": _layout(record),
        "size": f"{terminal.size(record['bytes'])}, {record['bits_per_pixel']:.3f} bits a pixel",
        "metadata": ", ".join(name for name, present in held.items() if present) or "none",
    }
    if record["comes_back"]:
        facts["source"] = f"{record['source']}; {terminal.COMES_BACK[record['comes_back']]}"
    terminal.say(record["file"])
    for name, fact in facts.items():
        for line in terminal.wrapped(fact, f"  {name:<10}", " " * 12):
            terminal.say(line)
    terminal.say()
    parts = {**record["parts"], "total": record["bytes"]}
    rows = [(name, f"{count:,}", f"{count / record['bytes']:.1%}") for name, count in parts.items()]
    terminal.print_table(("part", "bytes", "share"), rows)
    if record["groups"]:
        _show_components(record["groups"])


def _layout(record: dict[str, Any]) -> str:
    """The layout's name, and what the SVD does in it."""
    if record["layout"] == "rank":
        parts = f"each block of {record['block']}×{record['block']}" if record["block"] else "each channel"
        chroma = f" of YCbCr, with rank {record['chroma_rank']} for Cb and Cr" if record["chroma_rank"] else ""
        return f"rank {record['rank']}: the truncated SVD of {parts}{chroma}"
    if record["layout"] == "patch":
        bases = ", adjusted to this picture" if record["basis"] == "svd" else ""
        colours = "the SVD finds the colour axes, and " if record["channels"] >= 3 else ""
        return f"patch: {colours}the discrete cosine transform (DCT){bases}, as in JPEG, codes the detail"
    if record["layout"] == "exact":
        bound = f"within {record['max_error']:g} of" if record["max_error"] else "equal to"
        return f"exact: predicted samples, each {bound} the one encoded; no SVD"
    groups = record["groups"]
    longest = max(group["frames"] for group in groups)
    if longest == 1:
        return "stack: each frame on its own, with no SVD across the frames"
    grouping = "all the frames" if len(groups) == 1 else f"each of {len(groups):,} groups of up to {longest:,} frames"
    return f"stack: the SVD across {grouping}, with its components coded as images"


def _show_components(groups: list[dict[str, Any]]) -> None:
    """The bytes of each component, the strongest first, in columns side by side."""
    counts = [sum(same) for same in zip_longest(*(group["component_bytes"] for group in groups), fillvalue=0)]
    if not counts:
        return
    cells = [(number, f"{count:,}") for number, count in enumerate(counts, 1)]
    height = max(math.ceil(len(cells) / _COMPONENTS_A_LINE), min(len(cells), 10))
    columns = [cells[start : start + height] for start in range(0, len(cells), height)]
    rows = [[text for cell in row for text in cell] for row in zip_longest(*columns, fillvalue=("", ""))]
    terminal.say()
    if len(groups) > 1:
        terminal.say("The bytes of each component, added up over the groups:")
    terminal.print_table(["component", "bytes"] * len(columns), rows, left=0)
