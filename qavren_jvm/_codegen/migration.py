"""`migrate`: a Python module for each recorded session, and a test that proves it."""

import io
import os
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from qavren_jvm._codegen import source_code
from qavren_jvm._model import ModelSource, PathLike, read_model
from qavren_jvm._model.external_data import external_files
from qavren_jvm._report import WARNING, Cause, Finding
from qavren_jvm._report.risks import UntranslatedCall
from qavren_jvm._session.loading import signature_of
from qavren_jvm.errors import OptionsError
from qavren_jvm.parity.metrics import Tolerance
from qavren_jvm.recording.folders import RecordedSession, read_recording
from qavren_jvm.recording.translation import translate

Target = Literal["onnxruntime", "qavren_jvm"]

_IMPORTED = {"conftest", "numpy", "onnx", "onnxruntime", "pytest", "qavren_jvm", "np", "port"}
_TUPLE_NAMES = {"count", "index", "list", "dict", "str", "int", "float", "np"}
_LOCAL = {"self", "feed", "results", "np", "ort", "qj", "cast", "name", "value"}


@dataclass
class Migration:
    files: list[Path] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """One for each call that could not be translated."""


def migrate(
    recording: PathLike,
    output: PathLike,
    *,
    target: Target = "onnxruntime",
    model_file: PathLike | None = None,
) -> Migration:
    """Writes nothing unless all of it can be written without replacing a file."""
    if target not in ("onnxruntime", "qavren_jvm"):
        raise OptionsError(f"Unknown target {target!r}: use 'onnxruntime' or 'qavren_jvm'.")
    sessions, folder, result = read_recording(Path(recording)), Path(output), Migration()
    stems = [Path(session.model_name).stem or "model" for session in sessions]
    names = source_code.identifiers(stems, _IMPORTED | sys.stdlib_module_names)
    planned: dict[str, bytes | Path] = {}
    for name, session in zip(names, sessions, strict=True):
        planned |= _port(name, session, session.model(model_file), folder, target, result.findings)
    if existing := [name for name in planned if (folder / name).exists()]:
        raise OptionsError(f"{folder / existing[0]} exists.", hint="Choose an empty folder.")
    for name, content in planned.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, path)
        else:
            path.write_bytes(content)
        result.files.append(path)
    return result


def _port(
    name: str,
    session: RecordedSession,
    model: ModelSource,
    folder: Path,
    target: Target,
    findings: list[Finding],
) -> dict[str, bytes | Path]:
    translation, signature = translate(session, model), signature_of(model)
    run_count = sum(1 for _ in session.runs(signature))  # which also verifies each file
    for call in translation.untranslated:
        findings.append(Finding(WARNING, Cause.OPTIONS, UntranslatedCall(name, call)))
    proto, native = read_model(model), target == "onnxruntime"
    writer = source_code.OptionWriter(translation.options)
    assert isinstance(model.location, Path)
    model_path = f"{name}_files/model{model.location.suffix}"
    arguments = source_code.identifiers(signature.inputs, _LOCAL)
    fields = source_code.identifiers(signature.outputs, _TUPLE_NAMES)
    values = {
        "name": name,
        "session": session,
        "model_path": model_path,
        "recording": Path(os.path.relpath(session.folder.resolve(), folder.resolve())).as_posix(),
        "native": native,
        "options": list(writer.for_onnxruntime() if native else writer.for_qavren()),
        "writer": writer,
        "untranslated": translation.untranslated,
        "inputs": list(zip(arguments, signature.inputs.values(), strict=True)),
        "outputs": list(zip(fields, signature.outputs.values(), strict=True)),
        "tolerance": lambda info: Tolerance().bounds(info.dtype),
    }
    files: dict[str, bytes | Path] = {f"{name}.py": _render("module", values)}
    if run_count:
        files[f"test_{name}.py"] = _render("test", values)
    files[model_path] = model.location
    external = external_files(proto, model) if proto else {}
    files |= {f"{name}_files/{relative}": path for relative, path in external.items()}
    if writer.weights:
        np.savez(archive := io.BytesIO(), **writer.weights)
        files[f"{name}_files/weights.npz"] = archive.getvalue()
    return files


def _render(template: str, values: dict[str, Any]) -> bytes:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or ""),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"literal": source_code.literal, "annotation": source_code.annotation}
    return environment.get_template(f"{template}.py.jinja").render(values).encode()
