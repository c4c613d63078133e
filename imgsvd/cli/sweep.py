"""imgsvd sweep: pictures or stacks at several ranks."""

import gc
import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from imgsvd.cli import terminal
from imgsvd.cli.options import Axes, Force, Gray, Json, Quiet, expand_wildcards
from imgsvd.cli.ranks import parse_numbers, parse_ranks, parse_shares
from imgsvd.errors import Error, UsageError
from imgsvd.files.atomic import check_outputs
from imgsvd.files.source import about, opened

if TYPE_CHECKING:
    from imgsvd.rank_sweep.report.findings import Findings
    from imgsvd.rank_sweep.result import Sweep

EXAMPLES = """
imgsvd sweep photo.jpg --gray                 ranks 1, 20, 40 and 60, into photo-ranks/
imgsvd sweep photo.jpg -k 10:100:10,full      every tenth rank, and the exact picture
imgsvd sweep photo.jpg --energy 99%,99.9%     and the smallest ranks that keep those shares
imgsvd sweep photo.jpg --ratio 10 --psnr 30   and the ranks for that ratio and that PSNR
imgsvd sweep photo.jpg --error 1% --norm 2    and the rank for that error in the 2-norm
imgsvd sweep photo.jpg --block 16 -k 1:4      an SVD for each block of 16×16 pixels
imgsvd sweep a.png b.png --figure-format pdf  two images compared, for LaTeX, into ranks/
imgsvd sweep photo.jpg --zoom 200,80,160,120  a detail in the grid
imgsvd sweep cube.tif --stack -k 1,2,5,10     the SVD across the frames of a stack
"""
_RANKS, _MATRIX, _FIGURES, _OUTPUT = "Choosing ranks", "What to decompose", "Figures", "Pictures and files"


def _option(heading: str, metavar: str | None, help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=heading, **settings)


