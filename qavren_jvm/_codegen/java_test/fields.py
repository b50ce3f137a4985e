"""How the generated class holds each of the model's inputs and outputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from qavren_jvm._codegen.java_test import java_source
from qavren_jvm._model import ElementType, ValueInfo
from qavren_jvm._model.java_types import JAVA_TYPES, input_obstacle, java_type, output_obstacle
from qavren_jvm.errors import UnsupportedError

_UNSIGNED_OUTPUTS = {"uint8": "int", "uint16": "int", "uint32": "long", "uint64": "BigInteger"}


@dataclass(frozen=True)
class Field:
    info: ValueInfo
    name: str
    primitive: str
    """What the innermost values are in Java."""

    @property
    def java_type(self) -> str:
        item, tensor = self.info.value_type.item, f"Tensor<{self.primitive}[]>"
        if item and item.key:
            return f"List<Map<{self.key_class}, Float>>"
        return f"List<{tensor}>" if item else tensor

    @property
    def key_class(self) -> str | None:
        """Of a ZipMap's keys."""
        item = self.info.value_type.item
        return java_type(item.key).boxed if item and item.key else None

    @property
    def method(self) -> str:
        """The method of `Feed` or `Results` for this type of tensor."""
        return f"{self.info.value_type.element.name}s"


def input_fields(inputs: Mapping[str, ValueInfo]) -> list[Field]:
    return _fields(inputs, input_obstacle, lambda element: java_type(element).primitive)


def output_fields(outputs: Mapping[str, ValueInfo]) -> list[Field]:
    def primitive(element: ElementType) -> str:
        return _UNSIGNED_OUTPUTS.get(element.name, java_type(element).primitive)

    return _fields(outputs, lambda info: output_obstacle(info) or _unwritten(info), primitive)


def _unwritten(info: ValueInfo) -> str | None:
    whole = info.value_type
    is_zipmap = whole.item and whole.item.key and whole.element.name == "float"
    if whole.element.name in JAVA_TYPES and (is_zipmap or (whole.item or whole).kind == "tensor"):
        return None
    return "java-test has no reader for that type"


def _fields(
    infos: Mapping[str, ValueInfo],
    obstacle: Callable[[ValueInfo], str | None],
    primitive: Callable[[ElementType], str],
) -> list[Field]:
    for info in infos.values():
        if why := obstacle(info):
            raise UnsupportedError(
                f"No Java can be written for {info.name!r}, a {info.type}: {why}.",
                hint="Export the model with another type there.",
            )
    names = java_source.field_names(map(java_source.crossing_jni, infos))
    pairs = zip(infos.values(), names, strict=True)
    return [Field(info, name, primitive(info.value_type.element)) for info, name in pairs]
