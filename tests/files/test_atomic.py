import errno
import os
import subprocess
import sys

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
