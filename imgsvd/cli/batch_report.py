"""Running a batch in the terminal: a bar, a line for each file as it is done, the notices, and a total."""

from __future__ import annotations

import math
import os
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from imgsvd.cli import terminal
from imgsvd.errors import Error, UsageError

if TYPE_CHECKING:
    from imgsvd.api.measure import Measures
    from imgsvd.batch.delivery import Outcome, Written
    from imgsvd.batch.plan import Batch, Job
    from imgsvd.batch.schedule import Task

_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_NAMES_IN_A_NOTICE = 3
_WIDTHS = {"size": 9, "new size": 9, "share": 6, "rank": 4, "PSNR": 9, "max error": 9}
_STATUS_WORDS = {
    "done": "done",
    "exists": "done before",
    "copied": "copied",
    "skipped": "skipped",
    "failed": "failed",
    "passed_over": "of other kinds passed over",
}


def limit_blas_threads(count: int | None) -> None:
    """Keep NumPy from using cores beyond -j. It reads this once, so call it before importing the library."""
    if count and "numpy" not in sys.modules:
        os.environ.update(dict.fromkeys(_BLAS_THREADS, str(count)))


def run_and_report(
    batch: Batch, task: Task, cores: int | None, verb: str, as_json: bool, columns: tuple[str, ...] = ()
) -> None:
    """Do the jobs, report them, and end with the exit status that they call for.

    `verb` is "compress", "decompress" or "test". `columns` are those of the table after the input and the two sizes.
    """
    from imgsvd.batch.mirror import mirroring
    from imgsvd.batch.schedule import run

    count, others, writes = len(batch.jobs), len(batch.passed_over), verb != "test"
    if not count:
        raise Error(f"there is nothing to {verb} there: {others} files of other kinds were passed over")
    piped = writes and not isinstance(batch.jobs[0].output, Path)
    if piped and sys.stdout.isatty():
        raise UsageError("the output is not text, and would garble the terminal; redirect it, or give -o a file")
    table = _Table(batch, columns, piped)
    total = Counter(dict.fromkeys((*_STATUS_WORDS, "missing", "input_bytes", "output_bytes"), 0))
    total.update(passed_over=others, missing=writes and sum(not _has_copy(job) for job in batch.passed_over))
    notices: dict[tuple[bool, str], list[str]] = defaultdict(list)  # the files that each is about
    records: list[dict[str, Any]] = []
    label = f"{verb}ing {Path(batch.jobs[0].name).name if count == 1 else f'{count} files'}"
    with terminal.progress(label, count if count > 1 else None) as update:

        def show_part(job: Job, done: int, parts: int) -> None:
            if count == 1:
                update(done, parts)
            else:
                update(label=f"{label}: {Path(job.name).name}, {done / parts:.0%}" if done < parts else label)

        with closing(run(batch, mirroring(task, batch) if writes else task, cores, show_part)) as outcomes:
            for done, (job, outcome) in enumerate(zip(batch.jobs, outcomes, strict=True), 1):
                total[outcome.status] += 1
                if outcome.status == "done":
                    total["input_bytes"] += outcome.input_bytes or 0
                    total["output_bytes"] += sum(written.length for written in outcome.outputs)
                elif outcome.status in ("skipped", "failed"):
                    total["missing"] += writes and not (outcome.files or _has_copy(job))
                    (terminal.error if outcome.status == "failed" else terminal.notice)(outcome.message)
                for text in (*outcome.notices, *outcome.advice):
                    notices[text in outcome.notices, text].append(outcome.name)
                if as_json:
                    records += _records(outcome)
                elif outcome.outputs:
                    table.add(outcome)
                update(done, count)
    if as_json:
        terminal.print_json({"files": records, "total": dict(total)}, sys.stderr if piped else None)
    elif writes:
        table.finish(total)
    else:
        terminal.say(f"Tested {terminal.counted(count, '.isvd file')}: {total['failed'] or 'none'} failed.")
    if not (as_json and piped):  # there, standard error holds the JSON document, which has the notices in it
        for (is_loss, text), names in notices.items():
            tell = terminal.notice if is_loss else terminal.advice
            shown, more = ", ".join(names[:_NAMES_IN_A_NOTICE]), len(names[_NAMES_IN_A_NOTICE:])
            tell(f"{shown} and {more} more: {text}" if more else f"{shown}: {text}")
    raise typer.Exit(terminal.FAILED if total["failed"] else terminal.SKIPPED if total["skipped"] else 0)


