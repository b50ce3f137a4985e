"""Reads one run of a recording, checking each file against what the recorder said of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qavren_jvm._model import STRING, ValueType, data_sets, protos
from qavren_jvm._options import parsing
from qavren_jvm.errors import InputError, RecordingError
from qavren_jvm.recording.files import inside, naming, read_json, verify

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
        facts = read_json(path)
        fields = {
            **dict.fromkeys(("error", "thread", "tag"), str),
            **dict.fromkeys(("started", "seconds"), float),
            **dict.fromkeys(("changed_inputs", "unrecorded_inputs", "unrecorded_outputs"), _names),
        }
        known: dict[str, Any] = {
            key: parse(facts[key]) for key, parse in fields.items() if facts.get(key) is not None
        }
        return Run(folder.name, {}, {}, calls=calls_in(facts), **known)


def read_run(folder: Path) -> Run:
    with naming(path := inside(folder, RUN_MANIFEST)):
        facts = read_json(path)
        checksums = {str(name): int(crc) for name, crc in facts["crc32"].items()}
        types = {name: _CONTAINERS[kind] for name, kind in facts.get("containers", {}).items()}
    names = checksums.keys() | {file.name for file in folder.glob("*.pb")}
    inputs, outputs = dict[str, Any](), dict[str, Any]()
    for file in sorted((inside(folder, name) for name in names), key=data_sets.natural_order):
        verify(file, checksums.get(file.name))
        value_type = types.get(file.name) if "containers" in facts else _type_in_format_1(file)
        try:
            name, value = protos.read_file(file, value_type)
        except InputError as error:
            raise RecordingError(error.message) from error
        (inputs if file.name.startswith("input_") else outputs)[name] = value
    return replace(read_facts(folder), inputs=inputs, outputs=outputs)


def calls_in(manifest: Mapping[str, Any]) -> tuple[Call, ...]:
    calls = manifest["calls"]
    return tuple(Call(parsing.text(call["method"]), tuple(call["arguments"])) for call in calls)


def _names(names: Any) -> tuple[str, ...]:
    return tuple(map(str, names))


def _type_in_format_1(file: Path) -> ValueType | None:
    """A sequence begins with its name, and a tensor never does. Java has no lone map to record."""
    with file.open("rb") as content:
        return _CONTAINERS["sequence"] if content.read(1) == b"\n" else None
