"""`imgsvd pca`: principal components of a table, a folder of images or a stack."""

import csv
import math
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from imgsvd.cli import terminal
from imgsvd.cli.options import Axes, Force, Json, Quiet
from imgsvd.cli.ranks import parse_share
from imgsvd.cli.table_options import MARKS, Decimal, Encoding, SheetName
from imgsvd.errors import UsageError
from imgsvd.files.atomic import check_outputs, write_files
from imgsvd.files.source import about

if TYPE_CHECKING:
    from imgsvd.pca_report.bands import BandAnalysis
    from imgsvd.pca_report.image_sets import ImageSet
    from imgsvd.pca_report.images import ImageAnalysis

EXAMPLES = """
imgsvd pca marks.xlsx --standardize             the report
imgsvd pca points.csv --ddof 0 --steps          the method, worked through
imgsvd pca iris.csv --group species -o out      also tables and figures
imgsvd pca iris.csv --group species --outliers 3
imgsvd pca faces/ --keep 20 -o out              eigenimages
imgsvd pca faces/ --rebuild new.png -o out      an image from outside the set
imgsvd pca cube.tif -o out                      the frames of a stack
imgsvd pca cube.tif --transpose -o out          its bands, with scores as images
"""


_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")  # these need not wait for the image readers to load


