import io
import sys

import pytest
from command_line import Result, save

from imgsvd.cli import run


@pytest.fixture
def cli(tmp_path, monkeypatch, capsysbinary, tmp_path_factory):
    """Runs a command line in a folder that holds photo.png."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: cache)
    save("photo.png")

    def call(line, *more, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        status = run([*line.split(), *more])
        out, err = capsysbinary.readouterr()
        return Result(status, out, [line for line in err.decode().splitlines() if "compiling" not in line])

    return call
