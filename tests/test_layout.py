"""Imports go in one direction."""

import ast
from graphlib import TopologicalSorter

from support import ROOT

PACKAGE = ROOT / "qavren_jvm"


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}


def imported(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in inner)


def importers(library):
    return {
        name.split(".")[1]
        for name, tree in MODULES.items()
        if any(f"{each}.".startswith(f"{library}.") for each in imported(ast.walk(tree)))
    }


def test_each_runtime_has_one_importer():
    assert importers("jpype") == {"jvm"}
    assert importers("onnxruntime") == {"native"}


def test_only_the_top_renders_or_parses_arguments():
    assert importers("qavren_jvm.rendering") == {"cli", "rendering", "testing"}
    assert importers("qavren_jvm.cli") == {"cli", "__main__"}


def test_no_module_imports_itself_through_others():
    graph = {name: set(imported(tree.body)) - {name} for name, tree in MODULES.items()}
    assert MODULES.keys() <= set(TopologicalSorter(graph).static_order())
