"""Whether a row's outputs depend on the other rows of its batch.

The first row stays and the others are replaced. The shapes stay too, so the engine takes the same
kernels, and a model that keeps its rows apart gives the same bits.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qavren_jvm._model import Array, Feed, ModelProto, Signature, ValueInfo
from qavren_jvm._model.graph import all_nodes
from qavren_jvm._report import WARNING, Cause, Finding, Report, production
from qavren_jvm.errors import InputError, UnsupportedError
from qavren_jvm.parity.inputs.generated.clues import Clues
from qavren_jvm.parity.inputs.generated.generation import Choice, Generator, Recipe
from qavren_jvm.parity.production.trials import first_run, movement, outputs_of
from qavren_jvm.parity.sides import Runner, Side

_ROWS = 3
_QUANTISES_BY_BATCH = re.compile("DynamicQuantize.+").fullmatch
_IS_PART_OF_ONE_REQUEST = re.compile(
    "seq|len|time|step|frame|token|node|edge|point|box|height|width|^t$", re.IGNORECASE
).search
_RECURRENT = {"LSTM", "GRU", "RNN", "DynamicQuantizeLSTM", "Scan"}


def check_batches(
    report: Report, runner: Runner, side: Side, signature: Signature, model: ModelProto | None
) -> None:
    operators = {node.op_type for node in all_nodes(model)} if model else set()
    is_quantised = any(map(_QUANTISES_BY_BATCH, operators))
    if not (axes := _batch_axes(signature, may_be_time=bool(operators & _RECURRENT))):
        return
    recipe = Recipe(dims={f"{name}:{axis}": _ROWS for name, axis in axes.items()})
    try:
        generator = Generator(signature, Clues(model), recipe)
        choice, before = first_run(runner, side, generator, may_search=is_quantised)
        feed = generator.case(0, choice).feed
        moved: list[production.Moved] = []
        for other in _with_other_rows(signature, generator, choice, axes):
            if moved := _moved(signature, before, outputs_of(runner, side, other)):
                # The control: what moves by itself says nothing about the batch.
                again = _moved(signature, before, outputs_of(runner, side, feed))
                restless = {each.output for each in again}
                moved = [each for each in moved if each.output not in restless]
                break
    except (InputError, UnsupportedError) as problem:
        what = "Whether a row depends on its batch"
        report.notes.append(str(production.NotTried(what, problem.message)))
        if is_quantised:
            report.findings.append(Finding(WARNING, Cause.MODEL, production.MayDependOnBatch()))
        return
    if moved:
        kind = production.QuantisedByBatch if is_quantised else production.DependsOnBatch
        report.findings.append(Finding(WARNING, Cause.MODEL, kind(moved), output=moved[0].output))


def _batch_axes(signature: Signature, may_be_time: bool) -> dict[str, int]:
    """By input: the axis that is called a batch, or else a free first axis that can be one."""
    named = {
        name: axis
        for name, info in signature.inputs.items()
        for axis, size in enumerate(info.shape)
        if "batch" in str(size).lower()
    }
    inputs = signature.inputs.values()
    unnamed = {info.name: 0 for info in inputs if _may_be_rows(info, may_be_time)}
    if named:  # an exporter may leave the batch of one input, such as a mask, without a name
        return {name: 0 for name in unnamed if signature.inputs[name].shape[0] is None} | named
    # A vector by itself is as likely to be one request as many.
    return unnamed if any(signature.inputs[name].shape[1:] for name in unnamed) else {}


def _may_be_rows(info: ValueInfo, may_be_time: bool) -> bool:
    if not info.shape or isinstance(first := info.shape[0], int):
        return False
    if may_be_time and len(info.shape) == 3:  # recurrent operators take [time, batch, features]
        return False
    is_square = first is not None and first in info.shape[1:]
    return not (is_square or _IS_PART_OF_ONE_REQUEST(first or ""))


def _with_other_rows(
    signature: Signature, generator: Generator, choice: Choice, axes: dict[str, int]
) -> Iterator[Feed]:
    """The second has larger floats, in case the first row held the extremes of the batch."""
    feed = generator.case(0, choice).feed
    for seed, factor in ((1, 1), (2, 4)):
        reseeded = Generator(signature, generator.clues, replace(generator.recipe, seed=seed))
        drawn, mixed = reseeded.case(0, choice).feed, dict(feed)
        for name, axis in axes.items():
            others = np.delete(drawn[name], 0, axis)
            if others.dtype.kind == "f":
                others *= factor
            mixed[name] = np.concatenate([np.take(feed[name], [0], axis), others], axis)
        yield mixed


def _moved(
    signature: Signature, before: dict[str, Array], after: dict[str, Array]
) -> list[production.Moved]:
    moved = []
    for name in before.keys() & after.keys():
        row = _first_row(signature.outputs[name], before[name])
        if row and before[name].shape == after[name].shape:
            moved.append(movement(name, before[name][row], after[name][row]))
    return sorted(filter(None, moved), key=lambda each: list(before).index(each.output))


def _first_row(info: ValueInfo, array: Array) -> tuple[slice, ...] | None:
    """None for an output with no row for each input row, such as a sum over the batch."""
    declared = info.shape if len(info.shape) == array.ndim else (None,) * array.ndim
    is_batch = [
        size == _ROWS and not isinstance(stated, int)
        for size, stated in zip(array.shape, declared, strict=True)
    ]
    return tuple(slice(1 if each else None) for each in is_batch) if any(is_batch) else None
