"""Finds the first node that creates a difference, as opposed to passing one on."""

import shutil
import tempfile
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from qavren_jvm import graph
from qavren_jvm.backend import Feed
from qavren_jvm.dtypes import element_of
from qavren_jvm.errors import UnsupportedError
from qavren_jvm.model import ModelSource
from qavren_jvm.parity.comparison import compare_outputs
from qavren_jvm.parity.lab import Lab
from qavren_jvm.parity.measurement import Trial
from qavren_jvm.parity.report import Location
from qavren_jvm.parity.statistics import Difference
from qavren_jvm.parity.tolerance import tolerance_for
from qavren_jvm.parity.worker import Failure

if TYPE_CHECKING:
    from onnx import ModelProto, NodeProto

WINDOW_BYTES = 128 << 20
"""The engine keeps each exposed tensor until the run ends, so this much is exposed at once."""
_FIRST_WINDOW, _LARGEST_WINDOW = 8, 256
_MOST_SUSPECTS = 16  # each costs two loads, and the first is nearly always the one


def locate(lab: Lab, trial: Trial, feed: Feed, output: str) -> Location:
    """Raises `UnsupportedError` with the reason where it cannot."""
    source = ModelSource.of(trial.java.model)
    if not (model := graph.read_model(source)):
        raise UnsupportedError("Only the graph of an .onnx model can be read.")
    with tempfile.TemporaryDirectory(prefix="qavren-") as folder:
        for name, file in graph.external_data(model, source).items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, Path(folder, name))
        probe = Path(folder, f"{Path(folder).name}.onnx")
        return _Search(lab, trial, model, probe, feed, output).run()


