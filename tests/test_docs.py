import inspect
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile

import imgsvd
from imgsvd.cli import run
from imgsvd.codec import container
from imgsvd.codec.patch import network

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for folder in ("sample_images", "sample_tables"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "sample_images/rocket.jpg", tmp_path / "photo.jpg")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def examples(page):
    """Each imgsvd command in a page's shell blocks, with the lines of output that the page shows for it."""
    for block in blocks(page, "(?:sh|console)"):
        if block.startswith("$ "):
            command, *shown = block.removeprefix("$ ").splitlines()
            yield command, [line.rstrip() for line in shown if line not in ("", "[…]")]
        else:
            yield from ((line, []) for line in re.findall(r"(?m)^(?:\.venv/bin/)?(imgsvd .*)", block))


def size(name):
    return Path(name).stat().st_size


def exist(*names):
    return all(Path(name).exists() for name in names)


def tags_and_values(name):
    """Without the tags that say how the samples are packed."""
    with tifffile.TiffFile(name) as tiff:
        tags = [(tag.name, tag.value) for page in tiff.pages for tag in page.tags]
        return [tag for tag in tags if not re.match("Strip|Compression", tag[0])], tiff.asarray().tobytes()


def claims_of_readme():
    assert exist("camera-ranks/grid.png", "coffee.decoded.png", "view.html", "lesson.html", "iris-pca")
    assert 19_000 < size("coffee.isvd") <= 20_000
    assert len(imgsvd.load_stack("cube.isvd").pixels) == 40


def claims_of_compress():
    assert exist("photo.isvd", "photo.decoded.png", "to-send/photo.webp", "to-send/coffee.webp")
    assert size("small.jpg") <= 30_000
    assert max(imgsvd.load("small.jpg").size) == 400
    assert exist("back/indian-pines.tif", "back/CREDITS.md", "back/coffee.decoded.png")


def claims_of_stacks():
    assert tags_and_values("exact.tif") == tags_and_values("sample_images/indian-pines.tif")
    assert size("cube.isvd") < size("exact.isvd") / 3


def claims_of_sweep():
    assert exist("coffee-ranks/grid.pdf", "coffee-ranks/report.tex", "ranks/camera", "ranks/brick")
    values = np.linalg.svd(imgsvd.load("sample_images/camera.png").pixels, compute_uv=False)
    assert exist(f"two-norm/rank-{np.count_nonzero(values > 0.01 * values[0]):03}.isvd")


def claims_of_teaching():
    assert exist("lesson.html", "slides/1-ellipse.png")


def claims_of_view():
    assert size("holiday.html") > size("view.html") + size("small/photo.isvd")


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
@pytest.mark.usefixtures("checkout")
def test_the_shell_examples_do_what_their_page_says(page, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    for command, shown in examples(page):
        assert run(shlex.split(command)[1:]) == 0, command
        printed = (line.rstrip() for line in capsys.readouterr().out.splitlines())
        assert [line for line in shown if line not in printed] == []  # which also checks their order
    if not shown:
        globals()[f"claims_of_{page.stem.lower()}"]()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_shell_examples_mean_the_same_in_zsh_and_powershell(page):
    commands = "".join(blocks(page, "sh")).splitlines() + [command for command, _ in examples(page)]
    assert [line for line in commands if re.search(r"[#&;*?$`'\\(){}\[\]<>]", re.sub(r'"[^"$`]*"', "", line))] == []


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
@pytest.mark.usefixtures("checkout")
def test_the_python_examples_run(page):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    assert "imgsvd" in names


@pytest.mark.parametrize("name", sorted(set(imgsvd.__all__) - {"Error"}))
def test_a_public_name_explains_itself(name):
    public = getattr(imgsvd, name)
    parts = ["Args:", "Example:"] if isinstance(public, type) else ["Args:", "Returns:", "Example:"]
    words = [*parts, *inspect.signature(public).parameters]
    assert [word for word in words if word not in public.__doc__] == []


def test_ci_runs_the_readmes_test_command():
    assert blocks(PAGES[0], "sh")[1].strip() in (ROOT / ".ci/run").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_format_page_has_the_codes_tables():
    text = (ROOT / "docs/format.md").read_text(encoding="utf-8")
    fields = re.findall(r"^\| `(\w+)` \| (\d) \|", text.partition("### Sections")[0], re.MULTILINE)
    assert [name for name, _ in fields[2:-2]] == [name for name, _, _ in container.HEADER_FIELDS]
    assert sum(int(length) for _, length in fields) == container.HEADER_BYTES
    tags = re.findall(r"^\| `(\w+)` \| `(\w)` \|", text, re.MULTILINE)
    assert {name: tag.encode() for name, tag in tags} == container.SECTION_TAGS
    assert " ".join(map(str, network.GRADE_START)) in text
