"""Copies a session's model and its external data into the recording."""

from __future__ import annotations

import hashlib
import mmap
import os
import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from . import disk
from .process import Process

# How protobuf writes the key of an external tensor's file, and then the length of its value.
_LOCATION = re.compile(rb"\n\x08location\x12([\x80-\xff]?[\x00-\x7f])")
_LEAVES_THE_FOLDER = re.compile(r"|[/\\].*|.*(\.\.[/\\]|[:\x00-\x1f]).*", re.DOTALL).fullmatch


def copy_model(model: Path | bytes, draft: Path, process: Process) -> dict[str, Any]:
    """Returns the manifest's entry. A model that is over the budget is recorded by its hash."""
    name = model.name if isinstance(model, Path) else ""
    if isinstance(model, Path) and not (model.is_file() and os.access(model, os.R_OK)):
        return {"name": name, "sha256": "", "files": {}}
    with ExitStack() as mappings:
        contents = _contents(model, mappings)
        digests = {each: hashlib.sha256(content).hexdigest() for each, content in contents.items()}
        main, digest = next(iter(digests.items()))
        # The engine refuses external data that is linked.
        is_linked = len(contents) == 1 and _link(draft / main, process.model_copies.get(digest))
        fits = is_linked or process.model_bytes.spend(sum(map(len, contents.values())))
        if fits and not is_linked:
            for relative, content in contents.items():
                disk.folders((draft / relative).parent)
                disk.write(draft / relative, [content])
    return {"name": name, "sha256": digest, "files": digests if fits else {}}


def _contents(model: Path | bytes, mappings: ExitStack) -> dict[str, Any]:
    content = _mapped(model, mappings) if isinstance(model, Path) else model
    contents = {"model.ort" if content[4:8] == b"ORTM" else "model.onnx": content}
    if isinstance(model, Path):
        for location in sorted(_external_locations(content) - contents.keys()):
            if (model.parent / location).is_file():
                contents[location] = _mapped(model.parent / location, mappings)
    return contents


def _mapped(path: Path, mappings: ExitStack) -> Any:
    if not path.stat().st_size:
        return b""
    with path.open("rb") as file:
        return mappings.enter_context(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _external_locations(model: Any) -> set[str]:
    """Found by their key, which spares parsing the model."""
    locations = set()
    for found in _LOCATION.finditer(model):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[1]))
        locations.add(model[found.end() : found.end() + length].decode(errors="replace"))
    return {each for each in locations if not _LEAVES_THE_FOLDER(each)}


def _link(target: Path, earlier: Path | None) -> bool:
    with suppress(OSError):  # not every file system has links
        if earlier:
            os.link(earlier, target)
    return target.exists()
