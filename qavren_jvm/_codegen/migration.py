"""`migrate`: a Python module for each recorded model, and tests that prove the port."""

import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

from qavren_jvm._artifacts.ort_jar import version_key
from qavren_jvm._codegen import source_code
from qavren_jvm._codegen.ports import Files, Port, Target, pinned_version, relative, render
from qavren_jvm._model import PathLike
from qavren_jvm._report import WARNING, Cause, Finding
from qavren_jvm._report.migration import FunctionHasNoName, SeveralVersions
from qavren_jvm.errors import OptionsError, RecordingError
from qavren_jvm.parity.pipelines import kept
from qavren_jvm.parity.pipelines.runs import identical_sessions
from qavren_jvm.recording.folders import read_recording

_IMPORTED = {"conftest", "numpy", "onnx", "onnxruntime", "pytest", "qavren_jvm", "np", "port"}


@dataclass
class Migration:
    files: list[Path] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """What could not be translated or tested."""
    unused_sessions: list[str] = field(default_factory=list)


def migrate(
    recording: PathLike,
    output: PathLike,
    *,
    target: Target = "onnxruntime",
    model_file: PathLike | None = None,
    python: str | None = None,
) -> Migration:
    """Writes nothing unless all of it can be written without replacing a file.

    `recording` may also be a folder that `pipeline` has kept.
    """
    if target not in ("onnxruntime", "qavren_jvm"):
        raise OptionsError(f"Unknown target {target!r}: use 'onnxruntime' or 'qavren_jvm'.")
    source, folder, result = Path(recording), Path(output), Migration()
    is_pipeline = (source / kept.RESULTS).exists()
    if python and not is_pipeline:
        raise OptionsError(f"--python needs a folder of `pipeline -o`, which {source} is not.")
    sessions = read_recording(source / kept.JAVA if is_pipeline else source)
    used = [each for each in sessions if any(run.error is None for run in each.run_facts())]
    result.unused_sessions = [each.folder.name for each in sessions if each not in used]
    if not used:
        raise RecordingError(f"No session in {source} has a finished run, so none is ported.")
    versions = sorted({pinned_version(each) for each in used}, key=version_key)
    if versions[1:]:
        result.findings.append(Finding(WARNING, Cause.VERSION, SeveralVersions(versions)))
    needed = f"onnxruntime=={versions[-1]}" if target == "onnxruntime" else "qavren-jvm"
    planned: Files = {"requirements.txt": f"{needed}\n".encode()}
    taken = {*_IMPORTED, *sys.stdlib_module_names}
    if is_pipeline:
        pipeline = kept.KeptPipeline(source, python=python)
        planned |= _pipeline_test(pipeline, folder, versions[-1], result.findings)
        taken |= {"pipeline", Path(pipeline.function.module).stem if pipeline.function else ""}
    groups = identical_sessions(used)
    stems = [Path(group[0].model_name).stem or "model" for group in groups]
    for name, group in zip(source_code.identifiers(stems, taken), groups, strict=True):
        port = Port(name, group, group[0].model(model_file), target)
        planned |= port.files(folder, result.findings)
    result.files = write_files(planned, folder)
    return result


def _pipeline_test(
    pipeline: kept.KeptPipeline, folder: Path, version: str, findings: list[Finding]
) -> Files:
    if not pipeline.function:
        findings.append(Finding(WARNING, Cause.RESULTS, FunctionHasNoName()))
        return {}
    places = {"kept": relative(pipeline.folder, folder), "cwd": relative(pipeline.cwd, folder)}
    values = {"python": pipeline.function, "version": version, **places}
    return {"test_pipeline.py": render("pipeline_test", values)}


def write_files(planned: Files, folder: Path) -> list[Path]:
    if existing := [name for name in planned if (folder / name).exists()]:
        raise OptionsError(f"{folder / existing[0]} exists.", hint="Choose an empty folder.")
    for name, content in planned.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, path)
        else:
            path.write_bytes(content)
    return [folder / name for name in planned]
