"""What a model's signature and graph mean for a Java service."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from qavren_jvm._model import STRING, ModelProto, ModelSource, java_types, read_model
from qavren_jvm._model.external_data import external_locations
from qavren_jvm._model.graph import all_strings, ancestors
from qavren_jvm._model.signature import Signature, ValueInfo, parse_type
from qavren_jvm._report import ERROR, WARNING, Cause, Finding, Statement, risks
from qavren_jvm._text import survives_jni

_error = partial(Finding, ERROR, Cause.BINDING)
_warning = partial(Finding, WARNING, Cause.BINDING)


def zipmap_findings(signature: Signature, source: ModelSource) -> Iterator[Finding]:
    zipped = [name for name, info in signature.outputs.items() if info.type.startswith("seq(map")]
    model = read_model(source) if zipped else None
    for name in zipped:
        yield _warning(_zipmap(name, model), output=name)


def _zipmap(output: str, model: ModelProto | None) -> Statement:
    """Of the exporters that make one, only skl2onnx has an option that turns it off for all."""
    if model is None:
        return risks.ZipMapOutput(output)
    if model.producer_name == "skl2onnx":
        return risks.ZipMapOfSklearn(output)
    for node in reversed(ancestors(model, [output])):
        if node.op_type == "ZipMap":
            position = [value.name for value in model.graph.output].index(output)
            return risks.ZipMapOfTensor(output, node.input[0], position)
    return risks.ZipMapOutput(output)


def signature_findings(signature: Signature) -> Iterator[Finding]:
    for name, info in signature.inputs.items():
        if java_types.is_sparse(info):  # Java can feed and read these, though we cannot
            continue
        if obstacle := java_types.input_obstacle(info):
            yield _error(risks.InputOutOfReach(name, obstacle))
        elif info.optional:
            yield _warning(risks.OptionalInput(name))
    for name, info in signature.outputs.items():
        if java_types.is_sparse(info):
            continue
        if obstacle := java_types.output_obstacle(info):
            yield _error(risks.OutputOutOfReach(name, obstacle))
        elif reader := java_types.java_type(info.value_type.element).unsigned_reader:
            yield _warning(risks.UnsignedOutput(name, reader))
    for info in (*signature.inputs.values(), *signature.outputs.values()):
        yield from _size_findings(info)
    if texts := [name for name, info in signature.inputs.items() if _holds_text(info)]:
        yield _warning(risks.TextInputs(texts))


def graph_findings(model: ModelProto, source: ModelSource) -> Iterator[Finding]:
    if altered := next((text for text in all_strings(model) if not survives_jni(text)), None):
        yield _error(risks.UnreachableString(altered))
    if files := external_locations(model):
        yield _warning(risks.ExternalWeights(", ".join(files)))
    if isinstance(source.location, Path) and not survives_jni(str(source.location)):
        yield _warning(risks.UnreachablePath(source.location))


def _holds_text(info: ValueInfo) -> bool:
    value_type = parse_type(info.type)
    return value_type is not None and value_type.element is STRING


def _size_findings(info: ValueInfo) -> Iterator[Finding]:
    if not (value_type := parse_type(info.type)):
        return
    fixed = tuple(size for size in info.shape if isinstance(size, int))
    size = value_type.element.stored_size(fixed)
    if size > (limit := java_types.JAVA_BUFFER_BYTES):
        yield _error(risks.TooLarge(info.name, size / 2**30))
    elif len(fixed) < len(info.shape) and size * 256 > limit:
        yield _warning(risks.MayGrowTooLarge(info.name, limit // size))
