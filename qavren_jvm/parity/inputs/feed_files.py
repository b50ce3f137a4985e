"""Files that hold whole feeds: `.npz`, `.npy`, JSON and ONNX's `test_data_set_N` folders."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from qavren_jvm._model import Feed, Signature, data_sets
from qavren_jvm._options import parsing
from qavren_jvm.errors import InputError
from qavren_jvm.parity.inputs.case import Case, LeftOut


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


def from_json(path: Path, name: str, signature: Signature) -> list[Case]:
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
            _with_integer_keys(as_feed(feed, signature), signature),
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


def _with_integer_keys(feed: Feed, signature: Signature) -> Feed:
    """JSON can write a map's keys only as text."""
    mended = dict(feed)
    for name, value in feed.items():
        info = signature.inputs.get(name)
        is_map = info and info.type.startswith("map(int64") and isinstance(value, dict)
        if is_map and all(map(_is_integer, value)):
            mended[name] = {int(key): item for key, item in value.items()}
    return mended


def _is_integer(key: str) -> bool:
    return key.removeprefix("-").isdecimal() and len(key) <= len(str(-(2**63)))
