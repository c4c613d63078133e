"""Running a batch in the terminal: a bar, a line for each file as it is done, the notices, and a total."""

import os
import sys
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from imgsvd.cli import terminal
from imgsvd.errors import Error, UsageError

if TYPE_CHECKING:
    from imgsvd.batch.plan import Plan
    from imgsvd.batch.schedule import Outcome, Task

_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_NAMES_IN_A_NOTICE = 3
_WIDEST_NAME = 60  # a longer one pushes its own line out, and leaves the others narrow


def limit_blas_threads(count: int) -> None:
    """Keep NumPy from using cores beyond -j. It reads this once, so call it before importing the library."""
    if "numpy" not in sys.modules:
        os.environ.update(dict.fromkeys(_BLAS_THREADS, str(count)))


def run_and_report(plan: "Plan", task: "Task", cores: int | None, verb: str, as_json: bool) -> None:
    """Do the jobs, report them, and end with the exit status that they call for."""
    from imgsvd.batch.schedule import run

    if not plan.jobs:
        raise Error(f"there is nothing to {verb} there: {plan.passed_over} files of other kinds were passed over")
    piped = not isinstance(plan.jobs[0].output, Path)
    if piped and sys.stdout.isatty():
        raise UsageError("the output is not text, and would garble the terminal; redirect it, or give -o a file")
    report = _Report(plan, piped, as_json, measured=verb == "compress")
    count = len(plan.jobs)
    label = f"{verb}ing {plan.jobs[0].name if count == 1 else f'{count} files'}"
    with (
        terminal.progress(label, count if count > 1 else None) as update,
        closing(run(plan, task, cores)) as outcomes,
    ):
        for done, outcome in enumerate(outcomes, 1):
            report.add(outcome)
            update(done)
    raise typer.Exit(report.finish())


class _Report:
    def __init__(self, plan: "Plan", piped: bool, as_json: bool, measured: bool) -> None:
        self._plan, self._piped, self._as_json = plan, piped, as_json
        self._header = ["input", "size", "new size", "share", *(["PSNR"] if measured else []), "output"]
        name_width = min(max(terminal.width(job.name) for job in plan.jobs), _WIDEST_NAME)
        self._widths = [max(name_width, len("total")), 9, 9, 7, *([9] if measured else []), len("output")]
        self._lines = 0
        self._total: Counter[str] = Counter(done=0, exists=0, skipped=0, failed=0, input_bytes=0, output_bytes=0)
        self._notices: dict[str, list[str]] = defaultdict(list)  # the files that each is about
        self._records: list[dict[str, Any]] = []

    def add(self, outcome: "Outcome") -> None:
        self._total[outcome.status] += 1
        if outcome.status == "failed":
            terminal.error(outcome.message)
        elif outcome.status == "skipped":
            terminal.notice(outcome.message)
        for notice in outcome.notices:
            self._notices[notice].append(outcome.name)
        if outcome.outputs:
            self._total["input_bytes"] += outcome.input_bytes or 0
            self._total["output_bytes"] += sum(written.length for written in outcome.outputs)
        if self._as_json:
            self._records += _records(outcome)
            return
        for written in outcome.outputs:
            quality = "" if written.psnr is None else terminal.decibels(written.psnr)
            self._row(outcome.name, outcome.input_bytes or 0, written.length, quality, written.path or "-")

    def finish(self) -> int:
        """Print what could not be said file by file, and give the exit status."""
        total = self._total
        if self._as_json:
            document = {"files": self._records, "total": {**total, "passed_over": self._plan.passed_over}}
            terminal.print_json(document, sys.stderr if self._piped else None)
        elif len(self._plan.jobs) > 1 or self._plan.recursive:
            words = {
                "done": "done",
                "exists": "done before (--force redoes them)",
                "skipped": "skipped",
                "failed": "failed",
            }
            counts = [f"{total[status]} {word}" for status, word in words.items() if total[status]]
            if self._plan.passed_over:
                counts.append(f"{self._plan.passed_over} of other kinds passed over")
            self._row("total", total["input_bytes"], total["output_bytes"], "", ", ".join(counts))
        # Behind a pipe, standard error holds the JSON document, which has the notices in it.
        for notice, names in self._notices.items() if not (self._as_json and self._piped) else ():
            more = len(names) - _NAMES_IN_A_NOTICE
            terminal.notice(f"{', '.join(names[:_NAMES_IN_A_NOTICE])}{f' and {more} more' * (more > 0)}: {notice}")
        return terminal.FAILED if total["failed"] else terminal.SKIPPED if total["skipped"] else 0

    def _row(self, name: str, before: int, after: int, quality: str, last: object) -> None:
        share = f"{after / before:.1%}" if before else ""
        cells = [
            name,
            terminal.size(before),
            terminal.size(after),
            share,
            *([quality] if "PSNR" in self._header else []),
        ]
        lines: list[list[str]] = [] if self._lines else [self._header, ["-" * width for width in self._widths]]
        for line in (*lines, [*cells, str(last)]):
            text = terminal.table_line(line, self._widths, flush_left={0, len(line) - 1})
            print(text, file=sys.stderr if self._piped else None, flush=True)
        self._lines += 1


def _records(outcome: "Outcome") -> list[dict[str, Any]]:
    """One for each file written, or one for an input that gave none."""
    width, height = outcome.size or (None, None)
    record = {
        "input": outcome.name,
        "status": outcome.status,
        **dict.fromkeys(("output", "output_bytes", "psnr", "rank")),
        "input_bytes": outcome.input_bytes,
        "width": width,
        "height": height,
        "message": outcome.message,
        "notices": outcome.notices,
    }
    return [
        record
        | {"output": written.path or "-", "output_bytes": written.length, "psnr": written.psnr, "rank": written.rank}
        for written in outcome.outputs
    ] or [record]