class _Search:
    def __init__(
        self, lab: Lab, trial: Trial, model: "ModelProto", probe: Path, feed: Feed, output: str
    ) -> None:
        self._lab, self._trial, self._model, self._probe = lab, trial, model, probe
        self._feed, self._output = feed, output
        self._tolerance = tolerance_for(output, trial.tolerances)
        self._inexact: set[str] = set()
        self._exposed_bytes = 0

    def run(self) -> Location:
        nodes = graph.ancestors(self._model, [self._output])
        start, size = 0, _FIRST_WINDOW
        while window := nodes[start : start + size]:
            found = self._expose(window)
            if found[self._output].agrees:
                return self._fusion_in(window)
            self._inexact |= {
                name for name, each in found.items() if each.status != "bit-identical"
            }
            for node in window:
                for tensor in filter(None, node.output):
                    if not found[tensor].agrees:
                        return self._judge(node, tensor)
            start += size
            fitting = size * WINDOW_BYTES // max(self._exposed_bytes, 1)
            size = max(1, min(fitting, 4 * size, _LARGEST_WINDOW))
        raise UnsupportedError("No node computes that output; it differs on its way in or out.")

    def _fusion_in(self, window: list["NodeProto"]) -> Location:
        def removes_it(last: int) -> bool:
            return self._expose(window[: last + 1])[self._output].agrees

        node = window[bisect_left(range(len(window) - 1), True, key=removes_it)]
        explanation = (
            "Exposing this node's result, which prevents its fusion, removes the difference."
        )
        if origin := self._first_inexact_before(node):
            explanation += f" Earlier, {_label(origin[0])} differs on its own, within tolerance."
        return _location(node, node.output[0], explanation, fused=True)

    def _judge(self, node: "NodeProto", tensor: str) -> Location:
        """`tensor` is the first beyond tolerance, but its node may only magnify an error."""
        if not self._alone(node)[tensor].agrees:
            return _location(node, tensor, "Given identical inputs, this node alone differs.")
        if origin := self._first_inexact_before(node):
            explanation = (
                "Given identical inputs, this node differs within tolerance. The error first "
                f"passes the tolerance at {_label(node)}."
            )
            return _location(*origin, explanation)
        explanation = (
            "The difference first shows here, but this node agrees when run alone. It arises "
            "in a fusion before this node, which exposing tensors prevents."
        )
        return _location(node, tensor, explanation, fused=True)

    def _first_inexact_before(self, node: "NodeProto") -> "tuple[NodeProto, str] | None":
        suspects = (
            (earlier, name)
            for earlier in graph.ancestors(self._model, graph.consumed(node))
            for name in self._inexact.intersection(earlier.output)
        )
        for earlier, name in islice(suspects, _MOST_SUSPECTS):
            if self._alone(earlier)[name].status != "bit-identical":
                return earlier, name
        return None

    def _expose(self, window: list["NodeProto"]) -> dict[str, Difference]:
        names = [*(name for node in window for name in node.output), self._output]
        java, python = self._run(self._model, names, self._feed)
        self._exposed_bytes = sum(getattr(value, "nbytes", 0) for value in python.values())
        return compare_outputs(java, python, self._tolerance)

    def _alone(self, node: "NodeProto") -> dict[str, Difference]:
        weights = {tensor.name for tensor in self._model.graph.initializer}
        needed = sorted(graph.consumed(node) - weights)
        computed = [name for name in needed if name not in self._feed]
        known = {
            **self._feed,
            **(self._run(self._model, computed, self._feed)[1] if computed else {}),
        }
        single: ModelProto = graph.schema().ModelProto(
            ir_version=max(self._model.ir_version, 4),
            opset_import=self._model.opset_import,
            functions=self._model.functions,
        )
        single.graph.node.append(node)
        used = graph.consumed(node)
        single.graph.initializer.extend(t for t in self._model.graph.initializer if t.name in used)
        declared = {value.name: value for value in self._model.graph.input}
        for name in needed:
            single.graph.input.append(declared.get(name) or _declaration(name, known[name]))
        java, python = self._run(single, node.output, {name: known[name] for name in needed})
        return compare_outputs(java, python, self._tolerance)

    def _run(self, model: "ModelProto", names: Iterable[str], feed: Feed) -> list[dict[str, Any]]:
        wanted, original = tuple(dict.fromkeys(filter(None, names))), len(model.graph.output)
        present = {value.name for value in model.graph.output}
        for name in wanted:
            if name not in present:
                model.graph.output.add(name=name)
        self._probe.write_bytes(model.SerializeToString())
        del model.graph.output[original:]
        setups = []
        for setup in (self._trial.java, self._trial.python):
            # These may name what the probe lacks. The weights that it uses stay as they were.
            whole = model is self._model
            options = setup.options if whole else replace(setup.options, **_FOR_ONE_NODE)
            setups.append(replace(setup, model=self._probe, options=options))
        outcomes = self._lab.run(feed, *setups, outputs=wanted)
        if failure := next((each for each in outcomes if isinstance(each, Failure)), None):
            raise UnsupportedError(f"With inner tensors exposed, a side {failure}")
        return [each for each in outcomes if not isinstance(each, Failure)]


_FOR_ONE_NODE: dict[str, Any] = dict.fromkeys(
    ("free_dimension_overrides", "initializers", "external_initializers")
)


def _declaration(name: str, value: Any) -> Any:
    declared = graph.schema().ValueInfoProto(name=name)
    is_sequence = isinstance(value, list) and value
    example = value[0] if is_sequence else value
    if not isinstance(example, np.ndarray) or not (element := element_of(example)):
        raise UnsupportedError(f"The inner value {name!r} cannot be fed to a node on its own.")
    inner = declared.type.sequence_type.elem_type if is_sequence else declared.type
    inner.tensor_type.elem_type = element.id
    return declared


def _label(node: "NodeProto") -> str:
    return f"{node.op_type} {node.name or node.output[0]!r}"


def _location(node: "NodeProto", tensor: str, explanation: str, fused: bool = False) -> Location:
    return Location(
        node.name or f"the producer of {tensor}", node.op_type, tensor, fused, explanation
    )
