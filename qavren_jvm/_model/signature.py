"""What a model takes and gives, and what it says about itself."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np

from qavren_jvm._model.dtypes import BY_NAME, STRING, ElementType
from qavren_jvm.errors import InputError, UnsupportedError

Shape: TypeAlias = tuple[int | str | None, ...]


@dataclass(frozen=True, eq=False)
class ValueType:
    """A parsed type such as `seq(map(int64,tensor(float)))`."""

    kind: str
    """`tensor`, `seq` or `map`."""
    element: ElementType
    """The type of the innermost values."""
    key: ElementType | None = None
    item: "ValueType | None" = None

    @cached_property
    def is_flat(self) -> bool:
        """Whether this is a tensor with the same bytes in NumPy as in the engine."""
        return self.kind == "tensor" and self.element is not STRING and not self.element.is_packed


@cache
def parse_type(text: str) -> ValueType | None:
    """The type of the value that crosses, or None for one that cannot, such as a sparse tensor."""
    kind, _, inner = text.removesuffix(")").partition("(")
    if kind == "optional":
        return parse_type(inner)
    if kind == "tensor" and inner in BY_NAME:
        return ValueType(kind, BY_NAME[inner])
    if kind == "seq" and (item := parse_type(inner)):
        return ValueType(kind, item.element, item=item)
    key, _, value = inner.partition(",")
    if kind == "map" and (item := parse_type(value)):
        return ValueType(kind, item.element, key=BY_NAME[key])
    return None


@dataclass(frozen=True)
class ValueInfo:
    """One input or output of a model."""

    name: str
    type: str
    """As ONNX Runtime writes it: `tensor(float)`, `seq(map(int64,tensor(float)))`."""
    shape: Shape
    """Sizes, names and None. Empty for a scalar, an unknown rank, a sequence and a map."""

    @cached_property
    def value_type(self) -> ValueType:
        if parsed := parse_type(self.type):
            return parsed
        raise UnsupportedError(
            f"{self.name!r} is a {self.type}, which has no NumPy form.",
            hint="Export the model with a dense tensor there, or leave it out of `outputs=`.",
        )

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of a tensor's elements, or of the innermost values of a sequence or map."""
        return self.value_type.element.dtype

    @cached_property
    def ready_form(self) -> tuple[np.dtype[Any] | None, int | None, tuple[tuple[int, int], ...]]:
        """The dtype, rank and fixed sizes of an array that needs no conversion, if any does."""
        is_plain = self.value_type.kind == "tensor" and self.dtype.kind not in "bO"
        fixed = tuple((axis, size) for axis, size in enumerate(self.shape) if isinstance(size, int))
        # The engine reports an unknown rank as it does a scalar, so neither can be checked.
        return self.dtype if is_plain else None, len(self.shape) or None, fixed

    @cached_property
    def optional(self) -> bool:
        return self.type.startswith("optional")

    def __str__(self) -> str:
        sizes = ", ".join("?" if size is None else str(size) for size in self.shape)
        return f"{self.type}[{sizes}]" if sizes else self.type


@dataclass(frozen=True)
class Signature:
    inputs: Mapping[str, ValueInfo]
    outputs: Mapping[str, ValueInfo]
    overridable_initializers: Mapping[str, ValueInfo]

    def select(self, names: Iterable[str] | None) -> list[ValueInfo]:
        """The named outputs, or all of them, in the model's order."""
        if names is None:
            return list(self.outputs.values())
        wanted = set(names)
        if unknown := wanted - self.outputs.keys():
            raise InputError(
                f"Unknown outputs {sorted(unknown, key=str)}; the model has {list(self.outputs)}."
            )
        if not wanted:
            raise InputError(f"No output was asked for; the model has {list(self.outputs)}.")
        return [info for name, info in self.outputs.items() if name in wanted]


@dataclass(frozen=True)
class ModelMetadata:
    producer: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom: Mapping[str, str]
