"""Each side's runs of one model, from a recording, feeds or a table."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qavren_jvm._model import Array, Signature, conform_tensor
from qavren_jvm._text import counted
from qavren_jvm.errors import InputError
from qavren_jvm.parity.feeds.rows import Batch, Row, rows_of
from qavren_jvm.parity.inputs.case import Case, Given, LeftOut
from qavren_jvm.recording.folders import RecordedSession, Run, read_recording, session_folders

MAX_ROWS = 1_000_000
"""Of each side. All of them are held in memory to be paired."""


def python_recording(inputs: Any) -> list[RecordedSession] | None:
    """The sessions, if the inputs are a recording."""
    is_path = isinstance(inputs, str | os.PathLike)
    return read_recording(inputs) if is_path and session_folders(Path(inputs)) else None


def counterparts(java: RecordedSession, others: Sequence[RecordedSession]) -> list[RecordedSession]:
    """The sessions of the same model file, or else those of one with the same inputs."""
    used = [each for each in others if each.run_folders()]
    if same := [each for each in used if each.model_sha256 == java.model_sha256]:
        return same
    return [each for each in used if _fed_names(each) == _fed_names(java)]


def recorded_batches(sessions: Sequence[RecordedSession]) -> list[Batch]:
    return [
        Batch(
            f"{session.folder.name}/{run.name}" if sessions[1:] else run.name,
            run.inputs,
            run.outputs,
            session.process,
            run.tag,
        )
        for session in sessions
        for run in session.runs()
        if is_whole(run)
    ]


def is_whole(run: Run) -> bool:
    return run.error is None and not run.unrecorded_inputs


def given_batches(
    items: Iterable[Given], signature: Signature, left_out: list[LeftOut]
) -> Iterator[Batch]:
    for item in items:
        if isinstance(item, LeftOut):
            left_out.append(item)
        elif isinstance(item, Case):
            feed = {name: _as_array(name, value, signature) for name, value in item.feed.items()}
            yield Batch(item.name, feed)
        else:
            for fault, misfit in item.tally.misfits.items():
                rows = counted(misfit.count, "row")
                left_out.append(LeftOut(rows, fault[0].lower() + fault[1:], "Mend or filter them."))
            yield from (Batch(case.name, dict(case.feed)) for case, _ in item.cases)


def all_rows(batches: Iterable[Batch], batched: Sequence[str]) -> list[Row]:
    rows: list[Row] = []
    for batch in batches:
        rows += rows_of(batch, batched)
        if len(rows) > MAX_ROWS:
            hint = "Give the rows that the application was recorded on."
            raise InputError(f"There are over {MAX_ROWS:,} rows to pair.", hint=hint)
    return rows


def _fed_names(session: RecordedSession) -> set[str] | None:
    return next((set(run.inputs) for run in session.runs() if is_whole(run)), None)


def _as_array(name: str, value: Any, signature: Signature) -> Array:
    """An array keeps its dtype and shape, which may be the very mistake. Lists take the model's."""
    info = signature.inputs.get(name)
    like = (
        np.empty(0, info.dtype) if info and not isinstance(value, np.ndarray) else np.asarray(value)
    )
    return conform_tensor(name, value, like)[1]
