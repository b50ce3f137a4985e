"""String tensors in true UTF-8. JNI's own encoding changes emoji and NUL."""

import array
import ctypes
import math
from itertools import pairwise

import numpy as np

from qavren_jvm._backends.jvm.capi.table import CApi
from qavren_jvm._model import Array
from qavren_jvm._model.memory import address_of
from qavren_jvm.errors import RunError

_FEW = 32  # below this, a Python loop beats setting up NumPy


def fill(api: CApi, tensor: int, strings: list[str]) -> None:
    joined = "\0".join(strings)
    if joined.count("\0") >= len(strings):
        return _fill_each(api, tensor, strings)
    encoded = joined.encode()  # Python ends it with a NUL too, so it holds one C string per item
    if len(strings) < _FEW:
        pointers = (ctypes.c_char_p * len(strings))(*encoded.split(b"\0"))
        return api.call("FillStringTensor", tensor, pointers, len(strings))
    content = np.frombuffer(encoded, np.uint8)
    starts = np.concatenate(([-1], np.flatnonzero(content == 0))) + (address_of(content) + 1)
    return api.call("FillStringTensor", tensor, address_of(starts), len(strings))


def _fill_each(api: CApi, tensor: int, strings: list[str]) -> None:
    for index, encoded in enumerate(map(str.encode, strings)):
        target = api.get("GetResizedStringTensorElementBuffer", tensor, index, len(encoded))
        ctypes.memmove(target, encoded, len(encoded))


def read(api: CApi, tensor: int, shape: list[int]) -> Array:
    count = math.prod(shape)
    if not count:
        return np.empty(shape, object)
    size = api.get("GetStringTensorDataLength", tensor)
    starts = array.array("q", bytes(8 * count))
    content = array.array("B", bytes(size + 1))  # never empty, which would have no address
    buffers = (content.buffer_info()[0], size, starts.buffer_info()[0], count)
    api.call("GetStringTensorContent", tensor, *buffers)
    try:
        strings = _split(content.tobytes()[:size], starts)
    except UnicodeDecodeError as problem:
        raise RunError(f"The model gave a string that is not UTF-8: {problem}") from problem
    return np.fromiter(strings, object, count).reshape(shape)


def _split(content: bytes, starts: "array.array[int]") -> list[str]:
    if len(starts) < _FEW or b"\0" in content:
        return [content[start:end].decode() for start, end in pairwise([*starts, None])]
    is_text = np.ones(len(content) + len(starts) - 1, bool)
    is_text[np.asarray(starts)[1:] + np.arange(len(starts) - 1)] = False
    separated = np.zeros(len(is_text), np.uint8)
    separated[is_text] = np.frombuffer(content, np.uint8)
    return str(separated.data, "utf-8").split("\0")
