"""Tells whether an entry of the cache, a file or a folder, is still as it was stored.

Its seal lies beside it, and holds each file's checksum and stamp. A file is read only if its stamp
has changed, so a sound cache costs one `stat` for each file.
"""

import json
import os
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

SUFFIX = ".seal"
_CHUNK = 1 << 18


class _Record(NamedTuple):
    checksum: int
    size: int
    modified: int
    """In whole seconds, which is all that a tar file or a container's image keeps."""
    inode: int
    changed: int

    @classmethod
    def of(cls, status: os.stat_result, checksum: int) -> "_Record":
        return cls(
            checksum, status.st_size, int(status.st_mtime), status.st_ino, status.st_ctime_ns
        )


def seal(entry: Path, files: Iterable[Path] | None = None) -> None:
    """Vouch for an entry as it is now. A folder comes with its files."""
    if not can_seal(entry):
        return
    earlier = int(time.time()) - 2
    records = {}
    with suppress(OSError):  # the entry is usable all the same
        for file in [entry] if files is None else files:
            if file.stat().st_mtime > earlier:
                os.utime(file, (earlier, earlier))  # so that a write in this second shows too
            records[file.relative_to(entry).as_posix()] = _Record.of(file.stat(), checksum(file))
        _write(entry, records)


def is_sealed(entry: Path) -> bool:
    return bool(_read(entry))


def is_intact(entry: Path, *, thorough: bool = False) -> bool:
    """`thorough` reads every byte, and so also finds what a failing disk has changed."""
    return is_sealed(entry) and not damaged_file(entry, thorough=thorough)


def damaged_file(entry: Path, *, thorough: bool = False) -> Path | None:
    """The first file that is missing, or differs from the seal."""
    sealed = _read(entry)
    records = dict(sealed)
    for name, record in sealed.items():
        file = entry / name
        try:
            now = _Record.of(file.stat(), record.checksum)
            if thorough or not _looks_untouched(entry, record, now):
                if now.size != record.size or checksum(file) != record.checksum:
                    return file
                records[name] = now
        except OSError:
            return file
    if records != sealed:
        with suppress(OSError):
            _write(entry, records)
    return None


def can_seal(entry: Path) -> bool:
    return os.access(entry.parent, os.W_OK)


def checksum(file: Path) -> int:
    """CRC-32, as in a zip file. It guards against accidents; a download has a stronger check."""
    value = 0
    with file.open("rb", buffering=0) as stream:
        while chunk := stream.read(_CHUNK):
            value = zlib.crc32(chunk, value)
    return value


def discard(entry: Path) -> None:
    """Remove an entry, whatever it has turned into, and its seal."""
    import shutil

    for path in (entry, _seal_of(entry)):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif os.path.lexists(path):
            if os.name == "nt":
                path.chmod(0o600)  # Windows does not delete a read-only file
            path.unlink(missing_ok=True)


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `target` in one step if all goes well."""
    draft = target.with_name(f"{target.name}.{os.urandom(4).hex()}.part")
    try:
        yield draft
        if target.is_dir():
            discard(target)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _looks_untouched(entry: Path, sealed: _Record, now: _Record) -> bool:
    if (now.size, now.modified) != (sealed.size, sealed.modified):
        return False
    # The time of change shows a write whose date was put back. But a copy, as in a container's
    # image, has a new one too, and a cache that was made read-only could never note the new one.
    return now.changed == sealed.changed or now.inode != sealed.inode or not can_seal(entry)


def _seal_of(entry: Path) -> Path:
    return entry.with_name(entry.name + SUFFIX)


def _read(entry: Path) -> dict[str, _Record]:
    try:
        listed = json.loads(_seal_of(entry).read_bytes())
        return {name: _Record(*fields) for name, fields in listed.items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}  # a damaged seal is as good as none


def _write(entry: Path, records: dict[str, _Record]) -> None:
    with drafting(_seal_of(entry)) as draft:
        draft.write_text(json.dumps(records), "ascii")
