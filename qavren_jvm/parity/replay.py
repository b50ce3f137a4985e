"""`parity` on a recording: with its own jar and options, and on Python."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from qavren_jvm._model import ModelSource, Signature
from qavren_jvm._options import CPU
from qavren_jvm._report import Report
from qavren_jvm.errors import RecordingError
from qavren_jvm.parity.engine import Comparison, Progress
from qavren_jvm.parity.feeds.comparison import compare_feeds, with_python_side
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.sources import LocalCases
from qavren_jvm.parity.spec import Spec
from qavren_jvm.recording.folders import RecordedSession, read_recording
from qavren_jvm.recording.translation import translate


def replay(folder: Path, spec: Spec, progress: Progress | None) -> Report:
    """The options are laid over the recorded ones. The inputs are compared with what Java fed."""
    sessions = [session for session in read_recording(folder) if session.run_folders()]
    if not sessions:
        raise RecordingError(f"{folder} holds sessions, but no finished run.")
    report = Report(str(folder), strict=spec.strict)
    for session in sessions:
        model = session.model(spec.model_file)
        name = session.folder.name if len(sessions) > 1 else None
        own = with_python_side(session, spec, report.notes)
        report.merge(Comparison(model, *_as_recorded(session, model, own), progress, name).run())
    if spec.inputs is not None:
        compare_feeds(sessions, spec, report)
    return report


def _as_recorded(
    session: RecordedSession, model: ModelSource, spec: Spec
) -> tuple[Spec, LocalCases]:
    recorded, left_out = translate(session, model).for_replay()
    options = spec.options.laid_over(recorded)
    same_options = replace(options, custom_op_libraries=()) == recorded
    as_recorded = same_options and not (spec.ort_version or spec.jar or spec.sweep)
    own_version = () if spec.jar else (session.ort_version,)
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
    spec = replace(spec, options=options, ort_version=spec.ort_version or own_version)
    return spec, LocalCases(partial(_cases, session, as_recorded, caveat), notes)


def _cases(
    session: RecordedSession, with_outputs: bool, caveat: str | None, signature: Signature
) -> Iterator[Case]:
    for run in session.runs(signature):
        recorded = run.outputs if with_outputs and run.outputs else None
        asked = tuple(recorded) if recorded else None
        yield Case(
            f"the run {run.name}", run.inputs, outputs=asked, recorded=recorded, caveat=caveat
        )
