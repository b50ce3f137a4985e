"""Findings on how much the inputs really tested."""

from collections.abc import Iterator, Mapping

from qavren_jvm._model import Signature
from qavren_jvm._report import WARNING, Cause, Finding, Statement, problems
from qavren_jvm.parity.inputs.case import Origin
from qavren_jvm.parity.metrics import Spread
from qavren_jvm.parity.tally import Tally

_NEAR_ZERO, _HUGE = 1e-3, 1e9
_GROWTH = 1e4  # from one case to another
_CONSTANT, _CONSTANT_BESIDE_A_LABEL = 1e-3, 0.05  # scores may drift while the label never changes
_TIES = 0.01  # the share of rows whose two best scores may be near enough for rounding to decide


def coverage_findings(tally: Tally, signature: Signature) -> Iterator[Finding]:
    if not tally.compared:
        return
    spreads = {name: spread for name, spread in tally.spreads.items() if spread.finite_elements}
    compared = [name for name in signature.outputs if name in tally.differences()]
    if empty := [name for name in compared if name not in spreads]:
        problem = problems.NoEvidence if spreads else problems.NothingToCompare
        yield _warning(problem(_named(empty)))
    if spreads and all(case.origin is Origin.GENERATED for case in tally.ordinary):
        yield from map(_warning, _weaknesses(spreads))
    for name, found in tally.differences().items():
        if found.agrees and found.holds_scores and not found.gate and name in spreads:
            flips, rows = found.top_class_flips, spreads[name].rows
            if flips > max(1, _TIES * rows):
                yield _warning(problems.FlipsWithinTolerance(name, flips, rows))


def _weaknesses(spreads: Mapping[str, Spread]) -> Iterator[Statement]:
    floats = {name: spread for name, spread in spreads.items() if spread.has_floats}
    allowed = _CONSTANT if len(floats) == len(spreads) else _CONSTANT_BESIDE_A_LABEL
    if all(spread.rows > 1 and spread.variation < allowed for spread in spreads.values()):
        yield problems.Constant(_named(list(spreads)))
    elif tiny := {name: each.peak for name, each in floats.items() if each.peak < _NEAR_ZERO}:
        yield problems.NearZero(_named(list(tiny)), max(tiny.values()))
    if huge := {name: each.peak for name, each in floats.items() if _explodes(each)}:
        yield problems.Explodes(_named(list(huge)), max(huge.values()))


def _explodes(spread: Spread) -> bool:
    """Only upwards, since hugely negative values are how models mask their scores."""
    return spread.highest > min(_HUGE, _GROWTH * max(spread.least_peak, 1))


def _named(outputs: list[str]) -> problems.Cases:
    return problems.Cases(list(map(repr, outputs)), len(outputs), "output")


def _warning(problem: Statement) -> Finding:
    return Finding(WARNING, Cause.INPUTS, problem)
