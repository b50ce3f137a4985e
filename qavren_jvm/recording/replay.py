"""`parity` on a recording: with its own jar and options, and on Python."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from qavren_jvm import graph
from qavren_jvm.declaration import changed
from qavren_jvm.errors import InputError, RecordingError
from qavren_jvm.model import ModelSource
from qavren_jvm.options import SessionOptions
from qavren_jvm.parity.choices import Choices, study_of
from qavren_jvm.parity.inputs import given
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.report import Report
from qavren_jvm.parity.sources import LocalSource
from qavren_jvm.providers import CPU
from qavren_jvm.recording.folders import RecordedSession, read_recording
from qavren_jvm.recording.preprocessing import compare_inputs
from qavren_jvm.recording.translation import translate
from qavren_jvm.session import OrtSession
from qavren_jvm.signature import Signature


def replay(folder: Path, inputs: Any, options: SessionOptions | None, choices: Choices) -> Report:
    """`options` are laid over the recorded ones. `inputs` are compared with what Java fed."""
    sessions = [session for session in read_recording(folder) if session.run_folders()]
    if not sessions:
        raise RecordingError(f"{folder} holds sessions, but no finished run.")
    if inputs is not None and len({session.model_sha256 for session in sessions}) > 1:
        raise InputError(
            f"{folder} holds several models, and the inputs can be for only one.",
            hint=f"Give one session's folder, such as {sessions[0].folder}.",
        )
    report = Report(str(folder), strict=choices.get("strict", False))
    for session in sessions:
        model = session.model(choices.get("model_file"))
        part = _replay_session(session, model, options, choices)
        _absorb(report, part, session.folder.name if len(sessions) > 1 else None)
    if inputs is not None:
        signature = signature_of(model)
        runs = (run for session in sessions for run in session.runs(signature))
        compare_inputs(runs, given.cases(inputs, signature), report)
    return report


def signature_of(model: ModelSource) -> Signature:
    if proto := graph.read_model(model):
        return graph.signature(proto)
    with OrtSession(model, backend="native") as session:  # only the engine reads an .ort file
        return Signature(session.inputs, session.outputs, session.overridable_initializers)


def _replay_session(
    session: RecordedSession, model: ModelSource, options: SessionOptions | None, choices: Choices
) -> Report:
    recorded, left_out = translate(session, model).for_replay()
    changes = {field.name: value for field, value in changed(options)} if options else {}
    study = study_of(model, replace(recorded, **changes), choices)
    as_recorded = not (
        study.ort_versions or study.jars or study.sweep or changes.keys() - {"custom_op_libraries"}
    )
    if not (study.ort_versions or study.jars):
        study = replace(study, ort_versions=[session.ort_version])
    if recorded.providers and {each.name for each in recorded.providers} != {CPU}:
        left_out.append("its execution providers, where this machine lacks them")
    caveat = f"The replay is without {', '.join(left_out)}." if left_out else None
    notes = [
        f"Recorded with ONNX Runtime {session.ort_version} and Java {session.java_version} "
        f"on {session.cpu}.",
        *filter(None, [caveat]),
    ]
    if not as_recorded:
        notes.append("With another jar or other options, the recorded outputs are not compared.")
    return study.run(LocalSource(partial(_cases, session, as_recorded, caveat), notes))


def _cases(
    session: RecordedSession, with_outputs: bool, caveat: str | None, signature: Signature
) -> Iterator[Case]:
    for run in session.runs(signature):
        recorded = run.outputs if with_outputs and run.outputs else None
        yield Case(f"the run {run.name}", run.inputs, recorded=recorded, caveat=caveat)


def _absorb(report: Report, part: Report, session_name: str | None) -> None:
    if session_name:
        labels = {}
        for cell in part.cells:
            before, cell.options = cell.label, f"{cell.options}, {session_name}"
            labels[before] = cell.label
        part.findings = [replace(each, cell=labels.get(each.cell or "")) for each in part.findings]
    report.python_version = part.python_version
    report.java_versions = list(dict.fromkeys(report.java_versions + part.java_versions))
    report.cells += part.cells
    report.findings = list(dict.fromkeys(report.findings + part.findings))
    report.notes = list(dict.fromkeys(report.notes + part.notes))
    report.conclusive &= part.conclusive
