import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "imgsvd"

# A module may import from its own line and those below it.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"batch", "lesson", "pca_report", "rank_sweep", "svd_report", "viewer", "pillow", "zarr"},
    {"tables"},
    {"api"},
    {"figures", "web"},
    {"codec", "files"},
    {"linalg"},
    {"model", "parallel"},
    {"errors", "forks"},
]
# The packages that may import each heavy library.
IMPORTERS = {
    "matplotlib": {"figures", "lesson", "pca_report", "rank_sweep"},
    "numba": {"codec.jit"},
    "llvmlite": {"codec.jit"},
    "typer": {"cli"},
    "rich": {"cli"},
}


def imports(node):
    """What a module imports when it runs, so not what it imports for type checking."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


IMPORTS = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): set(imports(ast.parse(path.read_bytes())))
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py"
}


def layer(module):
    return next(depth for depth, names in enumerate(LAYERS) if module.split(".")[1] in names)


def test_the_encoders_choices_are_no_part_of_the_patch_format():
    frozen = [module for module in IMPORTS if re.fullmatch(r"imgsvd\.codec\.patch\.\w+", module)]
    assert len(frozen) > 10
    assert [module for module in frozen if any(".encode." in other for other in IMPORTS[module])] == []


def test_imports_run_down_the_layers():
    pairs = [(module, other) for module, others in IMPORTS.items() for other in others & IMPORTS.keys()]
    assert len(pairs) > 100
    assert [(module, other) for module, other in pairs if layer(other) < layer(module)] == []


def test_the_codec_and_the_file_formats_know_nothing_of_each_other():
    folders = {
        (module.split(".")[1], other.split(".")[1]) for module in IMPORTS for other in IMPORTS[module] & IMPORTS.keys()
    }
    assert ("api", "files") in folders
    assert not folders & {("codec", "files"), ("files", "codec")}


def test_no_folders_import_each_other():
    def folder(module):
        return module.rpartition(".")[0] if module.count(".") > 1 else module

    graph = {folder(module): set() for module in IMPORTS}
    for module, others in IMPORTS.items():
        modules = IMPORTS.keys() & {*others, *(f"{other}.__init__" for other in others)}
        graph[folder(module)] |= set(map(folder, modules)) - {folder(module)}
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_no_modules_import_each_other():
    order = TopologicalSorter({module: others & IMPORTS.keys() for module, others in IMPORTS.items()})
    assert set(order.static_order()) == set(IMPORTS)


@pytest.mark.parametrize(("library", "owners"), IMPORTERS.items())
def test_a_heavy_library_has_only_its_own_importers(library, owners):
    users = {module for module, others in IMPORTS.items() if library in {other.split(".")[0] for other in others}}
    prefixes = tuple(f"imgsvd.{owner}." for owner in owners)
    assert users
    assert [module for module in users if not module.startswith(prefixes)] == []


def test_importing_the_package_loads_no_heavy_library():
    script = "import sys, imgsvd; imgsvd.load, imgsvd.truncated_svd, imgsvd.pca; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "imgsvd.api.open" in loaded
    assert not IMPORTERS.keys() & loaded
