"""Weights that are stored in files beside the model."""

import shutil
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from qavren_jvm._model.graph import all_tensors
from qavren_jvm._model.reading import ModelProto
from qavren_jvm._model.source import ModelSource

FOLDER_ENTRY = "session.model_external_initializers_file_folder_path"
"""The config entry that tells the engine where they are, for a model that is given as bytes."""


def external_locations(model: ModelProto) -> list[str]:
    external = (each for each in all_tensors(model) if each.data_location == each.EXTERNAL)
    entries = (entry for tensor in external for entry in tensor.external_data)
    return sorted({entry.value for entry in entries if entry.key == "location"})


def external_files(model: ModelProto, source: ModelSource) -> dict[str, Path]:
    """The files of external data that are in the model's folder, by their relative path."""
    if not isinstance(source.location, Path):
        return {}
    inside = (name for name in external_locations(model) if stays_inside(name))
    files = {name: source.location.parent / name for name in inside}
    return {name: file for name, file in files.items() if file.is_file()}


def copy_files(files: Mapping[str, Path], folder: Path) -> None:
    """For a changed model in `folder`. The engine refuses links that lead out of that."""
    for name, file in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / name)


@lru_cache(256)  # the runs of a recording repeat a few names thousands of times
def stays_inside(relative: str) -> bool:
    path = PureWindowsPath(relative)  # which knows both separators
    return bool(path.parts) and not path.anchor and ".." not in path.parts
