"""What the readers of `parity` make of some inputs, without running a model."""

from dataclasses import dataclass, field

import onnx

from qavren_jvm._model import declared_signature
from qavren_jvm.parity.inputs import given
from qavren_jvm.parity.inputs.case import LeftOut, TableRows
from qavren_jvm.parity.inputs.notes import Notes
from qavren_jvm.parity.inputs.tables.layout import TableLayout

from support import model


@dataclass
class Found:
    notes: list
    rows: list = field(default_factory=list)
    """For each row of a table that is fed, the value of each input."""
    faults: dict = field(default_factory=dict)
    """The first row that has each."""
    cases: list = field(default_factory=list)
    left_out: list = field(default_factory=list)


def read(inputs, declared, outputs="", **layout):
    graph = onnx.load_from_string(model(f"g({declared}) => ({outputs}) {{ }}"))
    notes, start = Notes(), 0
    found = Found(notes.lines)
    for each in given.read(inputs, declared_signature(graph), TableLayout(**layout), notes):
        if isinstance(each, TableRows):
            found.rows += _rows_of(each)
            for fault, misfit in each.tally.misfits.items():
                found.faults.setdefault(fault, start + misfit.first.position)
            start += each.tally.read
        else:
            (found.left_out if isinstance(each, LeftOut) else found.cases).append(each)
    return found


def _rows_of(stretch):
    rows = {
        position: [value.tolist()[index] for value in case.feed.values()]
        for case, positions in stretch.cases
        for index, position in enumerate(positions)
    }
    return [rows[position] for position in sorted(rows)]