def pca(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="TABLE|FOLDER|STACK",
            help="CSV, TSV, text or .xlsx (- for a pipe); images of one size; or a TIFF or .npy of frames.",
        ),
    ],
    standardize: Annotated[
        bool, typer.Option("--standardize", help="Divide each variable by its standard deviation.")
    ] = False,
    keep: Annotated[str, typer.Option(metavar="85%|N", help="The share of the variance to keep, or a count.")] = "85%",
    ddof: Annotated[int, typer.Option(min=0, max=1, metavar="0|1", help="Divide by n minus this.")] = 1,
    columns: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The variables, by name or position.  [default: all]")
    ] = None,
    group: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column with each row's group.")] = None,
    outliers: Annotated[
        float | None,
        typer.Option(
            metavar="W",
            help="List the rows more than W standard deviations from their group's mean along one of its "
            "eigenvectors. Try 3.",
        ),
    ] = None,
    steps: Annotated[bool, typer.Option("--steps", help="Work through the method on a small table.")] = False,
    transpose: Annotated[
        bool, typer.Option("--transpose", help="Take a table's rows, or a stack's bands, as the variables.")
    ] = False,
    header: Annotated[
        bool | None, typer.Option("--header/--no-header", help="Whether the variables are named, if that is unclear.")
    ] = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
    gray: Annotated[bool, typer.Option("--gray", help="Work on the images' luma instead of their colours.")] = False,
    axes: Axes = None,
    rebuild: Annotated[
        list[str] | None,
        typer.Option(metavar="IMAGE", help="Any image to rebuild; can be repeated.  [default: 4 of the set]"),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write the tables as CSV, and figures, here.")
    ] = None,
    force: Force = False,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Find the principal components of a table, a folder of images or a stack.

    The defaults are those of R's prcomp and scikit-learn: centred, not scaled, divisor n - 1.
    """
    from imgsvd.cli.pca import report, worked_example
    from imgsvd.pca_report.results import ALWAYS_WRITTEN, Settings
    from imgsvd.pca_report.table import TableAnalysis, analyse_table
    from imgsvd.pca_report.tables.grid import Format
    from imgsvd.pca_report.tables.table import read_table

    settings = Settings(standardize, _parse_keep(keep), ddof)
    if outliers is not None and not 0 < outliers < math.inf:
        raise UsageError(f"--outliers takes a width above 0, such as 3, not {outliers:g}")
    if steps and json:
        raise UsageError("--steps is text to read, so it does not go with --json; leave one out")
    if output:
        check_outputs([output / name for name in ALWAYS_WRITTEN], inputs=[source], force=force)

    analysis: BandAnalysis | ImageAnalysis | TableAnalysis
    if _holds_images(source):
        from imgsvd.pca_report.bands import analyse_bands
        from imgsvd.pca_report.images import analyse_images

        for_tables = {"group": group, "outliers": outliers, "steps": steps}
        for_reading = {"header": header is not None, "decimal": decimal, "encoding": encoding, "sheet": sheet}
        _refuse({**for_tables, **for_reading}, "a table, not images")
        if transpose:
            _refuse({"rebuild": rebuild}, "images as the observations, not for their bands")
        else:
            _refuse({"columns": columns}, "a table, or the bands of a stack with --transpose")
        images = _read_images(source, gray, transpose, axes, output)
        with terminal.progress("Finding the components"):
            if transpose:
                with about(source):
                    analysis, inputs = analyse_bands(images, settings, _parse_columns(columns)), list(images.paths)
                print_report = partial(report.print_band_report, analysis)
            else:
                analysis = analyse_images(images, settings, rebuild or [])
                inputs, print_report = analysis.inputs, partial(report.print_image_report, analysis)
    else:
        _refuse({"gray": gray, "axes": axes, "rebuild": rebuild}, "a folder of images or a stack, not a table")
        format = Format(transpose, header, MARKS.get(decimal), encoding, sheet)
        with about(source), terminal.progress("Reading the table") as update:
            file = sys.stdin.buffer if str(source) == "-" else source
            table = read_table(file, format, columns=_parse_columns(columns), group=group)
            if steps:
                worked_example.check_is_small(table)
            update(label="Finding the components")
            analysis, inputs = analyse_table(table, source.name, settings, outliers), [source]
        print_report = partial(worked_example.print_steps if steps else report.print_table_report, analysis)

    for note in analysis.notes:
        terminal.notice(f"{source}: {note}")
    written = _write(analysis.files(), output, inputs, force) if output else []
    if json:
        report.print_json(analysis.summary() | {"files": written})
        return
    print_report()
    report.print_written(written, output)


def _holds_images(source: Path) -> bool:
    """Anything else is taken for a table. A pipe is not looked into, since it can be read only once."""
    if not os.path.isfile(source) or source.suffix.lower() in _TABLE_SUFFIXES:  # noqa: PTH113
        return os.path.isdir(source)  # noqa: PTH112
    from imgsvd.pca_report.image_sets import holds_images

    return holds_images(source)


def _read_images(source: Path, gray: bool, as_bands: bool, axes: str | None, output: Path | None) -> "ImageSet":
    from imgsvd.pca_report.image_sets import find_images, read_folder, read_stack

    if output and output.resolve() == source.resolve():
        raise UsageError(f"{output}: the figures would be taken for images of the set; choose another folder with -o")
    paths = find_images(source, output) if source.is_dir() else []
    with terminal.progress("Reading the images", len(paths) or None) as update:
        if paths:
            return read_folder(source, paths, gray, update)
        return read_stack(source, gray, as_bands=as_bands, axes=axes)


def _write(makers: dict[str, Callable[[], bytes]], folder: Path, inputs: list[Path], force: bool) -> list[Path]:
    from imgsvd.pca_report.results import SOMETIMES_WRITTEN
    from imgsvd.pca_report.tables.columns import listed

    check_outputs([folder / name for name in makers], inputs=inputs, force=force)
    files = {}
    with terminal.progress("Writing", len(makers)) as update:
        for done, (name, make) in enumerate(makers.items()):
            update(done, label=f"Writing {name}")
            files[folder / name] = make()
        write_files(files, inputs=inputs, force=force)
    found = (path for pattern in SOMETIMES_WRITTEN for path in sorted(folder.glob(pattern)))
    if stale := [path.relative_to(folder).as_posix() for path in found if path not in files]:
        terminal.notice(f"{folder}: not from this run, and left as found: {listed(stale)}")
    return list(files)


def _parse_keep(text: str) -> int | float:
    if text.strip().isdecimal() and len(text) < 10 and int(text) > 0:
        return int(text)
    try:
        if "%" in text or float(text) <= 1:
            return parse_share(text, "--keep")
    except ValueError:
        pass
    raise UsageError(f"--keep takes a share up to 100%, such as 85%, or a count from 1 up, not {text!r}")


def _parse_columns(texts: list[str] | None) -> list[str] | None:
    """Names between commas. One that holds a comma goes in double quotes."""
    if texts is None:
        return None
    rows = csv.reader((" ".join(text.split()) for text in texts), skipinitialspace=True)
    names = [name for row in rows for name in row if name]
    if not names:
        raise UsageError("--columns takes names or positions between commas, such as height,weight or 2,3")
    return names


def _refuse(options: dict[str, object], use: str) -> None:
    for name, value in options.items():
        if value:
            raise UsageError(f"--{name} is for {use}; leave it out")
