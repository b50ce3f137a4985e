"""Reads the sessions of a recording."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path
from typing import Any, Literal

from qavren_jvm._model import ModelSource, PathLike, Signature, data_sets, protos
from qavren_jvm._model.external_data import stays_inside
from qavren_jvm._options import parsing
from qavren_jvm._options.settings import parse_version
from qavren_jvm.errors import RecordingError
from qavren_jvm.recording.files import inside, naming, read_json, read_verified
from qavren_jvm.recording.runs import Call as Call
from qavren_jvm.recording.runs import Run as Run
from qavren_jvm.recording.runs import calls_in, read_facts, read_run

FORMAT, FORMAT_VERSION = "qavren-recording", 2
MANIFEST, LEFT_OPEN = "manifest.json", "left-open.json"


class Limit(StrEnum):
    """What made the recorder leave something out."""

    RUNS = auto()
    SESSIONS = auto()
    TENSOR_BYTES = auto()
    HEAP = auto()
    DISK = auto()


@dataclass(frozen=True)
class LeftOpen:
    """What a Java session's runs took or gave, and nothing closed. Reused tensors do not count."""

    tensors: int = 0
    results: int = 0
    is_leak: bool = False
    """Whether they come from more runs than the application's threads could still be using."""
    is_exact: bool = True
    """False if the JVM was killed or still runs. The true counts are then within a factor of 2."""


@dataclass(frozen=True)
class RecordedSession:
    folder: Path
    ort_version: str
    java_version: str
    """Empty for a session of Python."""
    cpu: str
    model_sha256: str
    """Empty if the load failed because there was no such file."""
    model_name: str
    """Of the file that the application loaded; empty if it loaded bytes."""
    model_files: Mapping[str, str]
    """The SHA-256 of each file that was copied, the model itself first."""
    calls: tuple[Call, ...]
    language: Literal["java", "python"] = "java"
    process: str = ""
    """The same for all the sessions of one process."""
    python_version: str = ""
    every: int = 1
    """One run in so many was recorded."""
    error: str | None = None
    """What the load threw."""

    def model(self, substitute: PathLike | None = None) -> ModelSource:
        if not self.model_sha256:
            raise RecordingError(f"{self.folder} has no model, as its load threw {self.error}")
        if not self.model_files and substitute is None:
            raise RecordingError(
                f"{self.folder / MANIFEST} has only the hash of its model, {self.model_sha256}.",
                hint="Give the model with --model-file.",
            )
        expected = {inside(self.folder, name): digest for name, digest in self.model_files.items()}
        expected = expected or {Path(substitute or ""): self.model_sha256}
        for path, digest in expected.items():
            with naming(path):
                if ModelSource.of(path).sha256() != digest:
                    raise ValueError("it is not the file that was recorded")
        return ModelSource.of(next(iter(expected)))

    def run_folders(self) -> list[Path]:
        return [inside(self.folder, each.name) for each in data_sets.find(self.folder)]

    def runs(self, signature: Signature | None = None) -> Iterator[Run]:
        """One at a time, in the order in which they started. No signature is needed."""
        return map(read_run, self.run_folders())

    def run(self, name: str) -> Run:
        return read_run(inside(self.folder, name))

    def run_facts(self) -> list[Run]:
        """The runs without their values."""
        return list(map(read_facts, self.run_folders()))

    def run_calls(self) -> list[Call]:
        """The distinct calls on the `RunOptions` of any run."""
        return list({str(call): call for run in self.run_facts() for call in run.calls}.values())

    def limits_reached(self) -> list[Limit]:
        return [limit for limit in Limit if (self.folder / f"reached-{limit}").exists()]

    def left_open(self) -> LeftOpen:
        if not (path := inside(self.folder, LEFT_OPEN)).exists():
            return LeftOpen()
        with naming(path):
            found = read_json(path)
            tensors, results = map(parsing.count, (found["tensors"], found["results"]))
            return LeftOpen(tensors, results, *map(parsing.flag, (found["leak"], found["exact"])))

    def tensor(self, reference: Mapping[str, Any]) -> Any:
        """The tensor that an argument of a call refers to."""
        path = inside(self.folder, reference["tensor"])
        return protos.read_file(path, None, read_verified(path, reference["crc32"]))[1]


def session_folders(recording: Path) -> list[Path]:
    if (recording / MANIFEST).exists():
        return [recording]
    return sorted(recording.glob("session-*"), key=data_sets.natural_order)


def read_recording(recording: PathLike) -> list[RecordedSession]:
    """The sessions in a folder that `record` has filled, or the one session that it is."""
    recording = Path(recording)
    if not (folders := session_folders(recording)):
        raise RecordingError(
            f"{recording} is not a recording: it has no {MANIFEST}, nor has a folder in it.",
            hint="Give a model's file, or a folder that `qavren-jvm record` has filled.",
        )
    checked = (each if each == recording else inside(recording, each.name) for each in folders)
    return list(map(_session, checked))


def _session(folder: Path) -> RecordedSession:
    with naming(path := inside(folder, MANIFEST)):
        manifest = read_json(path)
        if manifest["format"] != FORMAT or parsing.count(manifest["version"]) < 1:
            raise ValueError("it is not a recording's manifest")
        if manifest["version"] > FORMAT_VERSION:
            raise RecordingError(
                f"{path} has format version {manifest['version']}; this release reads up to "
                f"{FORMAT_VERSION}.",
                hint="Upgrade qavren-jvm.",
            )
        model = manifest["model"]
        if (language := manifest.get("language", "java")) not in ("java", "python"):
            raise ValueError(f"its language is {language!r}")
        java_version = manifest["java_version"] if language == "java" else ""
        texts = [manifest["ort_version"], java_version, manifest["cpu"]]
        ort, java, cpu, digest, name = map(parsing.text, [*texts, model["sha256"], model["name"]])
        parse_version(ort)
        files = parsing.by_name(parsing.text)(model["files"])
        if outside := [name for name in files if not stays_inside(name)]:
            raise ValueError(f"{outside[0]!r} is outside its folder")
        return RecordedSession(
            *(folder, ort, java, cpu, digest, name, files, calls_in(manifest)),
            language=language,
            # Format 1 has the process only in the folder's name.
            process=parsing.text(
                manifest.get("process", folder.name.removeprefix("session-").rpartition("-")[0])
            ),
            python_version=parsing.text(manifest.get("python_version", "")),
            every=parsing.count(manifest.get("every", 1)),
            error=None if manifest.get("error") is None else str(manifest["error"]),
        )
