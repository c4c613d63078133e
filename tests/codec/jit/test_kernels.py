import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import imgsvd
from imgsvd.codec.patch import syntax
from imgsvd.codec.warm_up import compile_tile_coder

SCRIPT = """
import numpy
from imgsvd.codec.entropy.adaptive import write_integers
from imgsvd.codec.jit.kernels import on_compile
with on_compile(lambda: print("compiling")):
    print(len(write_integers(numpy.arange(100))) > 0)
"""


@pytest.fixture
def start(tmp_path):
    """Start a process that uses a fresh copy of the package, with a home of its own."""
    shutil.copytree(Path(imgsvd.__file__).parent, tmp_path / "imgsvd", ignore=shutil.ignore_patterns("__pycache__"))
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("NUMBA_", "XDG_"))}
    environment["HOME"] = str(tmp_path / "home")
    options = {"cwd": tmp_path, "env": environment, "stdout": subprocess.PIPE, "text": True}
    return lambda: subprocess.Popen([sys.executable, "-c", SCRIPT], **options)


def words(process):
    return process.communicate()[0].split()


def test_two_processes_compile_together_and_a_third_need_not(start):
    assert [words(process)[-1] for process in [start(), start()]] == ["True", "True"]
    assert words(start()) == ["True"]


def test_an_edit_to_another_file_is_compiled(start, tmp_path):
    assert words(start()) == ["compiling", "True"]
    with (tmp_path / "imgsvd/codec/entropy/range_coder.py").open("a") as file:
        file.write("\n")
    assert words(start()) == ["compiling", "True"]


@pytest.mark.skipif(sys.platform == "win32", reason="the user's cache does not follow HOME there")
@pytest.mark.parametrize(("home_is_writable", "second_run"), [(True, ["True"]), (False, ["compiling", "True"])])
def test_an_install_that_cannot_be_written_works(start, tmp_path, home_is_writable, second_run):
    # A file where a folder should be stops even the superuser.
    (tmp_path / "imgsvd/codec/__pycache__").touch()
    if not home_is_writable:
        (tmp_path / "home").touch()
    assert words(start()) == ["compiling", "True"]
    assert words(start()) == second_run


def test_warming_up_compiles_the_tile_coder_for_the_types_that_encoding_uses():
    compile_tile_coder()
    imgsvd.encode(np.zeros((9, 9, 3), np.uint8))
    assert len(syntax._code_tile.signatures) == 1
