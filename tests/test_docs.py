import inspect
import re
import shlex
import shutil
from pathlib import Path

import pytest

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


def test_the_readmes_commands_run(checkout):
    commands = re.findall(r"(?:^|\.venv/bin/)imgsvd (.*)", "".join(blocks(PAGES[0], "sh")), re.MULTILINE)
    assert len(commands) == 8
    for command in commands:
        assert run(shlex.split(command, comments=True)) == 0, command
    for made in ("camera-ranks/grid.png", "coffee.decoded.png", "view.html", "lesson.html", "iris-pca"):
        assert (checkout / made).exists()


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
