"""Opens the files of a recording, which may be damaged, or come from a stranger."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qavren_jvm._model.external_data import stays_inside
from qavren_jvm._options import parsing
from qavren_jvm.errors import QavrenError, RecordingError

_MAX_MANIFEST_BYTES = 16 << 20


def read_json(path: Path) -> Any:
    if path.stat().st_size > _MAX_MANIFEST_BYTES:
        raise ValueError("it is larger than 16 MiB")
    return parsing.json_document(path.read_bytes())


def read_verified(path: Path, crc32: int | None) -> bytes:
    with naming(path):
        if zlib.crc32(content := path.read_bytes()) != crc32:
            raise ValueError("it does not match its recorded checksum")
    return content


def inside(folder: Path, relative: str) -> Path:
    path = folder / relative
    if stays_inside(relative):
        # Resolving is slow, and a recording has thousands of plain files.
        is_plain = path.name == relative and not path.is_symlink()
        if is_plain or path.resolve().is_relative_to(folder.resolve()):
            return path
    raise RecordingError(f"{path} points outside the recording's folder.")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except RecordingError:
        raise
    except (QavrenError, OSError, ValueError, TypeError, KeyError, AttributeError) as problem:
        reason = getattr(problem, "message", problem)
        reason = f"it lacks {problem}" if isinstance(problem, KeyError) else reason
        raise RecordingError(f"{path} is cut, edited or missing: {reason}") from problem
