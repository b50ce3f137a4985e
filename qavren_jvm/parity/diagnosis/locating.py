"""Finds the first node that creates a difference, as opposed to passing one on."""

import tempfile
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from qavren_jvm._model import Feed, ModelSource, element_of, graph
from qavren_jvm._model.external_data import copy_files, external_files
from qavren_jvm._model.reading import ModelProto, NodeProto, dimension_names, read_model, schema
from qavren_jvm._options import SessionOptions
from qavren_jvm._report import Difference, Failure, Status
from qavren_jvm._report.location import Location, Proof
from qavren_jvm.errors import UnsupportedError
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.metrics import Deviation, Tolerance, compare_outputs
from qavren_jvm.parity.sides import Pair, Runner

WINDOW_BYTES = 128 << 20
"""The engine keeps each exposed tensor until the run ends, so this much is exposed at once."""
_FIRST_WINDOW, _LARGEST_WINDOW = 8, 256
_MOST_SUSPECTS = 16  # each costs two loads, and the first is nearly always the one


@dataclass(frozen=True)
class Target:
    """The difference to look for."""

    feed: Feed
    output: str
    tolerance: Tolerance
    noise: Deviation
    """What an inner tensor may differ by, and still be innocent."""

    def shows_in(self, difference: Difference) -> bool:
        found = Deviation.of(difference)
        is_noise = found.relative <= self.noise.relative and found.peak <= self.noise.peak
        return not (difference.agrees or is_noise)


def locate(runner: Runner, pair: Pair, target: Target) -> Location:
    """Raises `UnsupportedError` with the reason where it cannot."""
    source = ModelSource.of(pair.actual.model)
    if not (model := read_model(source)):
        raise UnsupportedError("Only the graph of an .onnx model can be read.")
    with tempfile.TemporaryDirectory(prefix="qavren-") as folder:
        copy_files(external_files(model, source), Path(folder))
        probe = Path(folder, f"{Path(folder).name}.onnx")
        return _Search(runner, pair, model, probe, target).run()


