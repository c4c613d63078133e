"""Write tables as CSV that a spreadsheet opens safely."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# A spreadsheet runs a cell that starts like this as a formula, unless it is only a signed number.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?!\d*\.?\d+\Z))|[\t\r]")


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """A table as UTF-8 CSV. Text stays text, numbers keep every digit, and None is an empty cell."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(_as_text, header))
    writer.writerows(map(_as_text, row) for row in rows)
    text = buffer.getvalue()
    # Excel needs the byte-order mark to see that a file is UTF-8; plain ASCII needs none.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
