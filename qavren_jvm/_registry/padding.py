"""Pads smaller inputs up to a model's fixed shapes, and trims its outputs back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qavren_jvm._backends import Backend
from qavren_jvm._model import Array, Feed, ModelSource, conform, declared_signature, read_model
from qavren_jvm._registry.policy import ModelPolicy
from qavren_jvm.errors import InputError, OptionsError


class PaddingBackend:
    """Another backend, whose runs are padded and trimmed."""

    def __init__(
        self, inner: Backend, source: ModelSource, sizes: Mapping[str, int], policy: ModelPolicy
    ) -> None:
        if not sizes or not (model := read_model(source)):
            raise OptionsError("pad_values needs an .onnx model and free_dimension_overrides.")
        self._inner, self._sizes = inner, sizes
        self._declared = declared = declared_signature(model)
        self._output_axes = policy.output_axes
        unknown = policy.pad_values.keys() - declared.inputs.keys()
        if unknown := unknown | (policy.output_axes.keys() - declared.outputs.keys()):
            raise OptionsError(f"The padding names {sorted(unknown)}, which the model lacks.")
        scalars = {name: replace(info, shape=()) for name, info in declared.inputs.items()}
        self._fillers = {
            name: conform(scalars[name], value, "The pad value of")
            for name, value in policy.pad_values.items()
        }

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def run(self, feed: Feed, outputs: Any, control: Any) -> dict[str, Any]:
        sizes: dict[str, int] = {}
        padded = {
            name: self._pad(name, feed[name], sizes) for name in feed if name in self._fillers
        }
        shorter = {name: size for name, size in sizes.items() if size != self._sizes[name]}
        for name in (feed.keys() & self._declared.inputs.keys()) - self._fillers.keys():
            if not shorter.keys().isdisjoint(self._declared.inputs[name].shape):
                raise InputError(f"Input {name!r} needs padding, but pad_values has none for it.")
        results = self._inner.run({**feed, **padded}, outputs, control)
        if not shorter:
            return results
        return {name: self._trim(name, value, shorter) for name, value in results.items()}

    def _pad(self, name: str, value: Any, sizes: dict[str, int]) -> Array:
        info = self._declared.inputs[name]
        array: Array = conform(info, value)
        shape = list(array.shape)
        for axis, dimension in enumerate(info.shape):
            if isinstance(dimension, str) and dimension in self._sizes:
                size, shape[axis] = shape[axis], self._sizes[dimension]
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
