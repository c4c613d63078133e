"""The program as a process: how it starts, and how it stops."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

import imgsvd
from imgsvd.cli import COMMANDS, run, terminal

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and limits")


def program(*arguments, before="", **options):
    script = f"import sys\n{before}\nfrom imgsvd.cli import main\nmain()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", script, *map(str, arguments)], text=True, **pipes | options)


def packages_imported(*arguments, status=0):
    command = [sys.executable, "-X", "importtime", "-m", "imgsvd", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == status
    log = result.stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_help_ends_with_examples(command, capsys):
    assert run([*command, "--help"]) == 0
    examples = capsys.readouterr().out.partition("Examples:")[2]
    assert " ".join(["imgsvd", *command]) in examples
    assert "Options:" not in examples


def test_version(capsys):
    assert run(["--version"]) == 0
    assert capsys.readouterr().out == f"imgsvd {imgsvd.__version__}\n"


def test_the_shell_can_complete_commands():
    asking = {"_IMGSVD_COMPLETE": "complete_bash", "COMP_WORDS": "imgsvd de", "COMP_CWORD": "1"}
    assert program(env=os.environ | asking).communicate()[0].split() == ["decompress"]


def test_help_and_info_import_nothing_heavy(tmp_path):
    heavy = {"PIL", "matplotlib", "numba", "pyvips"}
    assert packages_imported("--help") & {*heavy, "numpy", "typer"} == {"typer"}
    (tmp_path / "a.isvd").write_bytes(imgsvd.encode(np.zeros((4, 4), np.uint8)))
    assert not packages_imported("info", tmp_path / "a.isvd") & heavy


def test_a_warm_run_does_not_import_the_compiler(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    compress = "compress", tmp_path / "a.png", "-fq", "80"
    decompress = "decompress", tmp_path / "a.isvd", "-f"
    for arguments in (compress, decompress):
        packages_imported(*arguments)
        assert packages_imported(*arguments) & {"llvmlite", "numba", "rich"} == {"llvmlite"}


def test_a_refusal_does_not_wait_for_the_compiler(tmp_path):
    (tmp_path / "huge.ppm").write_bytes(b"P6 40000 40000 255\n")
    assert packages_imported("compress", tmp_path / "huge.ppm", status=1) & {"PIL", "numba"} == {"PIL"}


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_interrupt_waits_for_no_thread_and_leaves_no_partial_file(tmp_path, name):
    number = getattr(signal, name)
    Image.new("L", (8, 8)).save(tmp_path / "a.png")
    # The write gets stuck for hours in compiled code that looks at no signal.
    stuck = "import os, hashlib; os.fsync = lambda _: hashlib.pbkdf2_hmac('sha256', b'', b'', 2**31 - 1)"
    stuck += f"; import signal; signal.signal({number}, signal.SIG_DFL)"  # under nohup, it is inherited as ignored
    process = program("compress", "a.png", "-q", 50, "-o", "new/a.isvd", before=stuck, cwd=tmp_path)
    try:
        while not list(tmp_path.glob("new/.*")) and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(number)
        assert process.communicate(timeout=30)[1].endswith("interrupted\n")
    finally:
        process.kill()
        process.communicate()  # or its open pipes would fail whichever test collects the garbage
    assert process.returncode == 128 + number
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]


@posix_only
def test_a_write_that_runs_out_of_room_leaves_the_old_file(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    data = imgsvd.encode(noise)
    imgsvd.decode(data)  # so that the limited process has no compiled code to store
    (tmp_path / "a.isvd").write_bytes(data)
    (tmp_path / "a.jpg").write_bytes(b"old")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))"
    process = program("decompress", "a.isvd", "-fo", "a.jpg", before=limit, cwd=tmp_path)
    message = process.communicate()[1]
    assert process.returncode == 1
    assert "a.jpg: cannot be written" in message.splitlines()[-1]
    assert (tmp_path / "a.jpg").read_bytes() == b"old"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
@pytest.mark.parametrize("command", ["compress", "sweep"])
def test_a_huge_header_is_refused_under_a_memory_cap(tmp_path, command):
    (tmp_path / "huge.ppm").write_bytes(b"P6 40000 40000 255\n")
    cap = "import resource; resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))"
    process = program(command, "huge.ppm", before=cap, cwd=tmp_path, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    (line,) = process.communicate()[1].splitlines()
    assert (process.returncode, "over the limit" in line) == (1, True)


@posix_only
@pytest.mark.parametrize(
    ("closed", "arguments", "words"),
    [
        (0, ["compress", "-"], "standard input: cannot be read"),
        (0, ["info", "-"], "standard input: cannot be read"),
        (1, ["decompress", "a.isvd", "-o", "-"], "cannot be written"),
        (1, ["info", "a.isvd"], "cannot be written"),
    ],
)
def test_a_closed_stream_is_one_line(tmp_path, closed, arguments, words):
    data = imgsvd.encode(np.zeros((4, 4), np.uint8))
    imgsvd.decode(data)  # so that there is no notice of compiling
    (tmp_path / "a.isvd").write_bytes(data)
    command = ["sh", "-c", f'exec "$@" {closed}>&-', "sh", sys.executable, "-m", "imgsvd", *arguments]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, words in line) == (1, True)


@posix_only
def test_the_wait_for_the_compiler_is_explained_once_and_the_bar_counts_its_parts(tmp_path):
    Image.new("L", (8, 8)).save(tmp_path / "a.png")
    screen, stderr = os.openpty()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "TERM": "xterm", "COLUMNS": "100"}
    at_once = "from imgsvd.cli import terminal; terminal._SECONDS_BEFORE_A_BAR = 0"
    process = program("compress", "a.png", "-k", 1, before=at_once, cwd=tmp_path, env=environment, stderr=stderr)
    os.close(stderr)
    shown = b""
    with os.fdopen(screen, "rb", buffering=0) as reader, suppress(OSError):  # so Linux ends a terminal's output
        while part := reader.read(4096):
            shown += part
    process.communicate()
    assert process.returncode == 0
    assert b"a.png (compiling part 1)" in shown
    assert shown.count(b"note: compiling") == 1
    assert program("compress", "a.png", "-fk", 1, cwd=tmp_path, env=environment).communicate()[1] == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-q", "x"], "--quality takes a whole number from 1 up to 100"),
        (["-q", "101"], "--quality takes a whole number from 1 up to 100"),
        (["-j", "0"], "--jobs takes a whole number from 1"),
        (["--psnr", "high"], "--psnr takes a number"),
    ],
)
def test_a_bad_number_is_answered_with_what_the_option_takes(arguments, message, capsys):
    assert run(["compress", "a.png", *arguments]) == 2
    assert capsys.readouterr().err.startswith(f"error: {message}")


def test_sizes_are_in_thousands():
    sizes = [terminal.size(count) for count in (999, 1000, 200_000, 999_999, 2_500_000_000)]
    assert sizes == ["999 B", "1.0 kB", "200.0 kB", "1.00 MB", "2.50 GB"]


def test_text_cannot_steer_the_terminal():
    assert terminal.safe("a\x1b[2J\n\u202eb\udcff é照") == "a\\x1b[2J\\n\\u202eb\\udcff é照"


def test_quiet_ends_with_its_command(cli, capsysbinary):
    assert cli("compress photo.png -q 50 --quiet").out == b""
    terminal.say("heard")
    assert capsysbinary.readouterr().out == b"heard\n"


def test_columns_line_up_with_wide_letters(capsys):
    terminal.print_table(["name", "n"], [["照片", 1], ["a", 100]])
    assert capsys.readouterr().out.splitlines() == ["name    n", "----  ---", "照片    1", "a     100"]
