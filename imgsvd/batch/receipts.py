"""A record of which content gave which outputs, so that a batch that is run again need not make them to be sure.

Dates and sizes cannot tell: a file can be replaced by another that has the same ones. Nor can the output say, since a
version 1 file has no place for it. So the record lies in the user's cache folder, and losing it costs only time.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from imgsvd.batch.delivery import digest
from imgsvd.batch.plan import Job


class Receipts:
    """Those of one tree of outputs: a line for each job, with its key and its outputs' names and fingerprints."""

    def __init__(self, tree: Path, settings: str) -> None:
        self._path = user_cache_path("imgsvd") / "receipts" / _hash(os.path.realpath(tree))
        self._settings = settings
        self._outputs: dict[str, dict[str, str | None]] = {}
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a line that an interrupt cut short
                    self._outputs.update(json.loads(line))

    def key(self, job: Job) -> str:
        """It changes with the input's content, the settings, and where the output goes."""
        inputs = [(file.name, digest(file)) for file in job.input_files]
        places = [os.path.realpath(place) for place in (job.output, job.copy) if isinstance(place, Path)]
        return _hash((inputs, self._settings, places))

    def is_done(self, key: str) -> bool:
        """Whether the job was done before, and its outputs are still as they were written."""
        outputs = self._outputs.get(key, {})
        return bool(outputs) and all(known and digest(Path(name)) == known for name, known in outputs.items())

    def add(self, key: str, outputs: Iterable[Path]) -> None:
        receipt = {os.path.realpath(path): digest(path) for path in outputs}
        if receipt and receipt != self._outputs.get(key):
            with suppress(OSError):
                self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
                with self._path.open("a") as file:
                    file.write("\n" + json.dumps({key: receipt}))


def _hash(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
