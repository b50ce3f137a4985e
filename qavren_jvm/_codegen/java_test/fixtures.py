"""One case as a file, which `Fixture.java` reads with a `DataInputStream`.

A file holds the case's name, its inputs and its outputs. Each value has a name and a kind, and each
output is followed by the figures of its allowance. Numbers are big-endian, and text is UTF-8 after
its length.
"""

import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from qavren_jvm._codegen.java_test.fields import Field
from qavren_jvm._model import Array
from qavren_jvm.parity.inputs.case import Case

_STORED_AS = {
    "float": ">f4",
    "double": ">f8",
    "boolean": "?",
    "byte": "i1",
    "short": ">i2",
    "int": ">i4",
    "long": ">i8",
}


def encode(
    case: Case,
    inputs: Sequence[Field],
    outputs: Sequence[Field],
    expected: Mapping[str, Any],
    allowances: Mapping[str, Sequence[float]],
) -> bytes:
    fed = [each for each in inputs if case.feed.get(each.info.name) is not None]
    parts = [_text(case.name), _count(len(fed))]
    for each in fed:
        parts += [_text(each.info.name), *_value(case.feed[each.info.name], each.primitive)]
    parts.append(_count(len(outputs)))
    for each in outputs:
        name = each.info.name
        parts += [_text(name), *_value(expected[name], each.primitive)]
        parts.append(np.array(allowances[name], ">f8").tobytes())
    return b"".join(parts)


def tensors_in(value: Any) -> list[Array]:
    """The maps of a ZipMap count as one matrix."""
    if isinstance(value, np.ndarray):
        return [value]
    if _is_zipmap(value):
        return [np.array([[each[key] for key in value[0]] for each in value], np.float32)]
    return list(value)


def _is_zipmap(value: list[Any]) -> bool:
    return bool(value) and isinstance(value[0], dict)


def _value(value: Any, primitive: str) -> Iterator[bytes]:
    if isinstance(value, np.ndarray):
        yield _text("tensor")
    elif _is_zipmap(value):
        keys = np.array(list(value[0]), object)
        yield _text("maps")
        yield from _tensor(keys, "String" if isinstance(keys[0], str) else "long")
    else:
        yield _text("sequence") + _count(len(value))
    for tensor in tensors_in(value):
        yield from _tensor(tensor, primitive)


def _tensor(array: Array, primitive: str) -> Iterator[bytes]:
    yield _text(primitive) + _count(array.ndim) + np.array(array.shape, ">i8").tobytes()
    if primitive in _STORED_AS:
        stored = np.dtype(_STORED_AS[primitive])
        yield array.astype(stored.newbyteorder("=")).astype(stored).tobytes()
    else:
        yield from (_text(str(each)) for each in array.flat)


def _count(count: int) -> bytes:
    return struct.pack(">i", count)


def _text(text: str) -> bytes:
    encoded = text.encode(errors="backslashreplace")  # a file's name may not be UTF-8
    return _count(len(encoded)) + encoded