def _has_copy(job: Job) -> bool:
    """Whether the mirror holds a file of the input's own name, as after an earlier run with --copy-rest."""
    return job.copy is not None and job.goes_elsewhere and os.path.lexists(job.copy)


def _records(outcome: Outcome) -> list[dict[str, Any]]:
    """One for each file written, or one for an input that gave none."""
    from imgsvd.api.measure import Measures

    width, height = outcome.size or (None, None)
    figures = [name for name in Measures._fields if name not in ("layout", "notices", "is_dim")]
    record = {
        "input": outcome.name,
        "status": outcome.status,
        **dict.fromkeys(("output", "output_bytes", "rank", "layout", "quality", *figures)),
        "input_bytes": outcome.input_bytes,
        "width": width,
        "height": height,
        "frames": outcome.frames,
        "kind": outcome.kind,
        "copy": outcome.copy,
        "message": outcome.message,
        "notices": (*outcome.notices, *outcome.advice),
    }
    return [
        record
        | {
            "output": written.path or "-",
            "output_bytes": written.length,
            "rank": written.rank,
            "layout": written.layout,
            "quality": written.quality,
        }
        | {name: getattr(written.measures, name, None) for name in figures}
        for written in outcome.outputs
    ] or [record]


class _Table:
    """Prints a row for each output as it comes. Where paths are too long for that, their folders become headings."""

    def __init__(self, batch: Batch, columns: tuple[str, ...], piped: bool) -> None:
        self._batch, self._file = batch, sys.stderr if piped else None
        self._columns = ("size", "new size", *columns)
        room = max(
            shutil.get_terminal_size().columns - sum(_WIDTHS[column] + 2 for column in self._columns), len("input")
        )
        longest = max((terminal.width(job.name) for job in batch.jobs if not job.only_copies), default=0)
        self._has_headings = longest > room
        self._name_width = min(max(longest, len("input")), room)
        self._folder = ""
        self._places: list[Path | None] = []
        self._choices: Counter[tuple[str, str]] = Counter()  # how many of each kind were stored in which way
        self._whole_files = True  # whether every output stands for all of its input

    def add(self, outcome: Outcome) -> None:
        if not self._places:
            self._row("input", {column: column for column in self._columns})
            self._row("-" * self._name_width, {column: "-" * _WIDTHS[column] for column in self._columns})
        name = self._under_heading(outcome.name) if self._has_headings else outcome.name
        for written in outcome.outputs:
            self._row(name, _sizes(outcome.input_bytes, written.length) | _errors(written))
            if outcome.frames and written.measures:
                for line in _about_stack(outcome.frames, written.measures):
                    self._sentence(line, indent="    ")
            if written.quality:
                self._sentence(f"at quality {written.quality}, the highest that fits", indent="    ")
            self._places.append(written.path)
        self._whole_files &= outcome.input_bytes is not None
        if outcome.kind:
            self._choices[outcome.kind, _way(outcome.outputs[0])] += 1

    def finish(self, total: Mapping[str, int]) -> None:
        batch = self._batch
        if total["done"] > 1:
            self._row("total", _sizes(total["input_bytes"] if self._whole_files else None, total["output_bytes"]))
        if self._places:
            terminal.say("", self._file)
            choices = ", ".join(f"{terminal.counted(n, kind)} {way}" for (kind, way), n in self._choices.items())
            self._sentence(f"Wrote {self._where()}: {choices}." if choices else f"Wrote {self._where()}.")
        if any(kind == "measurement" for kind, _ in self._choices):
            self._sentence("A target makes a measurement far smaller: --noise 1 for a stack, or -q 75 for a photo.")
        if batch.recursive and batch.destination and total["missing"]:
            advice = "" if batch.copy_rest else "; add --copy-rest to copy them unchanged"
            self._sentence(f"{terminal.counted(total['missing'], 'file')} missing from {batch.destination}{advice}.")
        if len(batch.jobs) > 1 or batch.recursive or total["copied"] or total["passed_over"]:
            self._sentence(", ".join(f"{total[key]} {words}" for key, words in _STATUS_WORDS.items() if total[key]))

    def _where(self) -> str:
        first, *others = self._places
        if not others:
            return f"the folder {first}" if first and first.is_dir() else str(first or "to standard output")
        if len(self._batch.jobs) == 1:
            return f"{len(self._places)} files, {first} to {others[-1]}"
        destination = self._batch.destination
        return f"{len(self._places)} outputs " + (f"in {destination}" if destination else "beside their inputs")

    def _under_heading(self, path: str) -> str:
        folder, name = os.path.split(path)
        if folder != self._folder:
            self._folder = folder
            terminal.say((folder or ".") + os.sep, self._file)
        return f"  {name}" if folder else name

    def _row(self, name: str, cells: Mapping[str, str]) -> None:
        if terminal.width(name) > self._name_width:  # a name is never cut: it gets a line of its own
            terminal.say(name, self._file)
            name = ""
        line = [name, *(cells.get(column, "") for column in self._columns)]
        widths = [self._name_width, *(_WIDTHS[column] for column in self._columns)]
        terminal.say(terminal.table_line(line, widths, flush_left={0}), self._file)

    def _sentence(self, text: str, indent: str = "") -> None:
        for line in terminal.wrapped(text, indent, indent):
            terminal.say(line, self._file)


