"""Findings on how much the inputs really tested."""

from collections.abc import Iterator, Mapping

from qavren_jvm._model import Signature
from qavren_jvm._report import WARNING, Cause, Finding, Statement, problems
from qavren_jvm.parity.inputs.case import Origin
from qavren_jvm.parity.metrics import Spread
from qavren_jvm.parity.tally import Tally

_NEAR_ZERO, _EXPLODED = 1e-3, 1e8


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


def _weaknesses(spreads: Mapping[str, Spread]) -> Iterator[Statement]:
    if all(spread.rows > 1 and not spread.varies for spread in spreads.values()):
        yield problems.Constant(_named(list(spreads)))
        return
    floats = {name: spread for name, spread in spreads.items() if spread.lowest <= spread.highest}
    sizes = {name: max(-spread.lowest, spread.highest) for name, spread in floats.items()}
    if tiny := [name for name, size in sizes.items() if size < _NEAR_ZERO]:
        yield problems.NearZero(_named(tiny), max(map(sizes.__getitem__, tiny)))
    # Hugely negative values are how models mask their scores.
    if huge := [name for name, spread in floats.items() if spread.highest > _EXPLODED]:
        yield problems.Explodes(_named(huge), max(map(sizes.__getitem__, huge)))


def _named(outputs: list[str]) -> problems.Cases:
    return problems.Cases(list(map(repr, outputs)), len(outputs), "output")


def _warning(problem: Statement) -> Finding:
    return Finding(WARNING, Cause.INPUTS, problem)
