"""Files that only their owner can read, and that never replace another."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_CHUNK = 1 << 20


def folders(path: Path) -> Path:
    if not path.is_dir():
        folders(path.parent)
        path.mkdir(0o700, exist_ok=True)
    return path


def write(path: Path, parts: Iterable[Any]) -> int:
    """Returns the CRC-32 of what was written, even if another thread changes a part meanwhile."""
    crc32 = 0
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        for part in parts:
            for start in range(0, len(part), _CHUNK):
                chunk = bytes(part[start : start + _CHUNK])
                crc32 = zlib.crc32(chunk, crc32)
                file.write(chunk)
    return crc32


def write_json(path: Path, document: object) -> None:
    write(path, [json.dumps(document, default=str).encode(), b"\n"])


def checksum(parts: Iterable[Any]) -> int:
    crc32 = 0
    for part in parts:
        crc32 = zlib.crc32(part, crc32)
    return crc32


def mark_limit(session: Path, limit: str) -> None:
    (session / f"reached-{limit}").touch(0o600)
