"""What the recorder itself saw of a session, which needs no replay."""

from collections.abc import Iterator

from qavren_jvm._report import ERROR, WARNING, Cause, Finding
from qavren_jvm._report import recorded as said
from qavren_jvm._report.problems import Cases
from qavren_jvm.recording import RecordedSession, Run


def name_of(session: RecordedSession) -> str:
    return f"{session.folder.name} ({session.model_name or 'a model given as bytes'})"


def run_names(runs: list[Run]) -> list[str]:
    return [f"{run.name} (tagged {run.tag!r})" if run.tag else run.name for run in runs]


def findings(session: RecordedSession, facts: list[Run]) -> Iterator[Finding]:
    if changed := [run for run in facts if run.changed_inputs]:
        inputs = sorted({name for run in changed for name in run.changed_inputs})
        runs = Cases(run_names(changed), len(changed), "run")
        yield Finding(ERROR, Cause.INPUTS, said.InputChanged(inputs, runs, name_of(session)))
    if (left := session.left_open()).is_leak:
        problem = said.ValuesLeftOpen(left.tensors, left.results, left.is_exact, name_of(session))
        yield Finding(WARNING, Cause.RESULTS, problem)


def notes(session: RecordedSession, facts: list[Run]) -> Iterator[str]:
    for limit in session.limits_reached():
        yield str(said.LimitReached(limit, name_of(session)))
    if outputs := sorted({repr(name) for run in facts for name in run.unrecorded_outputs}):
        yield str(said.OutputsNotRecorded(Cases(outputs, len(outputs), "output"), name_of(session)))
    if session.every > 1:
        yield f"One run in {session.every} was recorded."
