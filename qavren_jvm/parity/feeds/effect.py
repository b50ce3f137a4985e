"""What a difference in the inputs does to the outputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qavren_jvm._model import is_float
from qavren_jvm._report import Difference, Failure, Statement
from qavren_jvm._report.feed_problems import Effect, Unrunnable
from qavren_jvm.parity.feeds.differences import spaced
from qavren_jvm.parity.feeds.pairing import RowPair
from qavren_jvm.parity.feeds.rows import Batch, Row
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.metrics import Metrics, measure_outputs
from qavren_jvm.parity.sides import Runner, Side

_MOST_ROWS = 100
_MOST_BYTES = 32 << 20


def effect_of(runner: Runner, side: Side, pairs: Sequence[RowPair]) -> Statement:
    """Runs both rows of each pair on one side, so that nothing but the inputs differs."""
    size = sum(value.nbytes for value in pairs[0].java.inputs.values())
    sample = spaced(pairs, max(1, min(_MOST_ROWS, _MOST_BYTES // max(size, 1))))
    total: dict[str, Metrics] = {}
    changed_rows, is_pooled = 0, False
    for pair in sample:
        outputs = []
        for name, row in zip(("Java", "Python"), pair, strict=True):
            (outcome,) = runner.run([side], Case(str(row), row.padded))
            if isinstance(outcome, Failure):
                return Unrunnable(name, outcome)
            outputs.append(Row(Batch("", row.padded), None).part_of(outcome))
        ours, theirs = outputs
        for name in [name for name in ours if _have_other_lengths(ours[name], theirs[name])]:
            ours[name], theirs[name] = (each[name].mean(axis=1) for each in outputs)
            is_pooled = True
        found = measure_outputs(ours, theirs, None)
        changed_rows += any(_changes_class(metrics.difference()) for metrics in found.values())
        for name, metrics in found.items():
            if total.setdefault(name, metrics) is not metrics:
                total[name].merge(metrics)
    differences = {name: metrics.difference() for name, metrics in total.items()}
    return Effect(len(sample), differences, changed_rows, is_pooled)


def _have_other_lengths(ours: Any, theirs: Any) -> bool:
    """As the hidden states of texts with other numbers of tokens have."""
    are_floats = all(
        isinstance(each, np.ndarray) and is_float(each.dtype) for each in (ours, theirs)
    )
    return are_floats and ours.ndim == theirs.ndim > 2 and ours.shape[1] != theirs.shape[1]


def _changes_class(found: Difference) -> bool:
    is_label = found.relative_error is None
    return bool(found.beyond if is_label else found.holds_scores and found.top_class_flips)
