"""Reads a recording, checking each file against what the recorder said of it."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qavren_jvm._model import ModelSource, PathLike, Signature, data_sets, protos
from qavren_jvm._model.external_data import stays_inside
from qavren_jvm._options import parsing
from qavren_jvm._options.settings import parse_version
from qavren_jvm.errors import InputError, QavrenError, RecordingError

FORMAT, FORMAT_VERSION = "qavren-recording", 1
MANIFEST, RUN_MANIFEST = "manifest.json", "run.json"
_MAX_MANIFEST_BYTES = 16 << 20


@dataclass(frozen=True)
class Call:
    """A call that the application made on Java's options."""

    method: str
    arguments: tuple[Any, ...]

    def __str__(self) -> str:
        return f"{self.method}({', '.join(f'{each!r:.200}' for each in self.arguments)})"


@dataclass(frozen=True)
class Run:
    name: str
    inputs: dict[str, Any]
    outputs: dict[str, Any]


@dataclass(frozen=True)
class RecordedSession:
    folder: Path
    ort_version: str
    java_version: str
    cpu: str
    model_sha256: str
    model_name: str
    """Of the file that the application loaded; empty if it loaded bytes."""
    model_files: Mapping[str, str]
    """The SHA-256 of each file that was copied, the model itself first."""
    calls: tuple[Call, ...]

    def model(self, substitute: PathLike | None = None) -> ModelSource:
        if not self.model_files and substitute is None:
            raise RecordingError(
                f"{self.folder / MANIFEST} has only the hash of its model, {self.model_sha256}.",
                hint="Give the model with --model-file.",
            )
        expected = {_inside(self.folder, name): digest for name, digest in self.model_files.items()}
        expected = expected or {Path(substitute or ""): self.model_sha256}
        for path, digest in expected.items():
            with _naming(path):
                if ModelSource.of(path).sha256() != digest:
                    raise ValueError("it is not the file that was recorded")
        return ModelSource.of(next(iter(expected)))

    def run_folders(self) -> list[Path]:
        return [_inside(self.folder, each.name) for each in data_sets.find(self.folder)]

    def runs(self, signature: Signature) -> Iterator[Run]:
        for folder in self.run_folders():
            with _naming(path := _inside(folder, RUN_MANIFEST)):
                checksums = {str(name): int(crc) for name, crc in _json(path)["crc32"].items()}
            for name in sorted(checksums.keys() | {file.name for file in folder.glob("*.pb")}):
                _verify(_inside(folder, name), checksums.get(name))
            try:
                inputs = data_sets.read(folder, "input", signature.inputs)
                yield Run(folder.name, inputs, data_sets.read(folder, "output", signature.outputs))
            except InputError as error:
                raise RecordingError(error.message) from error

    def run_calls(self) -> list[Call]:
        """The distinct calls on the `RunOptions` of any run."""
        calls: dict[str, Call] = {}
        for folder in self.run_folders():
            with _naming(path := _inside(folder, RUN_MANIFEST)):
                calls |= {str(call): call for call in _calls(_json(path))}
        return list(calls.values())

    def tensor(self, reference: Mapping[str, Any]) -> Any:
        """The tensor that an argument of a call refers to."""
        _verify(path := _inside(self.folder, reference["tensor"]), reference["crc32"])
        return protos.read_file(path)[1]


def session_folders(recording: Path) -> list[Path]:
    if (recording / MANIFEST).exists():
        return [recording]
    return sorted(recording.glob("session-*"), key=data_sets.natural_order)


def read_recording(recording: Path) -> list[RecordedSession]:
    if not (folders := session_folders(recording)):
        raise RecordingError(
            f"{recording} is not a recording: it has no {MANIFEST}, nor has a folder in it.",
            hint="Give a model's file, or a folder that `qavren-jvm record` has filled.",
        )
    checked = (each if each == recording else _inside(recording, each.name) for each in folders)
    return list(map(_session, checked))


def _session(folder: Path) -> RecordedSession:
    with _naming(path := _inside(folder, MANIFEST)):
        manifest = _json(path)
        if manifest["format"] != FORMAT or parsing.count(manifest["version"]) < 1:
            raise ValueError("it is not a recording's manifest")
        if manifest["version"] > FORMAT_VERSION:
            raise RecordingError(
                f"{path} has format version {manifest['version']}; this release reads up to "
                f"{FORMAT_VERSION}.",
                hint="Upgrade qavren-jvm.",
            )
        model = manifest["model"]
        texts = [manifest["ort_version"], manifest["java_version"], manifest["cpu"]]
        ort, java, cpu, digest, name = map(parsing.text, [*texts, model["sha256"], model["name"]])
        parse_version(ort)
        files = parsing.by_name(parsing.text)(model["files"])
        if outside := [name for name in files if not stays_inside(name)]:
            raise ValueError(f"{outside[0]!r} is outside its folder")
        return RecordedSession(folder, ort, java, cpu, digest, name, files, _calls(manifest))


def _calls(manifest: Mapping[str, Any]) -> tuple[Call, ...]:
    calls = manifest["calls"]
    return tuple(Call(parsing.text(call["method"]), tuple(call["arguments"])) for call in calls)


def _json(path: Path) -> Any:
    if path.stat().st_size > _MAX_MANIFEST_BYTES:
        raise ValueError("it is larger than 16 MiB")
    return parsing.json_document(path.read_bytes())


def _verify(path: Path, crc32: int | None) -> None:
    with _naming(path):
        if zlib.crc32(path.read_bytes()) != crc32:
            raise ValueError("it does not match its recorded checksum")


def _inside(folder: Path, relative: str) -> Path:
    path = folder / relative
    if not (stays_inside(relative) and path.resolve().is_relative_to(folder.resolve())):
        raise RecordingError(f"{path} points outside the recording's folder.")
    return path


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except RecordingError:
        raise
    except (QavrenError, OSError, ValueError, TypeError, KeyError, AttributeError) as problem:
        reason = getattr(problem, "message", problem)
        reason = f"it lacks {problem}" if isinstance(problem, KeyError) else reason
        raise RecordingError(f"{path} is cut, edited or missing: {reason}") from problem
