"""Finds the first node that creates a difference, as opposed to passing one on."""

import shutil
import tempfile
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from qavren_jvm._model import Feed, ModelSource, element_of, graph
from qavren_jvm._model.external_data import external_files
from qavren_jvm._model.reading import ModelProto, NodeProto, read_model, schema
from qavren_jvm._report import Difference, Failure, Status
from qavren_jvm._report.evidence import Location, Proof
from qavren_jvm.errors import UnsupportedError
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.metrics import Tolerance, compare_outputs
from qavren_jvm.parity.sides import Pair, Runner

WINDOW_BYTES = 128 << 20
"""The engine keeps each exposed tensor until the run ends, so this much is exposed at once."""
_FIRST_WINDOW, _LARGEST_WINDOW = 8, 256
_MOST_SUSPECTS = 16  # each costs two loads, and the first is nearly always the one


def locate(runner: Runner, pair: Pair, feed: Feed, output: str, tolerance: Tolerance) -> Location:
    """Raises `UnsupportedError` with the reason where it cannot."""
    source = ModelSource.of(pair.actual.model)
    if not (model := read_model(source)):
        raise UnsupportedError("Only the graph of an .onnx model can be read.")
    with tempfile.TemporaryDirectory(prefix="qavren-") as folder:
        for name, file in external_files(model, source).items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, Path(folder, name))
        probe = Path(folder, f"{Path(folder).name}.onnx")
        return _Search(runner, pair, model, probe, feed, output, tolerance).run()


@dataclass
class _Search:
    _runner: Runner
    _pair: Pair
    _model: "ModelProto"
    _probe: Path
    _feed: Feed
    _output: str
    _tolerance: Tolerance
    _inexact: set[str] = field(default_factory=set)
    _exposed_bytes: int = 0

    def run(self) -> Location:
        nodes = graph.ancestors(self._model, [self._output])
        start, size = 0, _FIRST_WINDOW
        while window := nodes[start : start + size]:
            found = self._expose(window)
            if found[self._output].agrees:
                return self._fusion_in(window)
            self._inexact |= {name for name, each in found.items() if _is_inexact(each)}
            for node in window:
                for tensor in filter(None, node.output):
                    if not found[tensor].agrees:
                        return self._judge(node, tensor)
            start += size
            fitting = size * WINDOW_BYTES // max(self._exposed_bytes, 1)
            size = max(1, min(fitting, 4 * size, _LARGEST_WINDOW))
        raise UnsupportedError("No node computes that output; it differs on its way in or out.")

    def _fusion_in(self, window: list[NodeProto]) -> Location:
        def removes_it(last: int) -> bool:
            return self._expose(window[: last + 1])[self._output].agrees

        node = window[bisect_left(range(len(window) - 1), True, key=removes_it)]
        if earlier := self._first_inexact_before(node):
            return _location(node, node.output[0], Proof.FUSED_AFTER, earlier[0])
        return _location(node, node.output[0], Proof.FUSED)

    def _judge(self, node: NodeProto, tensor: str) -> Location:
        """`tensor` is the first beyond tolerance, but its node may only magnify an error."""
        if not self._alone(node)[tensor].agrees:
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
        for name in needed:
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
        changes = {} if model is self._model else _FOR_ONE_NODE
        sides = [
            replace(side, model=self._probe, options=replace(side.options, **changes))
            for side in self._pair
        ]
        outcomes = self._runner.run(sides, Case("probe", feed, outputs=wanted))
        if failure := next((each for each in outcomes if isinstance(each, Failure)), None):
            raise UnsupportedError(f"With inner tensors exposed, a side {failure}")
        return [each for each in outcomes if not isinstance(each, Failure)]


# These may name what a single node lacks.
_FOR_ONE_NODE: dict[str, Any] = dict.fromkeys(
    ("free_dimension_overrides", "initializers", "external_initializers")
)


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
