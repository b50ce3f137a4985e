"""What a caller can choose about a comparison."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from qavren_jvm import parsing
from qavren_jvm.backend import BackendName
from qavren_jvm.config import PathLike
from qavren_jvm.model import ModelSource
from qavren_jvm.options import SessionOptions
from qavren_jvm.parity.engine import Progress, Study
from qavren_jvm.parity.findings import FollowUp
from qavren_jvm.parity.tolerance import Tolerances
from qavren_jvm.parity.worker import Limits
from qavren_jvm.runtimes import checked_name


class Choices(TypedDict, total=False):
    """The keyword arguments of `compare`. None stands for the default."""

    ort_version: str | Sequence[str] | None
    jar: PathLike | Sequence[PathLike] | None
    python_options: SessionOptions | None
    sweep: bool
    tolerance: Tolerances
    strict: bool
    locate: bool
    save_failures: PathLike | None
    seed: int
    dims: Mapping[str, int | Sequence[int]] | None
    ranges: Mapping[str, tuple[float, float]] | None
    edge_cases: bool
    columns: Mapping[str, str | Sequence[str]] | None
    key: str | None
    batch_size: int | None
    timeout: float | None
    memory_limit: int | None
    backends: tuple[BackendName, BackendName]
    model_file: PathLike | None
    progress: Progress | None


def study_of(model: ModelSource, options: SessionOptions | None, choices: Choices) -> Study:
    java, python = choices.get("backends", Study.backends)
    save_to = choices.get("save_failures")
    return Study(
        model,
        options or SessionOptions(),
        choices.get("python_options"),
        parsing.many(str)(choices.get("ort_version") or ()),
        parsing.many(parsing.path)(choices.get("jar") or ()),
        choices.get("sweep", False),
        choices.get("tolerance"),
        (checked_name(java), checked_name(python)),
        Limits(choices.get("timeout") or Limits.seconds, choices.get("memory_limit")),
        FollowUp(choices.get("locate", False), Path(save_to) if save_to else None),
        choices.get("strict", False),
        choices.get("progress") or Study.progress,
    )
