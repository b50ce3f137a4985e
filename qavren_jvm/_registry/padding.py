"""Pads smaller inputs up to a model's fixed shapes, and trims its outputs back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qavren_jvm._model import Array, Feed, Signature, ValueInfo, conform
from qavren_jvm._model.dtypes import STRING
from qavren_jvm._registry.policy import ModelPolicy
from qavren_jvm.errors import InputError, OptionsError

NAME_THE_AXIS = (
    "An axis with no name cannot be overridden. Name it in the model first: with the onnx package, "
    "set its dim_param in graph.input and graph.output."
)


class Padding:
    """A policy's padding, checked against the signature that the model's file declares."""

    def __init__(self, declared: Signature, sizes: Mapping[str, int], policy: ModelPolicy) -> None:
        """`sizes` are those of the overridden dimensions."""
        self.declared, self._sizes, self._output_axes = declared, sizes, policy.output_axes
        shapes = (info.shape for info in declared.inputs.values())
        self._dimensions = {size for shape in shapes for size in shape if isinstance(size, str)}
        _require_known("pad_values", policy.pad_values, declared.inputs)
        _require_known("output_axes", policy.output_axes, declared.outputs)
        self._fillers = {
            name: _filler(declared.inputs[name], value) for name, value in policy.pad_values.items()
        }
        self._padded = {size for name in self._fillers for _, size in self._overridden_axes(name)}
        if not self._padded:
            found = {name: str(declared.inputs[name]) for name in self._fillers}
            is_unnamed = any(None in declared.inputs[name].shape for name in self._fillers)
            remedy = "Override a dimension of an input that has a pad value."
            raise OptionsError(
                f"There is nothing to pad: pad_values names {found}, and "
                f"free_dimension_overrides names {sorted(sizes)}.",
                hint=f"{remedy} {NAME_THE_AXIS}" if is_unnamed else remedy,
            )
        for name, axes in policy.output_axes.items():
            if fault := self._fault_in(axes, declared.outputs[name]):
                raise OptionsError(
                    f"output_axes has {list(axes)} for {name!r}, a {declared.outputs[name]}, "
                    f"but {fault}.",
                    hint=f"For each axis, give one of {sorted(self._dimensions)} or None.",
                )

    def shorter(self, feed: Feed) -> dict[str, int]:
        """The dimensions in which a conformed feed needs padding, with the sizes that it has."""
        found: dict[str, int] = {}
        for name, value in feed.items():
            for axis, dimension in self._overridden_axes(name):
                size, full = value.shape[axis], self._sizes[dimension]
                if size > full or found.setdefault(dimension, size) != size:
                    raise InputError(
                        f"Input {name!r} has {dimension}={size}; it must be at most {full}, "
                        "and the same in every input."
                    )
                if size < full and name not in self._fillers:
                    raise InputError(
                        f"Input {name!r} needs padding, but pad_values has none for it."
                    )
        return {name: size for name, size in found.items() if size < self._sizes[name]}

    def pad(self, name: str, value: Any) -> Any:
        full = {axis: self._sizes[dimension] for axis, dimension in self._overridden_axes(name)}
        if all(value.shape[axis] == size for axis, size in full.items()):
            return value
        shape = [full.get(axis, size) for axis, size in enumerate(value.shape)]
        padded = np.full(shape, self._fillers[name], value.dtype)
        padded[tuple(map(slice, value.shape))] = value
        return padded

    def trim(self, name: str, value: Any, shorter: Mapping[str, int]) -> Any:
        if value is None:  # an optional output
            return None
        if name in self._output_axes:
            self._require_none_overlooked(name, value, shorter)
            return self._cut(name, value, self._output_axes[name], shorter)
        info = self.declared.outputs[name]
        if not (isinstance(value, np.ndarray) and self._says_where(info, value, shorter)):
            raise OptionsError(
                f"Output {name!r} is declared as {info}, which does not say "
                "where the padding went.",
                hint=f"Say it in the policy, such as output_axes={{{name!r}: ['batch', None]}}.",
            )
        return self._cut(name, value, info.shape, shorter)

    def lacks(self, output: str, dimension: str) -> bool:
        """Whether an output has no such axis, and the policy does not vouch for it."""
        shape = self.declared.outputs[output].shape
        return dimension not in shape and output not in self._output_axes

    def variants(self, feed: Feed, dimension: str) -> dict[str, tuple[Array, Array]]:
        """Each input that has the dimension: repeated to fill it, and as pad values alone."""
        found = {}
        for name, value in feed.items():
            shape = self.declared.inputs[name].shape
            if dimension in shape:
                room = self._sizes[dimension] - value.shape[shape.index(dimension)]
                repeated = np.pad(value, [(0, room * (own == dimension)) for own in shape], "wrap")
                found[name] = repeated, np.full_like(value, self._fillers[name])
        return found

    def _overridden_axes(self, name: str) -> Iterator[tuple[int, str]]:
        for axis, size in enumerate(self.declared.inputs[name].shape):
            if isinstance(size, str) and size in self._sizes:
                yield axis, size

    def _fault_in(self, axes: Sequence[str | None], info: ValueInfo) -> str | None:
        if unknown := [axis for axis in axes if axis is not None and axis not in self._dimensions]:
            return f"the inputs have no dimension {unknown[0]!r}"
        # An export without dynamic outputs declares the shape of its example, or none at all.
        if all(isinstance(size, int) for size in info.shape):
            return None
        if len(axes) != len(info.shape):
            return f"its rank is {len(info.shape)}"
        overrides = set(self._sizes.items())
        for index, (axis, own) in enumerate(zip(axes, info.shape, strict=True)):
            if isinstance(own, int) and axis in self._padded and own != self._sizes[axis]:
                return f"axis {index} has the size {own}, and {axis} is {self._sizes[axis]}"
            # Exports do misname axes, but only a size could show that.
            if axis in self._padded and own != axis and (own, self._sizes[axis]) in overrides:
                return (
                    f"the model calls axis {index} {own!r}. If the model is wrong, "
                    f"override {own} and {axis} with different sizes"
                )
        return None

    def _require_none_overlooked(self, name: str, value: Any, shorter: Mapping[str, int]) -> None:
        """Exports do misname axes, so a declared name counts only where the size bears it out."""
        info, axes = self.declared.outputs[name], self._output_axes[name]
        shape = value.shape if isinstance(value, np.ndarray) else ()
        full = {(dimension, self._sizes[dimension]) for dimension in shorter}
        for index, (axis, own, size) in enumerate(zip(axes, info.shape, shape, strict=False)):
            if axis not in self._padded and (own, size) in full:
                raise OptionsError(
                    f"output_axes has {axis!r} for axis {index} of {name!r}, a {info}, "
                    "which would leave its padding in.",
                    hint=f"Give {own!r} there.",
                )

    def _says_where(self, info: ValueInfo, value: Array, shorter: Mapping[str, int]) -> bool:
        """Whether each axis is a dimension of the inputs, or has a size that is no padding."""
        unplaced = {self._sizes[name] for name in shorter if name not in info.shape}
        return value.ndim == len(info.shape) and all(
            own in self._dimensions or (own == size and size not in unplaced)
            for own, size in zip(info.shape, value.shape, strict=True)
        )

    def _cut(self, name: str, value: Any, axes: Sequence[Any], shorter: Mapping[str, int]) -> Any:
        """A sequence has one axis. Any further ones are those of its items."""
        shape = (len(value),) if isinstance(value, list) else np.shape(value)
        own = axes[:1] if isinstance(value, list) else axes
        if len(own) != len(shape) or any(
            axis in shorter and size != self._sizes[axis]
            for axis, size in zip(own, shape, strict=True)
        ):
            full = {dimension: self._sizes[dimension] for dimension in shorter}
            raise OptionsError(
                f"The padding cannot be cut off output {name!r}: its shape is {list(shape)}, "
                f"which is not {list(axes)} with {full}.",
                hint="Correct output_axes. An axis that is a multiple or a part of a padded "
                "dimension cannot be trimmed; leave that output out of the run.",
            )
        cuts = tuple(slice(shorter.get(axis)) for axis in own)
        if isinstance(value, list):
            items, inner = value[cuts[0]], axes[1:]
            return [self._cut(name, item, inner, shorter) for item in items] if inner else items
        return np.require(value[cuts], requirements="C") if cuts else value


def _require_known(option: str, given: Mapping[str, Any], known: Mapping[str, ValueInfo]) -> None:
    if unknown := given.keys() - known.keys():
        raise OptionsError(f"{option} names {sorted(unknown)}, but the model has {list(known)}.")


def _filler(info: ValueInfo, value: Any) -> Array:
    if info.value_type.kind != "tensor":
        raise OptionsError(f"pad_values names {info.name!r}, but a {info.type} cannot be padded.")
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    try:
        filler: Array = conform(replace(info, shape=()), plain)
    except InputError as error:
        kind = "text" if info.value_type.element is STRING else "a number"
        raise OptionsError(
            f"The pad value of {info.name!r}, {value!r}, is not {kind} that a {info.type} can hold."
        ) from error
    if filler.size != 1:
        raise OptionsError(f"The pad value of {info.name!r} must be one value, not {value!r}.")
    return filler.reshape(())
