"""Pads smaller inputs up to a model's pinned shapes, and trims its outputs back."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qavren_jvm import graph
from qavren_jvm.backend import BackendName, Feed, Run
from qavren_jvm.dtypes import Array
from qavren_jvm.errors import InputError, OptionsError
from qavren_jvm.model import ModelSource
from qavren_jvm.options import SessionOptions
from qavren_jvm.registry.policy import ModelPolicy
from qavren_jvm.session import OrtSession
from qavren_jvm.signature import Signature, ValueInfo
from qavren_jvm.values import conform


class PaddedSession(OrtSession):
    def __init__(
        self,
        source: ModelSource,
        options: SessionOptions,
        backend: BackendName,
        policy: ModelPolicy,
    ) -> None:
        if not options.free_dimension_overrides or not (model := graph.read_model(source)):
            raise OptionsError("pad_values needs an .onnx model and free_dimension_overrides.")
        declared = graph.signature(model)
        super().__init__(source, options, backend=backend)
        pinned = options.free_dimension_overrides
        self._run_through(_Padding(self._backend.run, declared, pinned, policy).run)


class _Padding:
    def __init__(
        self,
        run: Run,
        declared: Signature,
        pinned: Mapping[str, int],
        policy: ModelPolicy,
    ) -> None:
        self._run, self._declared, self._pinned = run, declared, pinned
        self._output_axes = policy.output_axes
        unknown = policy.pad_values.keys() - declared.inputs.keys()
        if unknown := unknown | (policy.output_axes.keys() - declared.outputs.keys()):
            raise OptionsError(f"The padding names {sorted(unknown)}, which the model lacks.")
        self._fillers = {
            name: conform(
                ValueInfo(name, declared.inputs[name].type, ()), value, "The pad value of"
            )
            for name, value in policy.pad_values.items()
        }

    def run(self, feed: Feed, outputs: Any, control: Any) -> dict[str, Any]:
        sizes: dict[str, int] = {}
        padded = {
            name: self._pad(name, value, sizes) if name in self._fillers else value
            for name, value in feed.items()
        }
        shorter = {name: size for name, size in sizes.items() if size != self._pinned[name]}
        for name in (feed.keys() & self._declared.inputs.keys()) - self._fillers.keys():
            if not shorter.keys().isdisjoint(self._declared.inputs[name].shape):
                raise InputError(f"Input {name!r} needs padding, but pad_values has none for it.")
        results = self._run(padded, outputs, control)
        if not shorter:
            return results
        return {name: self._trim(name, value, shorter) for name, value in results.items()}

    def _pad(self, name: str, value: Any, sizes: dict[str, int]) -> Array:
        info = self._declared.inputs[name]
        array: Array = conform(info, value)
        shape = list(array.shape)
        for axis, dimension in enumerate(info.shape):
            if isinstance(dimension, str) and dimension in self._pinned:
                size, shape[axis] = shape[axis], self._pinned[dimension]
                if size > shape[axis] or sizes.setdefault(dimension, size) != size:
                    raise InputError(
                        f"Input {name!r} has {dimension}={size}; it must be at most {shape[axis]}, "
                        "and the same in every input."
                    )
        padded = np.full(shape, self._fillers[name], array.dtype)
        padded[tuple(map(slice, array.shape))] = array
        return padded

    def _trim(self, name: str, value: Any, shorter: Mapping[str, int]) -> Any:
        axes: Sequence[Any] = self._output_axes.get(name) or self._guessable_axes(name, value)
        cuts = tuple(slice(shorter.get(axis)) for axis in axes)
        if isinstance(value, list):
            return value[cuts[0]]
        return np.require(value[(*cuts, ...)], requirements="C")

    def _guessable_axes(self, name: str, value: Any) -> Sequence[Any]:
        """The declared axes, if each is fixed or is a dimension of the inputs."""
        axes = self._declared.outputs[name].shape
        known = {axis for info in self._declared.inputs.values() for axis in info.shape} - {None}
        named = all(isinstance(axis, int) or axis in known for axis in axes)
        if named and isinstance(value, np.ndarray) and value.ndim == len(axes):
            return axes
        raise OptionsError(
            f"Output {name!r} is declared as {self._declared.outputs[name]}, which does not say "
            "where the padding went.",
            hint=f"Say it in the policy, such as output_axes={{{name!r}: ['batch', None]}}.",
        )
