"""A batch's results for people: a table that fits the terminal, and a few sentences under it."""

import math
import os
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from imgsvd.api.measure import Measures
from imgsvd.batch.outcome import Outcome, Written
from imgsvd.batch.plan import Plan
from imgsvd.cli import terminal

_WIDTHS = {"size": 9, "new size": 9, "share": 6, "rank": 4, "PSNR": 9, "max error": 9}
_STATUS_WORDS = {
    "done": "done",
    "exists": "done before",
    "copied": "copied",
    "skipped": "skipped",
    "failed": "failed",
    "passed_over": "of other kinds passed over",
}


class Table:
    """Prints a row for each output as it comes. Where paths are too long for that, their folders become headings."""

    def __init__(self, plan: Plan, columns: tuple[str, ...], piped: bool) -> None:
        self._plan, self._piped = plan, piped
        self._columns = ("size", "new size", *columns)
        self._line_width = shutil.get_terminal_size().columns
        room = max(self._line_width - sum(_WIDTHS[column] + 2 for column in self._columns), len("input"))
        longest = max((terminal.width(job.name) for job in plan.jobs if not job.only_copies), default=0)
        self._has_headings = longest > room
        self._name_width = min(max(longest, len("input")), room)
        self._folder = ""
        self._places: list[Path | None] = []
        self._choices: Counter[tuple[str, str]] = Counter()  # how many of each kind were stored in which way
        self._whole_files = True  # whether every output stands for all of its input

    def add(self, outcome: Outcome) -> None:
        if outcome.status != "done":
            return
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
        plan = self._plan
        if total["done"] > 1:
            self._row("total", _sizes(total["input_bytes"] if self._whole_files else None, total["output_bytes"]))
        if self._places:
            self._print("")
            choices = ", ".join(f"{_some(count, kind)} {way}" for (kind, way), count in self._choices.items())
            self._sentence(f"Wrote {self._where()}: {choices}." if choices else f"Wrote {self._where()}.")
        if any(kind == "measurement" for kind, _ in self._choices):
            self._sentence("A target, such as --noise 1 or --max-error, makes a measurement far smaller.")
        if plan.recursive and plan.destination and total["missing"]:
            advice = "" if plan.copy_rest else "; --copy-rest copies what gives no output"
            self._sentence(f"{_some(total['missing'], 'file')} missing from {plan.destination}{advice}.")
        if len(plan.jobs) > 1 or plan.recursive or total["copied"] or total["passed_over"]:
            self._sentence(", ".join(f"{total[key]} {words}" for key, words in _STATUS_WORDS.items() if total[key]))

    def _where(self) -> str:
        first, *others = self._places
        if not others:
            return f"the folder {first}" if first and first.is_dir() else str(first or "to standard output")
        if len(self._plan.jobs) == 1:
            return f"{len(self._places)} files, {first} to {others[-1]}"
        destination = self._plan.destination
        return f"{len(self._places)} outputs " + (f"in {destination}" if destination else "beside their inputs")

    def _under_heading(self, path: str) -> str:
        folder, name = os.path.split(path)
        if folder != self._folder:
            self._folder = folder
            self._print(terminal.safe((folder or ".") + os.sep))
        return f"  {name}" if folder else name

    def _row(self, name: str, cells: Mapping[str, str]) -> None:
        if terminal.width(name) > self._name_width:  # a name is never cut: it gets a line of its own
            self._print(terminal.safe(name))
            name = ""
        line = [name, *(cells.get(column, "") for column in self._columns)]
        widths = [self._name_width, *(_WIDTHS[column] for column in self._columns)]
        self._print(terminal.table_line(line, widths, flush_left={0}))

    def _sentence(self, text: str, indent: str = "") -> None:
        wrapper = textwrap.TextWrapper(self._line_width, indent, indent, break_long_words=False, break_on_hyphens=False)
        self._print(wrapper.fill(terminal.safe(text)))

    def _print(self, text: str) -> None:
        print(text, file=sys.stderr if self._piped else None, flush=True)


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
    # The file may lose nothing, and still differ from its input by what was changed before it was encoded.
    psnr = "inf dB" if math.isinf(measures.psnr) and not measures.exact else terminal.decibels(measures.psnr)
    return {"rank": str(written.rank or ""), "PSNR": psnr, "max error": _figure(measures.max_error)}


def _way(written: Written) -> str:
    if written.layout != "exact":
        return "at quality 75"
    return "stored exactly" if written.measures and written.measures.exact else "stored with no further loss"


def _about_stack(frames: int, measures: Measures) -> Iterator[str]:
    facts = [_some(frames, "frame")]
    if measures.components is not None:
        facts.append(f"{_some(measures.components, 'component')} kept")
    if measures.rmse:
        facts.append(f"RMSE {_figure(measures.rmse)}")
    yield ", ".join(facts)
    if measures.worst_frame_rmse and frames > 1:
        yield f"the worst frame is {measures.worst_frame}, with RMSE {_figure(measures.worst_frame_rmse)}"
    if measures.comes_back:
        yield terminal.COMES_BACK[measures.comes_back]


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _some(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
