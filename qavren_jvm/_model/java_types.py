"""How ONNX Runtime's public Java API holds each type, and what it cannot carry."""

from dataclasses import dataclass

from qavren_jvm._model.dtypes import ElementType
from qavren_jvm._model.signature import ValueInfo, parse_type

JAVA_BUFFER_BYTES = 2**31 - 1 - 64


@dataclass(frozen=True)
class JavaType:
    primitive: str
    """What `getValue()` gives arrays of."""
    constant: str | None = None
    """The `OnnxJavaType` with which such a tensor is built, if it can be."""
    buffer: str | None = None
    """The typed view to build it from. Before 1.20, Java mis-sizes a plain `ByteBuffer`."""
    boxed: str | None = None
    """Its class in a map. Only such types can be read from a sequence."""
    unsigned_reader: str | None = None


JAVA_TYPES = {
    "float": JavaType("float", "FLOAT", "asFloatBuffer", "Float"),
    "double": JavaType("double", "DOUBLE", "asDoubleBuffer", "Double"),
    "float16": JavaType("float", "FLOAT16"),
    "bfloat16": JavaType("float", "BFLOAT16"),
    "bool": JavaType("boolean", "BOOL"),
    "string": JavaType("String", "STRING", boxed="String"),
    "int8": JavaType("byte", "INT8"),
    "int16": JavaType("short", "INT16", "asShortBuffer"),
    "int32": JavaType("int", "INT32", "asIntBuffer"),
    "int64": JavaType("long", "INT64", "asLongBuffer", "Long"),
    "uint8": JavaType("byte", "UINT8", unsigned_reader="Byte.toUnsignedInt"),
    "uint16": JavaType("short", unsigned_reader="Short.toUnsignedInt"),
    "uint32": JavaType("int", unsigned_reader="Integer.toUnsignedLong"),
    "uint64": JavaType("long", unsigned_reader="Long.toUnsignedString"),
}
_LAST_TYPE_THAT_JAVA_NAMES = 20
_NOT_CARRIED = "qavren-jvm carries only dense tensors, and sequences and maps of them"


def java_type(element: ElementType) -> JavaType:
    return JAVA_TYPES.get(element.name, JavaType("none"))


def is_sparse(info: ValueInfo) -> bool:
    return info.type.startswith("sparse_tensor")


def java_class(info: ValueInfo) -> str:
    """What `getValue()` returns, or for a sparse tensor the class that holds it."""
    if is_sparse(info):
        return "OnnxSparseTensor"
    if not (value_type := parse_type(info.type)):
        return "none"
    element = java_type(value_type.element)
    if value_type.item:
        return f"List<{'OnnxMap' if value_type.item.key else 'OnnxTensor'}>"
    if value_type.key:
        return f"Map<{java_type(value_type.key).boxed}, {element.boxed}>"
    return element.primitive + "[]" * len(info.shape) * (value_type.element.name in JAVA_TYPES)


def input_obstacle(info: ValueInfo) -> str | None:
    value_type = parse_type(info.type)
    if value_type is None:
        return _NOT_CARRIED
    if value_type.kind != "tensor":
        return "Java cannot build a sequence or a map"
    if java_type(value_type.element).constant is None:
        return f"Java cannot build a {value_type.element.name} tensor"
    return None


def output_obstacle(info: ValueInfo) -> str | None:
    value_type = parse_type(info.type)
    if value_type is None:
        return _NOT_CARRIED
    if info.optional:
        return "an empty optional output crashes Java"
    if value_type.element.id > _LAST_TYPE_THAT_JAVA_NAMES:
        return f"Java reads a {value_type.element.name} tensor as empty"
    if value_type.item and not java_type(value_type.element).boxed:
        return f"Java cannot read a sequence of {value_type.element.name}"
    return None
