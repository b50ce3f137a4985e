"""The module, the test and the model's files for sessions that are identical."""

import io
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from qavren_jvm._artifacts.ort_jar import OLDEST_SUPPORTED, version_key
from qavren_jvm._codegen import source_code
from qavren_jvm._model import ModelSource, declared_signature, read_model
from qavren_jvm._model.external_data import external_files
from qavren_jvm._report import WARNING, Cause, Finding
from qavren_jvm._report.migration import RunsNotTested
from qavren_jvm._report.problems import Cases
from qavren_jvm._report.risks import UntranslatedCall
from qavren_jvm._session.loading import signature_of
from qavren_jvm.parity.metrics import Tolerance
from qavren_jvm.recording.folders import RecordedSession
from qavren_jvm.recording.translation import translate

Target = Literal["onnxruntime", "qavren_jvm"]
Files: TypeAlias = dict[str, bytes | Path]
"""By name, the content or the file to copy."""

_TUPLE_NAMES = {"count", "index", "list", "dict", "str", "int", "float", "np"}
_LOCAL = {"self", "feed", "results", "np", "ort", "qj", "cast", "name", "value"}


@dataclass(frozen=True)
class Port:
    name: str
    sessions: list[RecordedSession]
    model: ModelSource
    target: Target

    def files(self, folder: Path, findings: list[Finding]) -> Files:
        name, session, model = self.name, self.sessions[0], self.model
        translation, proto = translate(session, model), read_model(model)
        signature = declared_signature(proto) if proto else signature_of(model)
        later_calls = (call for each in self.sessions[1:] for call in each.run_calls())
        untranslated = {str(call): call for call in (*translation.untranslated, *later_calls)}
        for call in untranslated.values():
            findings.append(Finding(WARNING, Cause.OPTIONS, UntranslatedCall(name, call)))
        native, writer = self.target == "onnxruntime", source_code.OptionWriter(translation.options)
        assert isinstance(model.location, Path)
        model_path = f"{name}_files/model{model.location.suffix}"
        arguments = source_code.identifiers(signature.inputs, _LOCAL)
        fields = source_code.identifiers(signature.outputs, _TUPLE_NAMES)
        recording = session.folder.parent if self.sessions[1:] else session.folder
        values = {
            "name": name,
            "session": session,
            "version": pinned_version(session),
            "model_path": model_path,
            "recording": relative(recording, folder),
            "runs": [relative(run, recording) for run in self._whole_runs(findings)],
            "native": native,
            "options": list(writer.for_onnxruntime() if native else writer.for_qavren()),
            "writer": writer,
            "untranslated": untranslated,
            "inputs": list(zip(arguments, signature.inputs.values(), strict=True)),
            "outputs": list(zip(fields, signature.outputs.values(), strict=True)),
            "tolerance": lambda info: Tolerance().bounds(info.dtype),
        }
        files: Files = {f"{name}.py": render("module", values)}
        if values["runs"]:
            files[f"test_{name}.py"] = render("test", values)
        files[model_path] = model.location
        external = external_files(proto, model) if proto else {}
        files |= {f"{name}_files/{inner}": path for inner, path in external.items()}
        if writer.weights:
            np.savez(archive := io.BytesIO(), **writer.weights)
            files[f"{name}_files/weights.npz"] = archive.getvalue()
        return files

    def _whole_runs(self, findings: list[Finding]) -> Iterator[Path]:
        others = []
        for session in self.sessions:
            for run in session.runs():  # which also verifies each file
                if run.error or run.changed_inputs or run.unrecorded_inputs or not run.outputs:
                    others.append(run.name)
                else:
                    yield session.folder / run.name
        if others:
            problem = RunsNotTested(self.name, Cases(others, len(others), "run"))
            findings.append(Finding(WARNING, Cause.INPUTS, problem))


def pinned_version(session: RecordedSession) -> str:
    """The recorded one, or the nearest that can be run."""
    oldest = "{}.{}.0".format(*OLDEST_SUPPORTED)
    return max(session.ort_version, oldest, key=version_key)


def relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path.resolve(), start.resolve())).as_posix()


def render(template: str, values: dict[str, Any]) -> bytes:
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
