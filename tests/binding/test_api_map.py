"""docs/api-map.md accounts for every public method of the jar that is loaded."""

import re

import jpype
import pytest

import qavren_jvm as qj
from qavren_jvm._options import declared

from support import ROOT

CLASSES = {
    "OrtEnvironment": "OrtEnvironment",
    "OrtSession": "OrtSession",
    "SessionOptions": "OrtSession$SessionOptions",
    "RunOptions": "OrtSession$RunOptions",
}


def table(title):
    """Each Java method's row: Java, C, onnxruntime, and ours or the reason."""
    section = (ROOT / "docs/api-map.md").read_text().split(f"## {title}\n")[1].split("\n## ")[0]
    rows = [line.strip("|").split("|") for line in section.splitlines() if line.startswith("| `")]
    return {method: row for row in rows for method in re.findall(r"`(\w+)`", row[0])}


@pytest.mark.parametrize("title", CLASSES)
def test_each_public_method_is_mapped_or_has_a_reason(title):
    qj.ort_version()
    java_class = jpype.JClass(f"ai.onnxruntime.{CLASSES[title]}").class_
    own = [each for each in java_class.getMethods() if each.getDeclaringClass() == java_class]
    methods, rows = {str(method.getName()) for method in own}, table(title)
    assert methods - rows.keys() == set()
    assert all(re.match(r" (Not mapped: \w|.*`)", rows[method][3]) for method in methods)


@pytest.mark.parametrize("options", [qj.SessionOptions, qj.RunOptions])
def test_the_table_agrees_with_the_declarations(options):
    rows = table(options.__name__)
    for option_name, option in declared(options).items():
        if setters := option.setters:
            names = (setters.c, setters.native, option_name)
            cells = rows[setters.java][1:]
            assert all(f"`{name}`" in cell for name, cell in zip(names, cells, strict=True))
