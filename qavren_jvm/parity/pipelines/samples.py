"""The raw samples that both pipelines are given."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from qavren_jvm._model.data_sets import natural_order
from qavren_jvm._options import parsing
from qavren_jvm._text import counted
from qavren_jvm.errors import InputError

_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Sample(NamedTuple):
    name: str
    value: Any


def read_samples(given: Any, notes: list[str]) -> list[Sample]:
    if isinstance(given, str | os.PathLike):
        path = parsing.path(given)
        samples = list(_files(path, notes) if path.is_dir() else _lines(path, notes))
    elif isinstance(given, Iterable) and not isinstance(given, bytes | Mapping):
        if hasattr(given, "columns"):
            raise InputError(
                "A table is not a list of samples.", hint="Give its rows, or a column."
            )
        samples = [_numbered("sample", number, each) for number, each in enumerate(given, 1)]
    else:
        raise InputError(f"samples is a path or a list of samples, not a {type(given).__name__}.")
    if not samples:
        raise InputError(f"There are no samples in {given!s:.200}.")
    return samples


def _numbered(noun: str, number: int, value: Any) -> Sample:
    shown = value.name if isinstance(value, Path) else value
    if not isinstance(shown, str):
        return Sample(f"{noun} {number}", value)
    return Sample(f"{noun} {number} ({shown[:30] + '...' * (len(shown) > 30)!r})", value)


def _files(folder: Path, notes: list[str]) -> Iterator[Sample]:
    files = [each.relative_to(folder) for each in folder.rglob("*") if each.is_file()]
    shown = [each for each in files if not any(part.startswith(".") for part in each.parts)]
    if hidden := len(files) - len(shown):
        notes.append(f"Left out of the samples: {counted(hidden, 'hidden file')}.")
    for file in sorted(shown, key=lambda each: (each.parent, natural_order(each))):
        yield Sample(file.as_posix(), folder.absolute() / file)


def _lines(path: Path, notes: list[str]) -> Iterator[Sample]:
    is_json, blank = path.suffix.lower() in (".jsonl", ".ndjson"), 0
    # Not splitlines(), which also splits at characters that a sample may hold.
    lines = re.split(r"\r\n|\r|\n", _text(path).rstrip("\r\n"))
    for number, line in enumerate(lines, 1):
        if not line.strip():
            blank += 1
            continue
        try:
            value = parsing.json_document(line.encode()) if is_json else line
        except ValueError as problem:
            raise InputError(f"Line {number} of {path} is not JSON: {problem}") from problem
        yield _numbered("line", number, value)
    if blank:
        notes.append(f"Left out of the samples: {counted(blank, 'blank line')}.")


def _text(path: Path) -> str:
    hint = "Give lines of text or JSON Lines (.jsonl) in UTF-8, or a folder of files."
    if path.suffix.lower() == ".json":
        raise InputError(f"{path} is JSON, whose lines are not samples.", hint=hint)
    try:
        content = path.read_bytes()
        return content.decode("utf-16" if content.startswith(_UTF_16) else "utf-8-sig")
    except (OSError, UnicodeError) as problem:
        raise InputError(f"Cannot read the samples in {path}: {problem}", hint=hint) from problem