def sweep(
    images: Annotated[
        list[str], typer.Argument(metavar="IMAGE...", help="Pictures, or matrices in .npy files; - reads a pipe.")
    ],
    ranks: Annotated[
        list[str] | None,
        _option(_RANKS, "RANKS", "Numbers, ranges such as 10:100:10, or full.  [default: 1,20,40,60]", "--ranks", "-k"),
    ] = None,
    energy: Annotated[
        list[str] | None,
        _option(_RANKS, "SHARES", "Add the smallest rank that keeps each share of Σσ², such as 90%,99%."),
    ] = None,
    ratio: Annotated[
        list[str] | None,
        _option(_RANKS, "RATIOS", "Add the largest rank that reaches each compression ratio, such as 2,10."),
    ] = None,
    psnr: Annotated[
        list[str] | None, _option(_RANKS, "DB", "Add the smallest rank that reaches each PSNR, such as 30,35.")
    ] = None,
    error: Annotated[
        list[str] | None, _option(_RANKS, "SHARES", "Add the smallest rank within each relative error, such as 10%,5%.")
    ] = None,
    norm: Annotated[
        Literal["fro", "2"], _option(_RANKS, None, "The norm of the relative error: Frobenius, or 2 for σₖ₊₁ / σ₁.")
    ] = "fro",
    block: Annotated[
        int | None, _option(_MATRIX, "N", "Give each block of N×N pixels its own SVD.  [default -k: 1,2,4,8]")
    ] = None,
    chroma_rank: Annotated[
        int | None, _option(_MATRIX, "N", "Decompose JPEG's Y, Cb and Cr, with at most rank N for Cb and Cr.")
    ] = None,
    resize: Annotated[int | None, _option(_MATRIX, "N", "First reduce the longer side to at most N pixels.")] = None,
    gray: Gray = False,
    frame: Annotated[int | None, _option(_MATRIX, "N", "Use this picture of a file that has several.", min=1)] = None,
    stack: Annotated[
        bool, _option(_MATRIX, None, "Take the SVD across the frames of a TIFF, a .npy file or a folder.", "--stack")
    ] = False,
    axes: Axes = None,
    figure_format: Annotated[
        list[str] | None, _option(_FIGURES, "FORMATS", "Any of png, pdf and svg.  [default: png]")
    ] = None,
    no_titles: Annotated[
        bool, _option(_FIGURES, None, "Draw the figures without their headings.", "--no-titles")
    ] = False,
    zoom: Annotated[
        str | None, _option(_FIGURES, "X,Y,W,H", "Show this crop in the grid, in pixels from the top left.")
    ] = None,
    residuals: Annotated[
        bool, _option(_FIGURES, None, "Add a figure of what each rank leaves out.", "--residuals")
    ] = False,
    codecs: Annotated[
        bool, _option(_FIGURES, None, "Add a comparison with JPEG and the photo codec.", "--codecs")
    ] = False,
    animate: Annotated[bool, _option(_FIGURES, None, "Add a GIF of the picture sharpening.", "--animate")] = False,
    output: Annotated[
        Path | None, _option(_OUTPUT, "DIR", "The folder to fill.  [default: NAME-ranks, or ranks]", "--output", "-o")
    ] = None,
    format: Annotated[
        Literal["png", "jpg", "webp"],
        _option(
            _OUTPUT,
            None,
            "The format of the rank-k pictures. jpg is at quality 75; webp is lossless.",
            case_sensitive=False,
        ),
    ] = "png",
    data_range: Annotated[
        float | None, _option(_OUTPUT, "N", "The peak for PSNR and SSIM, such as 4095 for 12-bit data.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Make rank-k pictures and files, their figures and a report."""
    gc.set_threshold(100_000)  # looking for garbage among Matplotlib's many objects would take 7% of a short run
    from imgsvd.api.open import input_files, load_stack, open_picture
    from imgsvd.rank_sweep.experiment import prepare, run
    from imgsvd.rank_sweep.folder import USUAL_FIGURES, Outputs, subfolder_names
    from imgsvd.rank_sweep.report.findings import TABLES, Goal
    from imgsvd.rank_sweep.request import Request

    if "1" in ",".join(error or []).replace(" ", "").split(","):
        raise UsageError("--error 1 could be 1% or 100%; write the % sign")
    goals = {
        "energy": parse_shares(energy or [], "--energy"),
        "ratio": parse_numbers(ratio or [], "--ratio"),
        "error": parse_shares(error or [], "--error"),
        "psnr": parse_numbers(psnr or [], "--psnr"),
    }
    request = Request(
        ranks=parse_ranks(*ranks) if ranks else None,
        goals=[Goal(kind, value) for kind, values in goals.items() for value in values],
        norm=2 if norm == "2" else "fro",
        block=block,
        chroma_rank=chroma_rank,
        resize=resize,
        gray=gray,
        zoom=None if zoom is None else _parse_zoom(zoom),
        data_range=data_range,
    )
    formats = ",".join(figure_format or ["png"]).lower().replace(",", " ").split()
    outputs = Outputs(format, formats, not no_titles, residuals, codecs, animate)
    if stack and frame is not None:
        raise UsageError("give only one of --frame and --stack")
    if axes and not stack:
        raise UsageError("--axes says where a stack's frames are, so it goes with --stack")
    if stack:
        outputs.check_for("stack")

    typed = expand_wildcards(images)
    piped = _read_pipe() if "-" in typed else b""
    sources = [piped if name == "-" else Path(name) for name in typed]
    paths = [source if isinstance(source, Path) else Path("stdin") for source in sources]
    labels = [str(source) if isinstance(source, Path) else "standard input" for source in sources]
    several = len(paths) > 1
    top = output or Path("ranks" if several else f"{paths[0].absolute().stem}-ranks")
    folders = [top / name for name in subfolder_names(paths)] if several else [top]

    def read(source: Path | bytes) -> "Sweep":
        if stack:
            return prepare(load_stack(source, axes=axes), request)
        if isinstance(source, Path) and source.is_dir() and frame is None:
            raise Error("this is a folder; name the images in it, or add --stack to sweep them as one stack")
        advice = "; choose another with --frame N, or add --stack to sweep a stack's frames together"
        return prepare(open_picture(source, frame, advice=advice), request)

    # Every input is read and every output checked before the work begins. Only one input is held at a time.
    planned = [top / name for name in (*TABLES, *outputs.figure_files(USUAL_FIGURES))] if several else []
    inputs = []
    for source, label, folder in zip(sources, labels, folders, strict=True):
        with terminal.progress(f"Reading {label}"), about(label):
            result = read(source)
            planned += result.paths(folder, outputs)
            inputs += input_files(source) if isinstance(source, Path) else []
    check_outputs(planned, inputs=inputs, force=force)

    overview, documents = None, []
    if several:
        from imgsvd.rank_sweep.overview import Overview

        overview = Overview()
    for source, label, name, folder in zip(sources, labels, _names(labels, frame), folders, strict=True):
        with terminal.progress(f"Reading {label}") as update, about(label):
            result = run(read(source) if several else result, name, update)
        losses = result.losses(outputs.format)
        for notice in dict.fromkeys((*result.notices, *losses)):
            (terminal.notice if notice in losses else terminal.advice)(f"{label}: {notice}")
        with terminal.progress("Writing") as update:
            written = result.save(folder, **asdict(outputs), force=force, inputs=inputs, progress=update)
        _tell_of_leftovers(folder, written)
        shown = source if isinstance(source, Path) else "-"
        documents.append({"input": shown, **result.summary(), "folder": folder, "files": written})
        if overview:
            overview.add(result)
            gc.collect()  # the figures of the image before

    if overview:
        with terminal.progress("Drawing them together"):
            written = overview.save(top, outputs, force=force, inputs=inputs)
        _tell_of_leftovers(top, written)
    if as_json:
        terminal.print_json({"images": documents, "folder": top, "files": written} if several else documents[0])
        return
    _print_report(overview.sweeps if overview else [result.findings])
    extras = ", ".join(path.name for path in written if not path.name.startswith("rank-"))
    each = "a folder for each image" if several else f"a {result.noun} and an .isvd file for each rank"
    terminal.say(f"Wrote {top}: {each}, {extras}")


def _parse_zoom(text: str) -> tuple[int, int, int, int]:
    match = re.fullmatch(r",".join([r"\s*(\d{1,9})\s*"] * 4), text)
    if not match:
        raise UsageError(f"--zoom takes X,Y,W,H in pixels from the top left, such as 200,80,160,120, not {text!r}")
    return int(match[1]), int(match[2]), int(match[3]), int(match[4])


def _read_pipe() -> bytes:
    """All of it at once, since each of several images is read twice."""
    with about("standard input"), opened(sys.stdin.buffer) as file:
        return file.read()


def _names(labels: list[str], frame: int | None) -> list[str]:
    """What figures and tables call each image: its file's name, or its path where two would be alike."""
    names = [Path(label).absolute().name for label in labels]
    distinct = [name if names.count(name) == 1 else label for name, label in zip(names, labels, strict=True)]
    return distinct if frame is None else [f"{name}, frame {frame}" for name in distinct]


def _tell_of_leftovers(folder: Path, written: list[Path]) -> None:
    from imgsvd.rank_sweep.folder import leftover_drawings

    for path in leftover_drawings(folder, written):
        terminal.advice(f"{path} is not from this run; remove it, or repeat the option that made it")


def _print_report(sweeps: list["Findings"]) -> None:
    from imgsvd.rank_sweep.report.tables import terminal_table

    (header, *lines), key = terminal_table(sweeps)
    terminal.print_table(header, lines, left=1 if len(sweeps) > 1 else 0)
    terminal.say()
    if sys.stdout.isatty():
        for column, meaning in key.items():
            terminal.say(f"  {column:<{max(map(len, key))}}  {meaning}")
        terminal.say()
    for findings in sweeps:
        whose = f" of {findings.name}" if len(sweeps) > 1 else ""
        for goal, rank in findings.chosen.items():
            which = "largest" if goal.kind == "ratio" else "smallest"
            norm = " in the 2-norm" if goal.kind == "error" and findings.norm == 2 else ""
            terminal.say(f"Rank {rank}{whose} is the {which} that {goal.rule}{norm}.")
        if noise := findings.noise:
            count = f"{noise.rank}{' or more' if noise.rank == len(noise.levels) < findings.spectrum.length else ''}"
            size = terminal.size(noise.file_bytes)
            terminal.say(f"The rank{whose} above the noise is {count}. compress --noise 1 gives {size}.")
