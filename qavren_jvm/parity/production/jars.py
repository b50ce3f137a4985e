"""What a jar lacks: a platform's library, or a way to read 16-bit floats."""

import re
import zipfile
from pathlib import Path

from qavren_jvm._artifacts.ort_jar import version_key
from qavren_jvm._model import ModelProto, Signature
from qavren_jvm._report import WARNING, Cause, Finding, Report
from qavren_jvm._report.production import GetValueThrows, NoLibrary, NoLibraryForIntelMacs
from qavren_jvm._text import listed

_PLATFORMS = {
    "linux-x64": "Linux on x86",
    "linux-aarch64": "Linux on ARM",
    "osx-aarch64": "Apple silicon",
    "osx-x64": "Intel Macs",
    "win-x64": "Windows",
}
_SERVERS = {"linux-x64", "linux-aarch64"}
_LIBRARY = re.compile(r"ai/onnxruntime/native/([^/]+)/(?:lib)?onnxruntime\.(?:so|dylib|dll)")
_HALVES = ("tensor(float16)", "tensor(bfloat16)")
_FIRST_TO_READ_HALVES = (1, 20)


def check_platforms(report: Report, jar: Path, version: str) -> None:
    """A warning where a server may be hit. No choice of a recent jar serves Intel Macs."""
    if not zipfile.is_zipfile(jar):  # a folder of classes
        return
    with zipfile.ZipFile(jar) as archive:
        names = archive.namelist()
    present = {found[1] for found in map(_LIBRARY.fullmatch, names) if found}
    if not (missing := [each for each in _PLATFORMS if each not in present]):
        return
    kind = NoLibraryForIntelMacs if missing == ["osx-x64"] else NoLibrary
    problem = kind(version, listed([f"{_PLATFORMS[each]} ({each})" for each in missing]))
    is_for_gpu = any("providers_cuda" in name for name in names)  # which is for x86 by design
    if _SERVERS.intersection(missing) and not is_for_gpu:
        report.findings.append(Finding(WARNING, Cause.HOST, problem))
    else:
        report.notes.append(f"{problem} {problem.hint}")


def check_half_floats(report: Report, signature: Signature, model: ModelProto | None) -> None:
    """A warning if one of the report's jars throws, and otherwise a note."""
    old = [each for each in report.java_versions if version_key(each) < _FIRST_TO_READ_HALVES]
    unranked = {
        value.name
        for value in (model.graph.output if model else ())
        if not value.type.tensor_type.HasField("shape")
    }
    halves = [
        name
        for name, info in signature.outputs.items()
        if info.type in _HALVES and (info.shape or name in unranked)  # a scalar can be read
    ]
    if not halves:
        return
    problem = GetValueThrows(listed(list(map(repr, halves))), listed(old or ["1.17 to 1.19"]))
    if old:
        report.findings.append(Finding(WARNING, Cause.VERSION, problem, output=halves[0]))
    else:
        report.notes.append(f"{problem} {problem.hint}")