class _Search:
    def __init__(
        self, runner: Runner, pair: Pair, model: ModelProto, probe: Path, target: Target
    ) -> None:
        self._runner, self._pair, self._model, self._probe = runner, pair, model, probe
        self._feed, self._output, self._tolerance = target.feed, target.output, target.tolerance
        self._differs = target.shows_in
        self._inexact: set[str] = set()
        self._exposed_bytes = 0

    def run(self) -> Location:
        nodes = graph.ancestors(self._model, [self._output])
        start, size = 0, _FIRST_WINDOW
        while window := nodes[start : start + size]:
            found = self._expose(window)
            if not self._differs(found[self._output]):
                return self._fusion_in(window)
            self._inexact |= {name for name, each in found.items() if _is_inexact(each)}
            for node in window:
                for tensor in filter(None, node.output):
                    if self._differs(found[tensor]):
                        return self._judge(node, tensor)
            start += size
            fitting = size * WINDOW_BYTES // max(self._exposed_bytes, 1)
            size = max(1, min(fitting, 4 * size, _LARGEST_WINDOW))
        raise UnsupportedError("No node computes that output; it differs on its way in or out.")

    def _fusion_in(self, window: list[NodeProto]) -> Location:
        def removes_it(last: int) -> bool:
            return not self._differs(self._expose(window[: last + 1])[self._output])

        node = window[bisect_left(range(len(window) - 1), True, key=removes_it)]
        if earlier := self._first_inexact_before(node):
            return _location(node, node.output[0], Proof.FUSED_AFTER, earlier[0])
        return _location(node, node.output[0], Proof.FUSED)

    def _judge(self, node: NodeProto, tensor: str) -> Location:
        """`tensor` is the first beyond tolerance, but its node may only magnify an error."""
        if self._differs(self._alone(node)[tensor]):
            return _location(node, tensor, Proof.ALONE)
        if earlier := self._first_inexact_before(node):
            return _location(*earlier, Proof.MAGNIFIED, node)
        return _location(node, tensor, Proof.FUSED_BEFORE)

    def _first_inexact_before(self, node: NodeProto) -> tuple[NodeProto, str] | None:
        suspects = (
            (earlier, name)
            for earlier in graph.ancestors(self._model, graph.consumed(node))
            for name in self._inexact.intersection(earlier.output)
        )
        for earlier, name in islice(suspects, _MOST_SUSPECTS):
            if _is_inexact(self._alone(earlier)[name]):
                return earlier, name
        return None

    def _expose(self, window: list[NodeProto]) -> dict[str, Difference]:
        names = [*(name for node in window for name in node.output), self._output]
        actual, expected = self._run(self._model, names, self._feed)
        self._exposed_bytes = sum(getattr(value, "nbytes", 0) for value in expected.values())
        return compare_outputs(actual, expected, self._tolerance)

    def _alone(self, node: NodeProto) -> dict[str, Difference]:
        weights = {tensor.name for tensor in self._model.graph.initializer}
        needed = sorted(graph.consumed(node) - weights)
        computed = [name for name in needed if name not in self._feed]
        known = dict(self._feed)
        known |= self._run(self._model, computed, self._feed)[1] if computed else {}
        single: ModelProto = schema().ModelProto(ir_version=max(self._model.ir_version, 4))
        single.opset_import.extend(self._model.opset_import)
        single.functions.extend(self._model.functions)
        single.graph.node.append(node)
        used = graph.consumed(node)
        single.graph.initializer.extend(t for t in self._model.graph.initializer if t.name in used)
        declared = {value.name: value for value in self._model.graph.input}
        for name in [*needed, *sorted(used & weights & declared.keys())]:
            single.graph.input.append(declared.get(name) or _declaration(name, known[name]))
        actual, expected = self._run(single, node.output, {name: known[name] for name in needed})
        return compare_outputs(actual, expected, self._tolerance)

    def _run(self, model: ModelProto, names: Iterable[str], feed: Feed) -> list[dict[str, Any]]:
        wanted, original = tuple(dict.fromkeys(filter(None, names))), len(model.graph.output)
        present = {value.name for value in model.graph.output}
        for name in wanted:
            if name not in present:
                model.graph.output.add(name=name)
        self._probe.write_bytes(model.SerializeToString())
        del model.graph.output[original:]
        sides = [
            replace(side, model=self._probe, options=_fitted(side.options, model))
            for side in self._pair
        ]
        outcomes = self._runner.run(sides, Case("probe", feed, outputs=wanted))
        if failure := next((each for each in outcomes if isinstance(each, Failure)), None):
            raise UnsupportedError(f"With inner tensors exposed, a side {failure}")
        return [each for each in outcomes if not isinstance(each, Failure)]


def _fitted(options: SessionOptions, model: ModelProto) -> SessionOptions:
    """Without what names a weight or a dimension that this part of the model lacks."""
    known = {tensor.name for tensor in model.graph.initializer} | dimension_names(model)
    changes: dict[str, Any] = {
        option: {name: value for name, value in getattr(options, option).items() if name in known}
        for option in ("free_dimension_overrides", "initializers", "external_initializers")
    }
    return replace(options, **changes)


def _is_inexact(difference: Difference) -> bool:
    return difference.status is not Status.BIT_IDENTICAL


def _declaration(name: str, value: Any) -> Any:
    declared = schema().ValueInfoProto(name=name)
    is_sequence = isinstance(value, list) and value
    example = value[0] if is_sequence else value
    if not isinstance(example, np.ndarray) or not (element := element_of(example)):
        raise UnsupportedError(f"The inner value {name!r} cannot be fed to a node on its own.")
    inner = declared.type.sequence_type.elem_type if is_sequence else declared.type
    inner.tensor_type.elem_type = element.id
    return declared


def _location(
    node: NodeProto, tensor: str, proof: Proof, other: NodeProto | None = None
) -> Location:
    label = f"{other.op_type} {other.name or other.output[0]!r}" if other else ""
    return Location(node.name or f"the producer of {tensor}", node.op_type, tensor, proof, label)
