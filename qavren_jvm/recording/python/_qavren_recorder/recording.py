"""One session's folder. It is written as a draft, and renamed when whole."""

from __future__ import annotations

import itertools
import platform
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from . import disk, values
from .complaints import harmless
from .model_files import copy_model
from .options import Call, provider_calls
from .process import Process

_FORMAT_VERSION = 2


class Load(NamedTuple):
    """What a session was made from."""

    model: Path | bytes
    calls: list[Call]


class Recording:
    def __init__(self, process: Process, load: Load) -> None:
        self.process, self.load = process, load
        self.folder = Path()
        self.stopped = True
        self.input_types: dict[str, str] = {}
        self.output_types: dict[str, str] = {}
        self._providers: list[Call] = []
        self._seen, self._numbers = itertools.count(), itertools.count()

    def start(self, session: Any) -> None:
        self.input_types = {each.name: each.type for each in session.get_inputs()}
        self.output_types = {each.name: each.type for each in session.get_outputs()}
        self._providers = provider_calls(session)
        self.stopped = not self.write_manifest(error=None)

    def write_manifest(self, error: str | None) -> bool:
        """False if the process has had all the sessions that it may record."""
        process = self.process
        number = next(process.session_numbers)
        if number >= process.sessions:
            if process.last_session:
                disk.mark_limit(process.last_session, "sessions")
            return False
        self.folder = disk.folders(process.out) / f"session-{process.id}-{number}"
        draft = disk.folders(process.out / f".draft-{self.folder.name}")
        try:
            manifest = self._manifest(draft, error)
            disk.write_json(draft / "manifest.json", manifest)
            draft.rename(self.folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        process.last_session = self.folder
        for relative, digest in manifest["model"]["files"].items():
            process.model_copies[digest] = self.folder / relative
        return True

    def next_run(self) -> str | None:
        """The name of the run that is about to start, unless it is not to be recorded."""
        if self.stopped or next(self._seen) % self.process.every:
            return None
        number = next(self._numbers)
        if number >= self.process.runs:
            self.stop_at("runs")
            return None
        return f"test_data_set_{number}"

    def stop_at(self, limit: str) -> None:
        self.stopped = True
        disk.mark_limit(self.folder, limit)

    def _manifest(self, draft: Path, error: str | None) -> dict[str, Any]:
        numbers = itertools.count()
        return {
            "format": "qavren-recording",
            "version": _FORMAT_VERSION,
            "language": "python",
            "process": self.process.id,
            "ort_version": _release(),
            "python_version": platform.python_version(),
            "os": platform.system(),
            "cpu": _processor(),
            "every": self.process.every,
            "error": error,
            "model": copy_model(self.load.model, draft, self.process),
            "calls": [
                {"method": method, "arguments": self._saved(arguments, draft, numbers)}
                for method, arguments in self.load.calls + self._providers
            ],
        }

    def _saved(self, argument: Any, draft: Path, numbers: Iterator[int]) -> Any:
        """The argument, with each tensor in it moved to a file."""
        if isinstance(argument, list):
            return [self._saved(each, draft, numbers) for each in argument]
        if isinstance(argument, dict):
            return {key: self._saved(each, draft, numbers) for key, each in argument.items()}
        if not hasattr(argument, "is_tensor"):
            return argument
        with harmless():
            message = values.encode("", argument)
            if self.process.model_bytes.spend(message.size):
                name = f"initializer_{next(numbers)}.pb"
                return {"tensor": name, "crc32": disk.write(draft / name, message.parts)}
        return "a tensor that was not recorded"


def _release() -> str:
    """Without the suffix of a nightly build, or of a vendor's."""
    module = sys.modules["onnxruntime"]
    version = getattr(module, "__wrapped__", module).__version__  # the wheel's, after install()
    return ".".join(re.findall(r"\d+", version)[:3])


def _processor() -> str:
    with suppress(OSError), Path("/proc/cpuinfo").open(encoding="utf-8") as lines:
        for line in lines:
            if line.startswith("model name"):
                return f"{line.partition(':')[2].strip()}, {platform.machine()}"
    return platform.machine()
