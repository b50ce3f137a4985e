"""Reads one run of a recording, checking each file against what the recorder said of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qavren_jvm._model import STRING, ValueType, data_sets, protos
from qavren_jvm._options import parsing
from qavren_jvm.errors import InputError, RecordingError
from qavren_jvm.recording.files import inside, naming, read_json, read_verified

RUN_MANIFEST = "run.json"
# These only choose the message to parse. The types of the elements are in the file.
_CONTAINERS = {"sequence": ValueType("seq", STRING), "map": ValueType("map", STRING, key=STRING)}


@dataclass(frozen=True)
class Call:
    """A call that the application made on Java's options, or what stands for it in Python."""

    method: str
    arguments: tuple[Any, ...]

    def __str__(self) -> str:
        return f"{self.method}({', '.join(f'{each!r:.200}' for each in self.arguments)})"


@dataclass(frozen=True)
class Run:
    """Format 1 has only the name, the values and the calls."""

    name: str
    inputs: dict[str, Any]
    """As they were before the run, under the names that the application gave."""
    outputs: dict[str, Any]
    error: str | None = None
    """What the run threw."""
    started: float | None = None
    """In seconds since 1970."""
    seconds: float | None = None
    thread: str | None = None
    tag: str | None = None
    changed_inputs: tuple[str, ...] = ()
    """The inputs that held other values after the run than before it."""
    unrecorded_inputs: tuple[str, ...] = ()
    unrecorded_outputs: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()
    """On its `RunOptions`."""


def read_facts(folder: Path) -> Run:
    """The run without its values, which is quick."""
    with naming(path := inside(folder, RUN_MANIFEST)):
        return _run_of(folder, read_json(path))


def read_run(folder: Path) -> Run:
    with naming(path := inside(folder, RUN_MANIFEST)):
        run = _run_of(folder, facts := read_json(path))
        checksums = {str(name): int(crc) for name, crc in facts["crc32"].items()}
        types = {name: _CONTAINERS[kind] for name, kind in facts.get("containers", {}).items()}
        names = checksums.keys() | {each.name for each in folder.iterdir() if each.suffix == ".pb"}
    for file in sorted((inside(folder, name) for name in names), key=data_sets.natural_order):
        content = read_verified(file, checksums.get(file.name))
        value_type = types.get(file.name) if "containers" in facts else _type_in_format_1(content)
        try:
            name, value = protos.read_file(file, value_type, content)
        except InputError as error:
            raise RecordingError(error.message) from error
        (run.inputs if file.name.startswith("input_") else run.outputs)[name] = value
    return run


def _run_of(folder: Path, facts: Mapping[str, Any]) -> Run:
    fields = {
        **dict.fromkeys(("error", "thread", "tag"), str),
        **dict.fromkeys(("started", "seconds"), float),
        **dict.fromkeys(("changed_inputs", "unrecorded_inputs", "unrecorded_outputs"), _names),
    }
    known: dict[str, Any] = {
        key: parse(facts[key]) for key, parse in fields.items() if facts.get(key) is not None
    }
    return Run(folder.name, {}, {}, calls=calls_in(facts), **known)


def calls_in(manifest: Mapping[str, Any]) -> tuple[Call, ...]:
    calls = manifest["calls"]
    return tuple(Call(parsing.text(call["method"]), tuple(call["arguments"])) for call in calls)


def _names(names: Any) -> tuple[str, ...]:
    return tuple(map(str, names))


def _type_in_format_1(content: bytes) -> ValueType | None:
    """A sequence begins with its name, and a tensor never does. Java has no lone map to record."""
    return _CONTAINERS["sequence"] if content.startswith(b"\n") else None
