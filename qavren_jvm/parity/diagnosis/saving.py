"""`--save-failures`: the worst cases as data sets, with the outputs that were expected."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path

from qavren_jvm._model import data_sets
from qavren_jvm._report import ERROR, Failure, Finding
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.measuring import Meter
from qavren_jvm.parity.symptoms import MAX_EXAMPLES, Example, worst_first


def save_failures(
    meter: Meter, findings: list[Finding], examples: Mapping[Finding, list[Example]], parent: Path
) -> list[Finding]:
    """Returns the findings, each error with the folder of its worst case."""
    errors = {each: some for each, some in examples.items() if each.severity is ERROR}
    leading = {finding: worst_first(some)[0].case for finding, some in errors.items()}
    ranked = dict.fromkeys(each.case for each in worst_first(chain(*errors.values())))
    chosen = list(dict.fromkeys([*leading.values(), *ranked]))[:MAX_EXAMPLES]
    folders: dict[Case | None, str] = {}
    for case in filter(chosen.__contains__, ranked):
        (outcome,) = meter.runner.run([meter.pair.expected], case)
        outputs = {} if isinstance(outcome, Failure) else {**outcome, **(case.expected or {})}
        folders[case] = str(data_sets.save(parent, meter.signature, case.feed, outputs))
    return [replace(each, saved_to=folders.get(leading.get(each))) for each in findings]
