"""Imports go in one direction, those inside functions included."""

import ast
from graphlib import TopologicalSorter

from support import ROOT

PACKAGE = ROOT / "qavren_jvm"
LAYERS = [
    {"errors", "_frozen", "_text"},
    {"_model"},
    {"_options"},
    {"_artifacts", "_report"},
    {"_backends", "recording"},
    {"_session", "java"},
    {"_registry"},
    {""},
    {"_worker", "onnxruntime", "pytest_plugin"},
    {"parity"},
    {"_codegen", "testing"},
    {"_cli"},
    {"__main__"},
]
CONVERSIONS = {"to_java", "to_onnxruntime"}
"""Methods of options, which have to reach the backends that are built on those options."""


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}


def imported(node):
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        inner = (f"{node.module}.{alias.name}" for alias in node.names)
        yield from (name if name in MODULES else node.module for name in inner)
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, ast.ClassDef) and getattr(child, "name", "") in CONVERSIONS):
            yield from imported(child)


IMPORTS = {name: set(imported(tree)) for name, tree in MODULES.items()}


def part(module):
    return [*module.split("."), ""][1]


def test_an_import_inside_a_function_is_seen():
    assert "qavren_jvm.parity.spark" in IMPORTS["qavren_jvm.parity.sources"]


def test_each_part_imports_only_from_earlier_layers():
    layer = {name: index for index, names in enumerate(LAYERS) for name in names}
    backwards = [
        (module, other)
        for module, others in IMPORTS.items()
        for other in others & MODULES.keys()
        if part(other) != part(module) and layer[part(other)] >= layer[part(module)]
    ]
    assert backwards == []


def test_no_module_imports_itself_through_others():
    assert MODULES.keys() <= set(TopologicalSorter(IMPORTS).static_order())


def test_each_runtime_has_one_importer():
    for library, folder in {"jpype": "jvm", "onnxruntime": "native"}.items():
        importers = {name for name, others in IMPORTS.items() if library in others}
        assert {name.split(".")[2] for name in importers} == {folder}


def test_the_top_level_stays_small():
    assert len(list(PACKAGE.glob("*.py"))) <= 8
