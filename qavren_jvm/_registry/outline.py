"""Reads a model without its weights.

A model is checked before there is room for it, and parsing all of it takes twice its size.
"""

from typing import BinaryIO

from qavren_jvm._model import ModelProto, ModelSource, read_model

_WHOLE_MODEL_BYTES = 1 << 20
_WHOLE_FIELD_BYTES = 1 << 12

# Field numbers of onnx.proto: the ways from a model down to a tensor,
_HOLDS = {
    "model": {7: "graph"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph"},
    "tensor": {},
}
# a tensor's values,
_VALUES = {4, 5, 6, 7, 9, 10, 11}
# and an attribute's lists, in which each of millions of items may be a field of its own.
_LISTS = {7, 8, 9}
_MARKED_EXTERNAL = b"\x70\x01"  # data_location = EXTERNAL

_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def read_outline(source: ModelSource) -> ModelProto | None:
    """The model, with each large tensor marked as external. None if it is not ONNX protobuf."""
    if source.size <= _WHOLE_MODEL_BYTES:
        return read_model(source)
    try:
        with source.open() as stream:
            content = _without_values(stream, source.size, "model")
    except (ValueError, RecursionError):
        return None
    return read_model(ModelSource(content, len(content)))


def _without_values(stream: BinaryIO, end: int, kind: str) -> bytes:
    """The message that runs from the stream's position to `end`."""
    kept = bytearray()
    while (start := stream.tell()) < end:
        tag = _read_varint(stream)
        number, wire_type = tag >> 3, tag & 7
        size = _read_size(stream, wire_type)
        stop = stream.tell() + size
        if not number or stop > end:
            raise ValueError("not a field of this message")
        inner = _HOLDS[kind].get(number) if wire_type == _DELIMITED else None
        if inner and size > _WHOLE_FIELD_BYTES:
            content = _without_values(stream, stop, inner)
            kept += _varint(tag) + _varint(len(content)) + content
        elif kind == "tensor" and number in _VALUES:
            stream.seek(stop)
        else:
            stream.seek(start)
            kept += stream.read((end if kind == "attribute" and number in _LISTS else stop) - start)
    return bytes(kept + _MARKED_EXTERNAL if kind == "tensor" else kept)


def _read_size(stream: BinaryIO, wire_type: int) -> int:
    """How many bytes of the field are left after this call."""
    if wire_type in _FIXED_SIZES:
        return _FIXED_SIZES[wire_type]
    if wire_type not in (_VARINT, _DELIMITED):
        raise ValueError("no wire type that ONNX uses")
    number = _read_varint(stream)
    return number if wire_type == _DELIMITED else 0


def _read_varint(stream: BinaryIO) -> int:
    number = 0
    for shift in range(0, 64, 7):
        if not (byte := stream.read(1)):
            break
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return number
    raise ValueError("a number without an end")


def _varint(number: int) -> bytes:
    low, rest = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + _varint(rest) if rest else bytes([low])
