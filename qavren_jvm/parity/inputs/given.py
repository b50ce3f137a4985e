"""The user's own inputs: feeds from Python, and `.npz`, `.npy`, JSON and ONNX files."""

import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from qavren_jvm._model import Signature, data_sets
from qavren_jvm._options import parsing
from qavren_jvm.errors import InputError, QavrenError
from qavren_jvm.parity.inputs.case import Case

_FORMATS = ".npz, .npy, .json, .parquet, .csv, or a folder of these or of test_data_set_N"


def cases(inputs: Any, signature: Signature) -> Iterator[Case]:
    if isinstance(inputs, str | os.PathLike):
        yield from _from_path(Path(inputs), signature)
    elif isinstance(inputs, Mapping | np.ndarray):
        yield Case("the given feed", _as_feed(inputs, signature))
    elif isinstance(inputs, Iterable):
        for index, each in enumerate(inputs):
            if isinstance(each, str | os.PathLike):
                yield from _from_path(Path(each), signature)
            else:
                yield Case(f"feed {index}", _as_feed(each, signature))
    else:
        raise InputError(f"Inputs are feeds, files or a table, not {type(inputs).__name__}.")


def _as_feed(value: Any, signature: Signature) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    if len(signature.inputs) != 1:
        raise InputError(f"The inputs need names: the model takes {list(signature.inputs)}.")
    return {next(iter(signature.inputs)): value}


def _from_path(path: Path, signature: Signature) -> Iterator[Case]:
    if folders := data_sets.find(path):
        for folder in folders:
            feed = data_sets.read(folder, "input", signature.inputs)
            yield Case(f"the folder {folder.name}", feed)
    elif path.is_dir():
        files = [file for file in path.iterdir() if file.suffix.lower() in _READERS]
        if not files:
            raise InputError(f"{path} holds no inputs.", hint=f"Give {_FORMATS}.")
        for file in sorted(files, key=data_sets.natural_order):
            yield from _from_path(file, signature)
    else:
        feeds = _read(path)
        for index, feed in enumerate(feeds):
            name = f"feed {index} of {path.name}" if len(feeds) > 1 else f"the file {path.name}"
            yield Case(name, _with_integer_keys(_as_feed(feed, signature), signature))


def _read(path: Path) -> list[Any]:
    if not (reader := _READERS.get(path.suffix.lower())):
        problem = "is of no known format" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}.", hint=f"Give {_FORMATS}.")
    try:
        return reader(path)
    except QavrenError:
        raise
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as problem:
        hint = "Arrays of objects are pickles, which are never loaded. Save text with dtype=str."
        is_pickle = isinstance(problem, ValueError) and "allow_pickle" in str(problem)
        message = f"Cannot read {path}: {problem}"
        raise InputError(message, hint=hint if is_pickle else None) from problem


def _read_numpy(path: Path) -> list[Any]:
    loaded = np.load(path, allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return [loaded]
    with loaded:
        return [loaded["arr_0"] if loaded.files == ["arr_0"] else dict(loaded)]


def _read_json(path: Path) -> list[Any]:
    document = parsing.json_document(path.read_bytes())
    is_feeds = isinstance(document, list) and all(isinstance(each, dict) for each in document)
    return list(document) if is_feeds else [document]


_READERS = {".npy": _read_numpy, ".npz": _read_numpy, ".json": _read_json}


def _with_integer_keys(feed: Mapping[str, Any], signature: Signature) -> Mapping[str, Any]:
    """JSON can write a map's keys only as text."""
    mended = dict(feed)
    for name, value in feed.items():
        info = signature.inputs.get(name)
        is_map = info and info.type.startswith("map(int64") and isinstance(value, dict)
        if is_map and all(key.removeprefix("-").isdecimal() for key in value):
            mended[name] = {int(key): item for key, item in value.items()}
    return mended
