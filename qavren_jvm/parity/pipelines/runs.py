"""Which recorded runs belong to which sample."""

import itertools
import json
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qavren_jvm._model import data_sets
from qavren_jvm._model.masks import is_mask
from qavren_jvm.parity.feeds.pairing import agree
from qavren_jvm.parity.metrics import Tolerance, compare_outputs
from qavren_jvm.recording.files import read_json
from qavren_jvm.recording.folders import RecordedSession, read_recording, session_folders
from qavren_jvm.recording.runs import RUN_MANIFEST, Run, read_run

_RUN = "test_data_set_{}"


class NewRuns:
    """Watches a recording that is being made."""

    def __init__(self, recording: Path | None) -> None:
        self._recording = recording
        self._next: dict[Path, int] = {}

    def take(self) -> list[Path]:
        """The runs since the last call. Listing a session each time would take quadratic time."""
        sessions = session_folders(self._recording) if self._recording else []
        found = [run for session in sessions for run in self._following(session)]
        return found or [run for session in sessions for run in self._after_a_gap(session)]

    def _following(self, session: Path) -> list[Path]:
        first = self._next.get(session, 0)
        folders = (session / _RUN.format(number) for number in itertools.count(first))
        runs = list(itertools.takewhile(Path.exists, folders))
        self._next[session] = first + len(runs)
        return runs

    def _after_a_gap(self, session: Path) -> list[Path]:
        numbers = {run: int(run.name.rpartition("_")[2]) for run in data_sets.find(session)}
        runs = [run for run, number in numbers.items() if number >= self._next[session]]
        self._next[session] = max(numbers.values(), default=-1) + 1
        return runs


def identical_sessions(sessions: Iterable[RecordedSession]) -> list[list[RecordedSession]]:
    """Grouped by model, options and version."""
    groups: defaultdict[Hashable, list[RecordedSession]] = defaultdict(list)
    for each in sessions:
        files = each.model_sha256, *list(each.model_files.values())[1:]
        groups[files, repr(each.calls), each.ort_version].append(each)
    return list(groups.values())


def select_runs(runs: Mapping[Path, str], folder: Path) -> Path:
    """Makes a recording of only these runs, with these tags, where identical sessions are one."""
    by_session: defaultdict[Path, list[Path]] = defaultdict(list)
    for run in runs:
        by_session[run.parent].append(run)
    for group in identical_sessions(read_recording(each)[0] for each in by_session):
        merged = folder / group[0].folder.name
        others = shutil.ignore_patterns(_RUN.format("*"), ".draft-*")
        shutil.copytree(group[0].folder, merged, ignore=others, copy_function=_link)
        own = [run for session in group for run in by_session[session.folder]]
        for number, run in enumerate(own):
            name = _RUN.format(number) if group[1:] else run.name
            manifest = shutil.ignore_patterns(RUN_MANIFEST)
            shutil.copytree(run, merged / name, ignore=manifest, copy_function=_link)
            facts = {**read_json(run / RUN_MANIFEST), "tag": runs[run]}
            (merged / name / RUN_MANIFEST).write_text(json.dumps(facts))
    return folder


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # another file system
        shutil.copyfile(source, target)


def same_feeds(
    java: Sequence[Path], python: Sequence[Path], tolerance: Callable[[str], Tolerance]
) -> bool:
    """Run by run, and whatever the padding."""

    def are_same(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
        return ours.keys() == theirs.keys() and all(
            agree(np.asarray(ours[name]), np.asarray(theirs[name]), tolerance(name))
            for name in ours
        )

    feeds = ([_unpadded(read_run(run)) for run in side] for side in (java, python))
    return len(java) == len(python) and all(map(are_same, *feeds))


def same_outputs(java: Sequence[Path], python: Sequence[Path]) -> bool:
    """Bit for bit, in all that Python asked for."""

    def identical(ours: Run, theirs: Run) -> bool:
        found = compare_outputs(ours.outputs, theirs.outputs)
        return not any(found[name].unequal or found[name].mismatch for name in theirs.outputs)

    runs = map(read_run, java), map(read_run, python)
    return len(java) == len(python) and all(map(identical, *runs))


def mask_of(run: Run) -> Any:
    """Which tokens are real, or None."""
    masks = (np.asarray(value) != 0 for name, value in run.inputs.items() if is_mask(name))
    return next(masks, None)


def _unpadded(run: Run) -> dict[str, Any]:
    if (mask := mask_of(run)) is None:
        return run.inputs
    return {
        name: value[mask] if np.shape(value) == mask.shape else value
        for name, value in run.inputs.items()
    }
