import re

import pytest

import imgsvd
from imgsvd.cli import COMMANDS


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_shows_no_types_or_formulas(cli, command):
    text = cli(f"{command} --help").text.partition("Examples:")[0]
    assert re.findall(r"<\S*>|[{}\\]|[<>]=|\.\.\.\W?\.\.\.|\[required\]|\b(?:TEXT|INTEGER|FLOAT|RANGE)\b", text) == []
    assert "-h, --help" in text


@pytest.mark.parametrize(("command", "usage"), [("sweep", "IMAGE..."), ("view", "[INPUT...]"), ("svd", "MATRIX")])
def test_usage_shows_what_is_optional_and_what_repeats(cli, command, usage):
    assert cli(f"{command} -h").text.splitlines()[0] == f"Usage: imgsvd {command} [OPTIONS] {usage}"


def test_arguments_choices_and_limits_are_still_shown(cli):
    assert re.search(r"IMAGE +The picture", cli("explain -h").text)
    assert "--decimal point|comma" in cli("pca -h").text
    assert "1 to 100" in " ".join(cli("compress -h").text.split())


def test_the_top_help_says_how_to_see_a_file(cli):
    assert "Ordinary viewers cannot open .isvd files" in cli("--help").text


def test_a_long_page_has_headings(cli):
    text = cli("compress -h").text
    assert re.search(r"\nMany files:\n  -r, --recursive", text)
    assert text.index("\nThe target") < text.index("\n  --psnr") < text.index("\nOther options:")


def test_only_the_library_shows_pythons_name_for_an_option(cli):
    assert cli("compress photo.png -q 5 --psnr 30").messages == [
        "error: -q and --psnr each set the target; give only one"
    ]
    assert "=" not in cli("compress photo.png --noise 1 --json").record["message"]
    with pytest.raises(imgsvd.Error, match=r"quality=.*psnr="):
        imgsvd.encode(imgsvd.load("photo.png"), quality=5, psnr=30)
