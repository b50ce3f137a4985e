"""The distributions of Python's onnxruntime: for the CPU, a GPU, DirectML, OpenVINO and so on.

All of them install the same folder, and pip lets each overwrite the one before in silence.
"""

from importlib import metadata
from pathlib import Path
from typing import NamedTuple

_FOR_CPU = "onnxruntime"
_ENGINE = "onnxruntime_pybind11_state"


class Overwritten(NamedTuple):
    name: str
    version: str
    rivals: list[str]
    """The other distributions that claim its folder."""


def overwritten() -> Overwritten | None:
    """A distribution for an accelerator that pip lists, but whose files are no longer there."""
    providers = [each for each in metadata.distributions() if _provides_onnxruntime(each)]
    for wanted in providers:
        if wanted.name != _FOR_CPU and not _is_in_place(wanted):
            neighbours = {each.name for each in providers if _folder(each) == _folder(wanted)}
            return Overwritten(wanted.name, wanted.version, sorted(neighbours - {wanted.name}))
    return None


def _provides_onnxruntime(distribution: metadata.Distribution) -> bool:
    return "\nonnxruntime/__init__.py," in "\n" + (distribution.read_text("RECORD") or "")


def _folder(distribution: metadata.Distribution) -> Path:
    return Path(str(distribution.locate_file("onnxruntime")))


def _is_in_place(distribution: metadata.Distribution) -> bool:
    """Two builds of the engine never have one size. A second build beside it could be imported."""
    rows = (line.rsplit(",", 2) for line in (distribution.read_text("RECORD") or "").splitlines())
    recorded = {
        (Path(row[0]).name, row[-1])
        for row in rows
        if row[0].startswith(f"onnxruntime/capi/{_ENGINE}")
    }
    builds = _folder(distribution).glob(f"capi/{_ENGINE}*")
    return recorded == {(file.name, str(file.stat().st_size)) for file in builds}
