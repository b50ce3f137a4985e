"""Gathers what the project needs from Python's side, and writes it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from qavren_jvm._codegen.java_test import fixtures
from qavren_jvm._codegen.java_test.cases import KeepingMeter
from qavren_jvm._codegen.java_test.fields import input_fields, output_fields
from qavren_jvm._codegen.java_test.layout import Layout
from qavren_jvm._codegen.java_test.rules import Allowances, rule_for
from qavren_jvm._codegen.migration import write_files
from qavren_jvm._codegen.ports import Files
from qavren_jvm._model import ModelSource, PathLike, Signature
from qavren_jvm._report import ERROR, Failure, Finding
from qavren_jvm._report.problems import RandomByDesign
from qavren_jvm._report.results import merged
from qavren_jvm.errors import ModelError
from qavren_jvm.parity.diagnosis.findings import Diagnosis
from qavren_jvm.parity.diagnosis.noise import Noise
from qavren_jvm.parity.limits import check_names, gate_notes
from qavren_jvm.parity.metrics import Gate
from qavren_jvm.parity.sides import Pair, Runner, Side, WorkerPool
from qavren_jvm.parity.sources import cases_for
from qavren_jvm.parity.spec import Spec


@dataclass
class Project:
    ort_version: str
    notes: list[str]
    files: list[Path] = field(default_factory=list)
    """Empty if a finding stands in the way of a test."""
    cases: int = 0
    findings: list[Finding] = field(default_factory=list)


def write_project(
    model: PathLike, output: PathLike, spec: Spec, *, package: str | None = None
) -> Project:
    """Writes nothing unless all of it can be written without replacing a file."""
    source, notes = ModelSource.of(model), list[str]()
    layout = Layout.of(source, package, spec, notes)
    project = Project(layout.ort_version, notes)
    with WorkerPool(spec) as pool:
        planned = _plan(pool, source, spec, layout, project)
    project.files = write_files(planned, Path(output))
    return project


def _plan(
    runner: Runner, model: ModelSource, spec: Spec, layout: Layout, project: Project
) -> Files:
    python = Side("Python", model.location, "native", spec.python_options or spec.options)
    python = runner.at_version(python, spec.wheel_version)
    signature = _load(runner, python)
    inputs, outputs = input_fields(signature.inputs), output_fields(signature.outputs)
    check_names(spec, signature)

    # Outputs that a second process cannot repeat are no fixtures.
    again = replace(python, name="Python's second run")
    meter = KeepingMeter(runner, Pair(again, python), signature, spec.tolerances)
    with cases_for(model, spec) as cases:
        tally = cases.measure(meter, lambda _: None)
    kept = meter.passes[-1]
    project.notes += cases.notes
    project.findings += [*merged(Diagnosis(meter, tally, spec).findings()), *kept.findings]
    if any(map(_forbids_a_test, project.findings)):
        # With no test written, the command must not succeed on a mere warning.
        project.findings = [
            replace(each, severity=ERROR) if _forbids_a_test(each) else each
            for each in project.findings
        ]
        return {}
    runner.release(again)

    rules = [
        rule_for(info, [each[name] for each in kept.outputs.values()], spec)
        for name, info in signature.outputs.items()
    ]
    gates = {rule.output: Gate(rule.min_cosine, rule.max_flip_rate) for rule in rules}
    project.notes += gate_notes(spec, gates)
    allowances = Allowances(Noise(runner, python, (), spec.seed), rules, list(kept.outputs))
    project.findings += allowances.findings()
    project.cases = len(kept.outputs)
    encoded = []
    for case, expected in kept.outputs.items():
        allowed = {name: allowances.of(name, case) for name in signature.outputs}
        encoded.append(fixtures.encode(case, inputs, outputs, expected, allowed))
    (wheel_version,) = runner.versions([python])
    return layout.files(inputs, outputs, rules, encoded, wheel_version)


def _load(runner: Runner, side: Side) -> Signature:
    (loaded,) = runner.load([side])
    if isinstance(loaded, Failure):
        raise loaded.error or ModelError(f"Python cannot load the model: {loaded}")
    return loaded


def _forbids_a_test(finding: Finding) -> bool:
    is_random = isinstance(finding.problem, RandomByDesign)
    return finding.severity is ERROR or finding.is_open or is_random
