"""ONNX's `test_data_set_N` folders, of `input_N.pb` and `output_N.pb` files."""

import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qavren_jvm._model import protos
from qavren_jvm._model.signature import Signature, ValueInfo
from qavren_jvm.errors import InputError


def natural_order(path: Path) -> list[Any]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def find(path: Path) -> list[Path]:
    """The data sets in a folder, or the folder itself if it is one."""
    if any(path.glob("input_*.pb")):
        return [path]
    return sorted(path.glob("test_data_set_*"), key=natural_order)


def read(folder: Path, role: str, infos: Mapping[str, ValueInfo]) -> dict[str, Any]:
    """A file belongs to the value that it names, or else to the one at its position."""
    values, ordered = {}, list(infos.values())
    for file in sorted(folder.glob(f"{role}_*.pb"), key=natural_order):
        try:
            info = ordered[int(file.stem.removeprefix(f"{role}_"))]
        except (ValueError, IndexError) as problem:
            raise InputError(
                f"{file} matches none of the model's {role}s, {list(infos)}."
            ) from problem
        name, value = protos.read_file(file, info.value_type)
        values[name if name in infos else info.name] = value
    return values


def save(
    parent: Path, signature: Signature, feed: Mapping[str, Any], outputs: Mapping[str, Any]
) -> Path:
    """Write the next free data set, for the owner's eyes only."""
    parent.mkdir(parents=True, exist_ok=True)
    folders = (parent / f"test_data_set_{number}" for number in itertools.count())
    (folder := next(each for each in folders if not each.exists())).mkdir(mode=0o700)
    roles = ("input", signature.inputs, feed), ("output", signature.outputs, outputs)
    for role, infos, values in roles:
        for index, (name, info) in enumerate(infos.items()):
            if values.get(name) is not None:
                content = protos.encode(name, info.value_type, values[name])
                (folder / f"{role}_{index}.pb").write_bytes(content)
    return folder
