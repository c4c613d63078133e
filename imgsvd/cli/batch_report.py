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
    from imgsvd.batch.outcome import Outcome
    from imgsvd.batch.plan import Job, Plan
    from imgsvd.batch.schedule import Task

_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_NAMES_IN_A_NOTICE = 3
_TOTALS = ("done", "exists", "copied", "skipped", "failed", "missing", "input_bytes", "output_bytes")


def limit_blas_threads(count: int | None) -> None:
    """Keep NumPy from using cores beyond -j. It reads this once, so call it before importing the library."""
    if count and "numpy" not in sys.modules:
        os.environ.update(dict.fromkeys(_BLAS_THREADS, str(count)))


def run_and_report(
    plan: "Plan", task: "Task", cores: int | None, verb: str, as_json: bool, columns: tuple[str, ...] = ()
) -> None:
    """Do the jobs, report them, and end with the exit status that they call for.

    `columns` are those of the table after the input and the two sizes.
    """
    from imgsvd.batch.mirror import mirroring
    from imgsvd.batch.schedule import run
    from imgsvd.cli.batch_table import Table

    if not plan.jobs:
        raise Error(f"there is nothing to {verb} there: {plan.passed_over} files of other kinds were passed over")
    piped = not isinstance(plan.jobs[0].output, Path)
    if piped and sys.stdout.isatty():
        raise UsageError("the output is not text, and would garble the terminal; redirect it, or give -o a file")
    table = Table(plan, columns, piped)
    total: Counter[str] = Counter(dict.fromkeys(_TOTALS, 0) | {"passed_over": plan.passed_over})
    notices: dict[str, list[str]] = defaultdict(list)  # the files that each is about
    records: list[dict[str, Any]] = []
    count = len(plan.jobs)
    label = f"{verb}ing {Path(plan.jobs[0].name).name if count == 1 else f'{count} files'}"
    with terminal.progress(label, count if count > 1 else None) as update:

        def show_part(job: "Job", done: int, parts: int) -> None:
            if count == 1:
                update(done, parts)
            else:
                update(label=f"{label}: {Path(job.name).name}, {done / parts:.0%}" if done < parts else label)

        with closing(run(plan, mirroring(task, plan), cores, show_part)) as outcomes:
            for done, outcome in enumerate(outcomes, 1):
                _count(outcome, total)
                if outcome.status == "failed":
                    terminal.error(outcome.message)
                elif outcome.status == "skipped":
                    terminal.notice(outcome.message)
                for notice in outcome.notices:
                    notices[notice].append(outcome.name)
                if as_json:
                    records += _records(outcome)
                else:
                    table.add(outcome)
                update(done, count)
    total["missing"] += plan.passed_over
    if as_json:
        terminal.print_json({"files": records, "total": dict(total)}, sys.stderr if piped else None)
    else:
        table.finish(total)
    if not (as_json and piped):  # there, standard error holds the JSON document, which has the notices in it
        for notice, names in notices.items():
            terminal.notice(f"{_some_of(names)}: {notice}")
    raise typer.Exit(terminal.FAILED if total["failed"] else terminal.SKIPPED if total["skipped"] else 0)


def _count(outcome: "Outcome", total: Counter[str]) -> None:
    total[outcome.status] += 1
    if outcome.status in ("skipped", "failed") and not outcome.copy:
        total["missing"] += 1
    if outcome.status == "done":
        total["input_bytes"] += outcome.input_bytes or 0
        total["output_bytes"] += sum(written.length for written in outcome.outputs)


def _some_of(names: list[str]) -> str:
    shown, more = ", ".join(names[:_NAMES_IN_A_NOTICE]), len(names[_NAMES_IN_A_NOTICE:])
    return f"{shown} and {more} more" if more else shown


def _records(outcome: "Outcome") -> list[dict[str, Any]]:
    """One for each file written, or one for an input that gave none."""
    from imgsvd.api.measure import Measures

    width, height = outcome.size or (None, None)
    figures = [name for name in Measures._fields if name not in ("layout", "notices")]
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
        "notices": outcome.notices,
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
