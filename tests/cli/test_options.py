import sys
from pathlib import Path

import pytest

from imgsvd.cli.options import expand_wildcards


@pytest.mark.parametrize(
    ("platform", "name", "expected"),
    [
        ("win32", "img[1].jpg", ["img[1].jpg"]),
        ("win32", "img[2].jpg", ["img[2].jpg"]),
        ("win32", "img[1].*", ["img[1].jpg"]),
        ("win32", "img*.jpg", ["img1.jpg", "img2.jpg", "img10.jpg", "img[1].jpg"]),
        ("win32", "*.png", ["*.png"]),
        ("win32", "-", ["-"]),
        ("linux", "*.jpg", ["*.jpg"]),
    ],
)
def test_wildcards_are_expanded_only_where_the_shell_does_not(tmp_path, monkeypatch, platform, name, expected):
    monkeypatch.chdir(tmp_path)
    for file in ("img[1].jpg", "img1.jpg", "img2.jpg", "img10.jpg"):
        Path(file).touch()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        assert expand_wildcards([name]) == expected
