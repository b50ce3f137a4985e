"""What a model's signature and graph mean for a Java service."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from qavren_jvm import graph
from qavren_jvm.dtypes import STRING
from qavren_jvm.limits import JAVA_BUFFER_BYTES, plain_input_obstacle, plain_output_obstacle
from qavren_jvm.model import ModelSource
from qavren_jvm.parity.report import Finding
from qavren_jvm.signature import Signature, ValueInfo, parse_type
from qavren_jvm.text import survives_jni

if TYPE_CHECKING:
    from onnx import ModelProto

_UNSIGNED_READS = {
    "uint8": "Byte.toUnsignedInt",
    "uint16": "Short.toUnsignedInt",
    "uint32": "Integer.toUnsignedLong",
    "uint64": "Long.toUnsignedString",
}


def zipmap_findings(signature: Signature) -> Iterator[Finding]:
    for info in signature.outputs.values():
        if info.type.startswith("seq(map"):
            yield Finding(
                "warning",
                "binding",
                f"Output {info.name!r} is a ZipMap. Java reads it slowly, and not at all if empty.",
                "Export with options={'zipmap': False} to get a plain tensor.",
                output=info.name,
            )


def signature_findings(signature: Signature) -> Iterator[Finding]:
    for info in signature.inputs.values():
        if obstacle := plain_input_obstacle(info):
            hint = "Take a tensor of a type that Java has, and convert it inside the model."
            yield Finding("error", "binding", f"Input {info.name!r}: {obstacle}.", hint)
        elif info.optional:
            message = f"Input {info.name!r} is optional, which makes Java's getInputInfo() throw."
            yield Finding("warning", "binding", message, "Use getInputNames() alone.")
    for info in signature.outputs.values():
        if obstacle := plain_output_obstacle(info):
            hint = "Convert it to an ordinary tensor inside the model."
            yield Finding("error", "binding", f"Output {info.name!r}: {obstacle}.", hint)
        elif read := _UNSIGNED_READS.get(info.value_type.element.name):
            message = f"Output {info.name!r} is unsigned, and Java's arrays show it as signed."
            yield Finding("warning", "binding", message, f"Read each element through {read}.")
    for info in (*signature.inputs.values(), *signature.outputs.values()):
        yield from _size_findings(info)
    if texts := [name for name, info in signature.inputs.items() if _holds_text(info)]:
        message = f"Emoji and NUL in {texts} reach the engine altered, so they match nothing there."
        hint = "Replace such characters before inference, in training and in Java alike."
        yield Finding("warning", "binding", message, hint)
    yield from zipmap_findings(signature)


def graph_findings(model: "ModelProto", source: ModelSource) -> Iterator[Finding]:
    if altered := next((text for text in graph.all_strings(model) if not survives_jni(text)), None):
        message = (
            f"The model holds the string {altered!r:.60}, which Java can neither feed nor read."
        )
        yield Finding("error", "binding", message, "Retrain or relabel without emoji and NUL.")
    if files := graph.external_locations(model):
        message = f"The weights are in other files: {', '.join(files)}."
        hint = "Ship them beside the model, and load it by path: a byte[] cannot find them."
        yield Finding("warning", "binding", message, hint)
    if not isinstance(source.location, bytes) and not survives_jni(str(source.location)):
        hint = "Keep it under a path with no emoji."
        yield Finding("warning", "binding", "Java cannot open the model at this path.", hint)


def _holds_text(info: ValueInfo) -> bool:
    value_type = parse_type(info.type)
    return value_type is not None and value_type.element is STRING


def _size_findings(info: ValueInfo) -> Iterator[Finding]:
    if not (value_type := parse_type(info.type)):
        return
    fixed = tuple(size for size in info.shape if isinstance(size, int))
    size = value_type.element.stored_size(fixed)
    hint = "Split the tensor, or run smaller batches."
    if size > JAVA_BUFFER_BYTES:
        message = f"{info.name!r} takes {size / 2**30:.1f} GiB, and Java's limit is 2 GiB."
        yield Finding("error", "binding", message, hint)
    elif len(fixed) < len(info.shape) and size * 256 > JAVA_BUFFER_BYTES:
        most = math.floor(JAVA_BUFFER_BYTES / size)
        message = (
            f"{info.name!r} passes Java's 2 GiB limit once its free sizes multiply to over {most}."
        )
        yield Finding("warning", "binding", message, hint)