def _sizes(before: int | None, after: int) -> dict[str, str]:
    if not before:
        return {"new size": terminal.size(after)}
    share = after / before
    return {
        "size": terminal.size(before),
        "new size": terminal.size(after),
        "share": f"{share:.1%}" if share < 1 else f"{share:.0%}",
    }


def _errors(written: Written) -> dict[str, str]:
    if not (measures := written.measures):
        return {}
    # "inf dB" means that it is stored exactly, after a change such as --gray.
    psnr = "inf dB" if math.isinf(measures.psnr) and not measures.exact else terminal.decibels(measures.psnr)
    psnr = "-" if measures.is_dim else psnr  # against a peak far above the data, it would flatter any error
    return {"rank": str(written.rank or ""), "PSNR": psnr, "max error": terminal.figure(measures.max_error)}


def _way(written: Written) -> str:
    if written.layout != "exact":
        return "at quality 75"
    return "stored exactly" if written.measures and written.measures.exact else "stored with no further loss"


def _about_stack(frames: int, measures: Measures) -> Iterator[str]:
    if measures.rmse:
        yield f"RMSE {terminal.figure(measures.rmse)}, mean error {measures.mean_error:+.2g}"
    facts = [terminal.counted(frames, "frame")]
    if measures.components is not None:
        facts.append(f"{terminal.counted(measures.components, 'component')} kept")
    if measures.kept_share is not None:
        facts.append(f"{100 * measures.kept_share:.3g}% of the samples kept as they are")
    yield ", ".join(facts)
    if measures.worst_frame_rmse and frames > 1:
        rmse = terminal.figure(measures.worst_frame_rmse)
        yield f"the worst frame is {measures.worst_frame}: its RMSE of {rmse} is the largest for its spread"
    if measures.comes_back:
        yield terminal.COMES_BACK[measures.comes_back]
