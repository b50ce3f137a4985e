"""Findings about the samples for which a side gave no result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from qavren_jvm._report import ERROR, WARNING, Cause, Failure, FailureKind, Finding
from qavren_jvm._report.pipelines import BothFail, SampleFails
from qavren_jvm.errors import InputError, UnsupportedError
from qavren_jvm.parity.pipelines.results import named
from qavren_jvm.parity.pipelines.workers import Outcome, Trial
from qavren_jvm.recording.runs import read_facts


def raise_if_unusable(trials: Sequence[Trial]) -> None:
    """A target that takes no sample, or whose results cannot be read, is a usage error."""
    for side in ([each.java for each in trials], [each.python for each in trials]):
        errors = [each.failure.error if each.failure else None for each in side]
        if errors[0] and all(isinstance(each, InputError | UnsupportedError) for each in errors):
            raise errors[0]


def failure_findings(trials: Sequence[Trial]) -> Iterator[Finding]:
    groups: defaultdict[tuple[str, Cause, FailureKind], dict[Trial, Failure]] = defaultdict(dict)
    both = []
    for trial in trials:
        if trial.java.failure and trial.python.failure:
            both.append(trial)
            continue
        for side, outcome in (("Java", trial.java), ("Python", trial.python)):
            if failure := outcome.failure:
                groups[side, _stage_reached(outcome), failure.kind][trial] = failure
    for (side, cause, _), failed in groups.items():
        first = next(iter(failed.values()))
        yield Finding(ERROR, cause, SampleFails(side, named(list(failed)), first))
    if both:
        problem = BothFail(named(both), both[0].java.result, both[0].python.result)
        yield Finding(WARNING, Cause.INPUTS, problem)


def _stage_reached(outcome: Outcome) -> Cause:
    if not outcome.runs:
        # A process that was ended may have been in a run, which leaves no trace.
        return Cause.INPUTS if outcome.result.kind is FailureKind.REFUSED else Cause.UNKNOWN
    # The other side's model ran, so one that refuses was fed something else.
    return Cause.INPUTS if read_facts(outcome.runs[-1]).error else Cause.RESULTS
