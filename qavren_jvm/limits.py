"""What ONNX Runtime's public Java API cannot carry."""

from qavren_jvm.signature import ValueInfo, parse_type

JAVA_BUFFER_BYTES = 2**31 - 1 - 64
_READABLE_IN_SEQUENCES = {"double", "float", "int64", "string"}
_LAST_TYPE_THAT_JAVA_NAMES = 20


def plain_input_obstacle(info: ValueInfo) -> str | None:
    value_type = parse_type(info.type)
    if value_type is None:
        return "only dense tensors are supported"
    if value_type.kind != "tensor":
        return "Java cannot build a sequence or a map"
    if value_type.element.java_name is None:
        return f"Java cannot build a {value_type.element.name} tensor"
    return None


def plain_output_obstacle(info: ValueInfo) -> str | None:
    value_type = parse_type(info.type)
    if value_type is None:
        return "only dense tensors are supported"
    if info.optional:
        return "an empty optional output crashes Java"
    if value_type.element.id > _LAST_TYPE_THAT_JAVA_NAMES:
        return f"Java reads a {value_type.element.name} tensor as empty"
    if value_type.item and value_type.element.name not in _READABLE_IN_SEQUENCES:
        return f"Java cannot read a sequence of {value_type.element.name}"
    return None
