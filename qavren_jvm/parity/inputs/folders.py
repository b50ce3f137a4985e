"""Finds every file under a path, and tells what each one is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from qavren_jvm._model.data_sets import natural_order


class Kind(Enum):
    NUMPY = auto()
    JSON = auto()
    DATA_SET = auto()
    CSV = auto()
    PARQUET = auto()
    HIDDEN = auto()
    """Data where Spark, Delta Lake and editors keep unfinished or old copies."""
    UNKNOWN_PART = auto()
    """Named as Spark names the parts of a table, but of no format that is read here."""
    OTHER = auto()


@dataclass(frozen=True)
class Entry:
    path: Path
    kind: Kind
    problem: OSError | None = None
    """Why it could not even be looked at."""


_KINDS = {
    ".npy": Kind.NUMPY,
    ".npz": Kind.NUMPY,
    ".json": Kind.JSON,
    ".csv": Kind.CSV,
    ".tsv": Kind.CSV,
    ".csv.gz": Kind.CSV,
    ".tsv.gz": Kind.CSV,
    ".parquet": Kind.PARQUET,
    ".pq": Kind.PARQUET,
}
_MARKER = re.compile(r"_(common_)?metadata|\._.*|.*\.crc")
"""Files that look like data and hold none: Parquet's summaries, macOS's forks and checksums."""
_DATA_SET_FILE = re.compile(r"(input|output)_.*\.pb")


def entries(path: Path) -> Iterator[Entry]:
    """In the order of their paths. Links are followed, and no folder is entered twice."""
    seen: set[tuple[Path, bool]] = set()
    pending = [(path, False)]
    while pending:
        current, hidden = pending.pop()
        try:
            current.stat()  # a broken link may stand for a whole partition
            if not current.is_dir():
                yield from _file(current, hidden)
            elif (visit := (current.resolve(), hidden)) not in seen:
                seen.add(visit)
                children = sorted(current.iterdir(), key=lambda each: (natural_order(each), each))
                if _is_data_set(current, children):
                    yield Entry(current, Kind.HIDDEN if hidden else Kind.DATA_SET)
                    children = [each for each in children if not _is_data_set_file(each)]
                pending += [(each, hidden or _is_hidden(each)) for each in reversed(children)]
        except OSError as problem:
            if not hidden:
                yield Entry(current, Kind.OTHER, problem)


def _file(path: Path, hidden: bool) -> Iterator[Entry]:
    if not hidden:
        yield Entry(path, _kind_of(path))
    elif not _MARKER.fullmatch(path.name) and _kind_of(path) is not Kind.OTHER:
        yield Entry(path, Kind.HIDDEN)


def _kind_of(path: Path) -> Kind:
    for suffix, kind in _KINDS.items():
        if path.name.lower().endswith(suffix):
            return kind
    if path.is_file():  # a pipe would block
        with path.open("rb") as file:
            if file.read(4) == b"PAR1":
                return Kind.PARQUET
    return Kind.UNKNOWN_PART if re.match(r"part-\d", path.name) else Kind.OTHER


def _is_hidden(path: Path) -> bool:
    if path.name.startswith("_"):
        # The underscore is a custom among tables only, and `_day=1` is a partition.
        return "=" not in path.name and path.suffix.lower() not in (".npy", ".npz", ".json")
    return path.name.startswith(".")


def _is_data_set(folder: Path, children: list[Path]) -> bool:
    names = [each.name for each in children if _is_data_set_file(each)]
    if folder.name.startswith("test_data_set_"):
        return bool(names) or not children
    return any(name.startswith("input_") for name in names)


def _is_data_set_file(path: Path) -> bool:
    return bool(_DATA_SET_FILE.fullmatch(path.name))
