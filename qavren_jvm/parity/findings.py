"""Turns what a measurement met into findings, each with its cause."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from qavren_jvm import graph
from qavren_jvm.errors import UnsupportedError
from qavren_jvm.model import ModelSource
from qavren_jvm.parity.causes import Investigation
from qavren_jvm.parity.inputs import data_sets
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.lab import Lab
from qavren_jvm.parity.locating import locate
from qavren_jvm.parity.measurement import MAX_LOST_WORKERS, Incident, Measurement, Trial
from qavren_jvm.parity.report import Finding, Severity
from qavren_jvm.parity.statistics import Difference
from qavren_jvm.parity.worker import Failure
from qavren_jvm.signature import Signature

if TYPE_CHECKING:
    from onnx import ModelProto


@dataclass(frozen=True)
class FollowUp:
    """What to do about a difference, beyond finding its cause."""

    locate: bool = False
    save_to: Path | None = None


class Examiner:
    def __init__(self, lab: Lab, trial: Trial, follow_up: FollowUp) -> None:
        self._lab, self._trial, self._follow_up = lab, trial, follow_up
        self._investigations: dict[int, Investigation] = {}
        self._saved: dict[int, str] = {}
        self.random_outputs: set[str] = set()

    def of_loading(self, java: Failure | None, python: Failure | None) -> Finding:
        if java and python:
            hint = java.hint or "Check the model with onnx.checker."
            return Finding("error", "unknown", f"Neither side loads the model. Java {java}", hint)
        diagnosis = Investigation(self._lab, self._trial, None).diagnose(None)
        side, failure = ("Java", java) if java else ("Python", python)
        assert failure
        severity: Severity = "error" if java or failure.kind != "refused" else "warning"
        message = f"{side} does not load the model. It {failure}"
        hint = diagnosis.hint
        if diagnosis.cause == "unknown" and failure.hint:
            hint = failure.hint
        return Finding(severity, diagnosis.cause, message, hint, experiments=diagnosis.experiments)

    def of(self, found: Measurement, signature: Signature) -> Iterator[Finding]:
        ordinary = {
            (each.trouble, each.output)
            for each in found.incidents.values()
            if each.output and each.case.origin != "edge"
        }
        for incident in found.incidents.values():
            if incident.case.origin == "edge" and (incident.trouble, incident.output) in ordinary:
                continue  # the ordinary case is the better example
            finding = self._explain(incident, found)
            if finding.severity == "error" and incident.trouble != "misfit":
                finding = replace(finding, saved_to=self._save(incident.case, signature))
            yield finding
        for fault, misfit in found.rows.misfits.items() if found.rows else ():
            message = f"{fault} in {misfit.first}{_more(misfit.count, 'row')}."
            yield Finding(
                "error", "inputs", message, "Those rows were left out. Mend or filter them."
            )
        if found.abandoned:
            message = f"The remaining cases were left out after {MAX_LOST_WORKERS} lost workers."
            yield Finding("warning", "unknown", message, "See the other findings first.")

    def _explain(self, incident: Incident, found: Measurement) -> Finding:
        if incident.trouble == "misfit":
            message = f"The model cannot take {_where(incident)}. {incident.detail}"
            return Finding(
                "error", "inputs", message, "Give the inputs as the model declares them."
            )
        if incident.output is None:
            return self._failure(incident)
        if incident.trouble == "unlike recording":
            return self._unlike_recording(incident, incident.output, found)
        return self._difference(incident, incident.output, found.outputs[incident.output])

    def _failure(self, incident: Incident) -> Finding:
        sides = {"Java": incident.java, "Python": incident.python}
        failures = {side: failure for side, failure in sides.items() if failure}
        said = " ".join(f"{side} {failure}".rstrip(".") + "." for side, failure in failures.items())
        message, origin = f"In {_where(incident)}, {said}", incident.case.origin
        kinds = {failure.kind for failure in failures.values()}
        if len(failures) == 2:
            # An absurd edge case may well exhaust both sides, but it should crash neither.
            harmless = kinds == {"refused"} or (origin == "edge" and "crashed" not in kinds)
            hint = "Both sides fail, so the fault is in the inputs or the engine, and not in Java."
            if origin != "given":
                hint += " Steer generated inputs with --dim and --range, or give --inputs."
            severity: Severity = "warning" if harmless and origin != "given" else "error"
            return Finding(severity, "inputs" if kinds == {"refused"} else "unknown", message, hint)
        severity = "warning" if origin == "edge" and kinds == {"refused"} else "error"
        diagnosis = self._investigation(incident.case).diagnose(None)
        return Finding(
            severity, diagnosis.cause, message, diagnosis.hint, experiments=diagnosis.experiments
        )

    def _difference(self, incident: Incident, output: str, difference: Difference) -> Finding:
        diagnosis = self._investigation(incident.case).diagnose(output)
        if diagnosis.cause == "nondeterminism" and (finding := self._random_by_design(output)):
            return replace(finding, experiments=diagnosis.experiments)
        message = f"Output {output!r} differs in {_where(incident)}: {describe(difference)}."
        finding = Finding(
            "error",
            diagnosis.cause,
            message,
            diagnosis.hint,
            output=output,
            experiments=diagnosis.experiments,
        )
        if not self._follow_up.locate:
            return finding
        trial = self._trial
        if diagnosis.cause != "binding" and trial.java.backend == "jvm-plain":
            trial = replace(trial, java=replace(trial.java, backend="jvm"))  # it reads every type
        try:
            return replace(finding, location=locate(self._lab, trial, incident.case.feed, output))
        except UnsupportedError as error:
            reason = f"No node could be located. {error.message}"
            return replace(finding, experiments=(*finding.experiments, reason))

    def _unlike_recording(self, incident: Incident, output: str, found: Measurement) -> Finding:
        difference = describe(found.against_recording[output], ("here", "in the recording"))
        message = f"Output {output!r} is not as recorded in {_where(incident)}: {difference}."
        if self._investigation(incident.case).unsteady_side(output):
            hint = "The model gives other numbers on each run here too."
            unsteady = Finding("error", "nondeterminism", message, hint, output=output)
            return self._random_by_design(output) or unsteady
        if incident.case.caveat:
            return Finding("error", "unknown", message, incident.case.caveat, output=output)
        hint = "The same jar, options and inputs give other numbers here. Replay on that processor."
        steady = ("Each side agrees with itself here.",)
        return Finding("error", "host", message, hint, output=output, experiments=steady)

    def _random_by_design(self, output: str) -> Finding | None:
        nodes = graph.ancestors(self._model, [output]) if self._model else []
        nested = (inner for node in nodes for inner in graph.with_nested(node, self._model))
        if not (operators := sorted({node.op_type for node in nested if graph.is_random(node)})):
            return None
        self.random_outputs.add(output)
        message = f"Output {output!r} is random by design: it depends on {', '.join(operators)}."
        hint = "Give --inputs that turn the noise off, or export the model with noise as an input."
        return Finding("warning", "nondeterminism", message, hint, output=output)

    def _investigation(self, case: Case) -> Investigation:
        key = id(case)
        return self._investigations.setdefault(key, Investigation(self._lab, self._trial, case))

    def _save(self, case: Case, signature: Signature) -> str | None:
        if self._follow_up.save_to and id(case) not in self._saved:
            outcome = self._lab.attempt(1, self._trial.python, case)
            outputs = {} if isinstance(outcome, Failure) else outcome
            folder = data_sets.save(self._follow_up.save_to, signature, case.feed, outputs)
            self._saved[id(case)] = str(folder)
        return self._saved.get(id(case))

    @cached_property
    def _model(self) -> "ModelProto | None":
        return graph.read_model(ModelSource.of(self._trial.java.model))


def describe(difference: Difference, sides: tuple[str, str] = ("in Java", "in Python")) -> str:
    if difference.mismatch or not (worst := difference.max_absolute):
        text = str(difference.mismatch)
        return text.replace("in Java,", f"{sides[0]},").replace("in Python", sides[1])
    text = (
        f"{difference.beyond:,} of {difference.elements:,} elements, at worst "
        f"{_shown(worst.java)} {sides[0]} and {_shown(worst.python)} {sides[1]}"
    )
    return (
        f"{text}, at {list(worst.index)} of {worst.case}"
        if worst.case
        else f"{text}, at {list(worst.index)}"
    )


def _shown(value: object) -> str:
    return f"{value:.8g}" if isinstance(value, float) else f"{value!r:.80}"


def _where(incident: Incident) -> str:
    return incident.case.name + _more(incident.count, "case")


def _more(count: int, noun: str) -> str:
    return f" and {count - 1:,} more {noun}{'s' * (count > 2)}" if count > 1 else ""
