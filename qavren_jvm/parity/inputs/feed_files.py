"""Files that hold whole feeds: `.npz`, `.npy`, JSON and ONNX's `test_data_set_N` folders."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from qavren_jvm._model import Feed, Signature, ValueInfo, data_sets, is_float
from qavren_jvm._options import parsing
from qavren_jvm.errors import InputError
from qavren_jvm.parity.inputs.case import Case, LeftOut
from qavren_jvm.parity.inputs.notes import Notes


def as_feed(value: Any, signature: Signature) -> Feed:
    if isinstance(value, Mapping):
        return value
    if len(signature.inputs) != 1:
        raise InputError(f"The inputs need names: the model takes {list(signature.inputs)}.")
    return {next(iter(signature.inputs)): value}


def from_numpy(path: Path, name: str, signature: Signature) -> Case:
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            if not isinstance(loaded, np.ndarray):
                loaded = loaded["arr_0"] if loaded.files == ["arr_0"] else dict(loaded)
    except Exception as problem:  # zipfile, zlib and NumPy's parser raise a dozen unrelated types
        raise InputError(
            f"It cannot be read: {problem}",
            hint="Save it with numpy.savez, and text with dtype=str. "
            "Arrays of objects are pickles, which are never loaded.",
        ) from problem
    return Case(f"the file {name}", as_feed(loaded, signature))


def from_json(path: Path, name: str, signature: Signature, notes: Notes) -> list[Case]:
    try:
        document = parsing.json_document(path.read_bytes())
    except (OSError, ValueError, MemoryError) as problem:
        raise InputError(f"It cannot be read as JSON: {problem}") from problem
    if document == []:
        raise InputError("It holds no feeds.")
    is_feeds = isinstance(document, list) and all(isinstance(each, dict) for each in document)
    feeds = document if is_feeds else [document]
    return [
        Case(
            f"feed {index} of {name}" if len(feeds) > 1 else f"the file {name}",
            _decoded(as_feed(feed, signature), signature, notes),
        )
        for index, feed in enumerate(feeds)
    ]


def from_data_set(folder: Path, name: str, signature: Signature) -> Iterator[Case | LeftOut]:
    try:
        feed = data_sets.read(folder, "input", signature.inputs)
    except InputError as error:
        raise InputError(f"An input cannot be read: {error.message}") from error
    expected = None
    try:
        expected = data_sets.read(folder, "output", signature.outputs) or None
    except InputError as error:
        why = error.message.removesuffix(".")
        yield LeftOut(f"the expected outputs in {name}", why, "Save them again, or remove them.")
    yield Case(f"the folder {name}", feed, expected=expected)


def _decoded(feed: Feed, signature: Signature, notes: Notes) -> Feed:
    """JSON can write a map's keys only as text, and NaN only as null."""
    decoded = dict(feed)
    for name, info in signature.inputs.items():
        value = feed.get(name)
        if isinstance(value, dict) and info.type.startswith("map(int64"):
            if all(map(_is_integer, value)):
                decoded[name] = {int(key): item for key, item in value.items()}
        elif isinstance(value, list) and _takes_floats(info):
            items = np.array(value, object)
            if (missing := items == np.array(None)).any():
                decoded[name] = np.where(missing, np.nan, items).tolist()
                notes.add_missing(name)
    return decoded


def _takes_floats(info: ValueInfo) -> bool:
    return info.value_type.kind == "tensor" and is_float(info.value_type.element.dtype)


def _is_integer(key: str) -> bool:
    return key.removeprefix("-").isdecimal() and len(key) <= len(str(-(2**63)))
