"""The folder that `pipeline -o` keeps: both recordings, and each sample with its results."""

import contextlib
import json
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from qavren_jvm._model import PathLike
from qavren_jvm._options import parsing
from qavren_jvm._report import Report
from qavren_jvm._text import counted
from qavren_jvm.errors import RecordingError
from qavren_jvm.parity.metrics import Tolerance
from qavren_jvm.parity.pipelines import targets
from qavren_jvm.parity.pipelines.alignment import Alignment
from qavren_jvm.parity.pipelines.spec import PipelineSpec
from qavren_jvm.parity.pipelines.values import Fields, plain
from qavren_jvm.parity.pipelines.workers import Outcome, Trial
from qavren_jvm.recording.files import naming

JAVA, PYTHON, RESULTS = "java", "python", "results.json"
FORMAT, FORMAT_VERSION = "qavren-pipeline", 1


def keep(spec: PipelineSpec, trials: Sequence[Trial], report: Report) -> None:
    assert spec.output
    folder, entries = spec.output.resolve(), []
    for trial in trials:
        with contextlib.suppress(TypeError):
            entry = {"name": trial.sample.name, "sample": encoded(trial.sample.value, folder)}
            sides = {JAVA: trial.java, PYTHON: trial.python}
            entries.append(entry | {side: _outcome(each, folder) for side, each in sides.items()})
    if lost := len(trials) - len(entries):
        report.notes.append(f"Not kept, as JSON cannot hold their type: {counted(lost, 'sample')}.")
    is_packed = isinstance(spec.python, targets.PackedFunction)
    function = getattr(spec.python, "named", None) if is_packed else spec.python
    document = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        JAVA: str(spec.java),
        PYTHON: function and str(function),
        "cwd": os.path.relpath(Path.cwd(), folder),
        "atol": _accepted_atol(spec, report),
        "rtol": spec.rtol,
        "samples": entries,
    }
    (path := folder / RESULTS).touch(mode=0o600)  # it holds real data, as recordings do
    path.write_text(json.dumps(document))


def _accepted_atol(spec: PipelineSpec, report: Report) -> float | None:
    """Where the user accepts other inputs, a later test has to accept what follows from them."""
    if spec.tolerance.is_stated or not (spec.input_atol or spec.input_rtol) or not report.results:
        return spec.atol
    excused = [each.passing_atol for each in report.results.parts.values() if each.within_noise]
    return 2 * max(excused) if excused else None


def _outcome(outcome: Outcome, folder: Path) -> dict[str, Any]:
    runs = {"runs": [run.resolve().relative_to(folder).as_posix() for run in outcome.runs]}
    if outcome.failure:
        return runs | {"error": str(outcome.failure)}
    return runs | {"result": encoded(outcome.result, folder)}


def encoded(value: Any, folder: Path) -> Any:
    """As JSON, in which an object has one key that names its kind. Paths start at `folder`."""
    match value:
        case np.ndarray() | np.generic() if value.dtype.kind in "biufU":
            return {"array": [value.dtype.str, value.shape, value.ravel().tolist()]}
        case None | str() | int() | float():
            return value
        case list():
            return [encoded(each, folder) for each in value]
        case tuple() if type(value) is tuple:
            return {"tuple": encoded(list(value), folder)}
        case Mapping():
            items = [encoded(list(item), folder) for item in value.items()]
            return {"fields" if isinstance(value, Fields) else "map": items}
        case bytes():
            return {"bytes": value.hex()}
        case Path():
            return {"path": os.path.relpath(value, folder)}
    raise TypeError(f"a {type(value).__name__} cannot be kept")


def decoded(value: Any, folder: Path) -> Any:
    match value:
        case list():
            return [decoded(each, folder) for each in value]
        case {"array": [dtype, shape, elements]}:
            return np.array(elements, dtype).reshape(shape)
        case {"tuple": items}:
            return tuple(decoded(items, folder))
        case {"fields": items}:
            return Fields(decoded(items, folder))
        case {"map": items}:
            return dict(decoded(items, folder))
        case {"bytes": text}:
            return bytes.fromhex(text)
        case {"path": text}:
            return Path(os.path.normpath(folder / text))
    return value


class KeptPipeline:
    """Java's results in a folder of `pipeline -o`, to hold a Python function against.

    `python` and `cwd` default to the function that was compared, and the folder that it ran in.
    """

    def __init__(
        self, folder: PathLike, *, python: str | None = None, cwd: PathLike | None = None
    ) -> None:
        self.folder = Path(folder).resolve()
        with naming(path := self.folder / RESULTS):
            document = parsing.json_document(path.read_bytes())
            if (document["format"], document["version"]) != (FORMAT, FORMAT_VERSION):
                raise RecordingError(f"{path} is not in a format that this release reads.")
            self._entries = {
                each["name"]: each for each in document["samples"] if "result" in each[JAVA]
            }
            self._tolerance = Tolerance(document["atol"], document["rtol"])
            self.cwd = Path(cwd or (Path.cwd() if python else self.folder / document["cwd"]))
            name = python or document[PYTHON]
        found = parsing.named("python", targets.for_python, name) if name else None
        self.function = found if isinstance(found, targets.NamedFunction) else None

    @property
    def samples(self) -> list[str]:
        """The names of those for which Java gave a result."""
        return list(self._entries)

    def check(self, sample: str) -> None:
        """Raises `AssertionError` unless the function gives Java's result."""
        entry = self._entries[sample]
        value, java = (decoded(x, self.folder) for x in (entry["sample"], entry[JAVA]["result"]))
        with contextlib.chdir(self.cwd):
            python = plain(self._function(value))
        for part, metrics in Alignment(java, python).measure(self._tolerance).items():
            if not (found := metrics.difference()).agrees:
                raise AssertionError(f"In {part!r}, {found.describe('in Java', 'in Python')}.")

    @cached_property
    def _function(self) -> targets.Function:
        if not self.function:
            raise RecordingError(f"{self.folder} names no function.", hint="Give python=.")
        return self.function.load()
