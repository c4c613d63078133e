import errno
import itertools
import os
import subprocess
import sys
from pathlib import Path

import pytest

from imgsvd import Error
from imgsvd.files.atomic import OutputExistsError, check_outputs, write_file, write_files


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old"
    path.write_bytes(b"old")
    return path


def fill_the_disk(file):
    file.write(b"half")
    raise OSError(errno.ENOSPC, "No space left on device")


def test_an_existing_file_is_replaced_only_by_force(old):
    with pytest.raises(OutputExistsError, match="--force"):
        check_outputs([old])
    check_outputs([old], force=True)


def test_an_input_is_never_replaced_under_any_name(old, tmp_path):
    os.link(old, tmp_path / "alias")
    (tmp_path / "sub").mkdir()
    for name in ("old", "alias", "sub/../old"):
        with pytest.raises(Error, match="inputs are never replaced"):
            check_outputs([tmp_path / name], inputs=[old], force=True)


def test_a_path_that_cannot_be_written_is_refused_before_the_work(old, tmp_path, monkeypatch):
    for path, cause in ((old / "sub" / "new", "not a folder"), (tmp_path, "is a folder")):
        with pytest.raises(Error, match=cause):
            check_outputs([path], force=True)
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions would not stop an administrator
    with pytest.raises(Error, match="not writable"):
        check_outputs([tmp_path / "sub" / "new"])
    assert list(tmp_path.iterdir()) == [old]


def test_a_full_disk_leaves_everything_as_it_was(old, tmp_path):
    with pytest.raises(Error, match="No space left"):
        write_files({old: b"new", tmp_path / "a" / "b" / "second": fill_the_disk}, remove=[old])
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_bytes() == b"old"


def test_a_set_is_written_and_only_then_are_stale_files_removed(old, tmp_path):
    first, second = tmp_path / "a" / "first", tmp_path / ("n" * 250)
    assert write_files({first: b"1", second: lambda file: file.write(b"22")}, remove=[old, first]) == {
        first: 1,
        second: 2,
    }
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {first, second}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_modes_are_those_of_an_ordinary_write(old, tmp_path):
    write_file(tmp_path / "new", b"")
    assert (tmp_path / "new").stat().st_mode == old.stat().st_mode
    old.chmod(0o600)
    write_file(old, b"new")
    assert old.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("last_act", "files_left"), [("None", 2), ("abandon_writes()", 1)])
def test_dying_in_mid_write_leaves_the_old_file_whole(old, tmp_path, last_act, files_left):
    script = (
        "import os, pathlib, sys; from imgsvd.files.atomic import *;"
        f"write_file(pathlib.Path(sys.argv[1]), lambda f: (f.write(b'half'), f.flush(), {last_act}, os._exit(9)))"
    )
    assert subprocess.run([sys.executable, "-c", script, old]).returncode == 9
    assert old.read_bytes() == b"old"
    assert len(list(tmp_path.iterdir())) == files_left


DIE_AT_A_STEP = """
import os, pathlib, sys
from imgsvd.files.atomic import write_file
steps = iter(range(int(sys.argv[2])))
sys.addaudithook(lambda event, _: event.startswith(("open", "os.")) and next(steps, None) is None and os._exit(9))
write_file(pathlib.Path(sys.argv[1]), b"whole", force=False)
os._exit(0)
"""


def test_a_kill_at_any_step_leaves_the_whole_file_or_none(tmp_path):
    for step in itertools.count():
        path = tmp_path / str(step)
        status = subprocess.run([sys.executable, "-c", DIE_AT_A_STEP, path, str(step)]).returncode
        assert not path.exists() or path.read_bytes() == b"whole"
        if status != 9:
            break
    assert (status, path.exists(), step > 1) == (0, True, True)


@pytest.mark.skipif(sys.platform != "linux", reason="looks in /proc")
def test_an_abandoned_draft_is_let_go_since_windows_deletes_no_open_file(tmp_path):
    script = (
        "import os, pathlib; from imgsvd.files.atomic import *;"
        "held = lambda file: os.readlink(f'/proc/self/fd/{file.fileno()}');"
        "write_file(pathlib.Path('a'), lambda file: (abandon_writes(), print(held(file), flush=True), os._exit(0)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == os.devnull


def mode(path):
    return path.stat().st_mode & 0o777


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
@pytest.mark.parametrize(
    ("modes", "expected"),
    [([0o600], 0o600), ([0o640], 0o640), ([0o777], 0o644), ([0o444], 0o644), ([0o644, 0o600], 0o600)],
)
def test_an_output_is_never_more_open_than_an_input_even_as_a_draft(old, tmp_path, usual_umask, modes, expected):
    inputs = [tmp_path / f"input{number}" for number in range(len(modes))]
    for path, input_mode in zip(inputs, modes, strict=True):
        path.touch()
        path.chmod(input_mode)
    old.chmod(0o666)
    drafts = []
    files = {old: b"", tmp_path / "new": lambda _: drafts.extend(map(mode, tmp_path.glob("*.part")))}
    write_files(files, inputs=inputs)
    assert [*drafts, *map(mode, files)] == [expected] * 4


@pytest.mark.skipif(sys.platform != "linux", reason="simulates how Linux picks a new file's group")
def test_what_one_group_may_read_is_not_opened_to_another(old, tmp_path, usual_umask, monkeypatch):
    old.chmod(0o640)
    monkeypatch.setattr(os, "getegid", lambda: old.stat().st_gid + 1)
    write_file(tmp_path / "new", b"", inputs=[old])
    assert mode(tmp_path / "new") == 0o600


def refuse(*_, **__):
    raise PermissionError(errno.EACCES, "Access is denied")


@pytest.mark.parametrize("has_links", [True, False])
def test_a_name_taken_during_the_work_is_refused_and_nothing_else_is_written(tmp_path, monkeypatch, has_links):
    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    first, second = tmp_path / "a", tmp_path / "b"
    with pytest.raises(OutputExistsError, match="b: exists already"):
        write_files({first: b"mine", second: lambda _: second.write_bytes(b"the rival's")}, force=False)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"b": b"the rival's"}


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("held", ["a", "report.csv", "stale1", "stale2"])
def test_a_file_held_open_on_windows_leaves_everything_as_it_was(tmp_path, monkeypatch, held, has_links):
    before = {name: name.encode() for name in ("a", "report.csv", "stale1", "stale2")}
    for name, data in before.items():
        (tmp_path / name).write_bytes(data)

    rename = Path.replace
    monkeypatch.setattr(Path, "replace", lambda a, b: refuse() if held in (a.name, b.name) else rename(a, b))
    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    files = {tmp_path / name: b"new" for name in ("a", "folder/new", "report.csv")}
    with pytest.raises(Error, match=f"{held}: cannot be written"):
        write_files(files, remove=tmp_path.glob("stale*"))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_paths_decide_on_a_drive_whose_inodes_are_all_0(old, tmp_path, monkeypatch):
    (tmp_path / "other").touch()
    (tmp_path / "sub").mkdir()
    stat = Path.stat
    monkeypatch.setattr(Path, "stat", lambda path, **how: os.stat_result((stat(path, **how)[0], *[0] * 9)))
    check_outputs([tmp_path / "other"], inputs=[old], force=True)
    with pytest.raises(Error, match="inputs are never replaced"):
        check_outputs([tmp_path / "sub/../old"], inputs=[old], force=True)


def test_an_output_on_a_missing_drive_is_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(os.path, "lexists", lambda _: False)  # as for every folder of Q:\
    with pytest.raises(Error, match="no such drive"):
        check_outputs([tmp_path / "a.isvd"])
