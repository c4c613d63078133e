from pathlib import Path

import pytest

from imgsvd.files.tree import files_under, natural_key


def test_numbers_sort_by_value_and_equal_ones_in_a_fixed_order():
    names = ["1", "a", "a01", "a1", "A2", "a10", "a10b2", "a10b10", "a²", "b"]
    backwards = names[::-1]
    assert sorted(backwards, key=natural_key) == names
    assert natural_key(Path("a2")) < natural_key("a10")


def test_a_tree_is_walked_in_natural_order(tmp_path):
    paths = [tmp_path / name for name in ("2", "10", "day2/a", "day10/a")]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    assert list(files_under(tmp_path, pytest.fail)) == paths
