"""The lowest jar that loads a model."""

from bisect import bisect_left
from dataclasses import replace

from qavren_jvm._artifacts import ort_jar
from qavren_jvm._artifacts.ort_jar import version_key
from qavren_jvm._model import ModelProto
from qavren_jvm._options import current_settings
from qavren_jvm._report import Failure
from qavren_jvm.parity.sides import Runner, Side

_LIMITS = {
    "1.17.0": (9, 20, 4),
    "1.18.0": (10, 21, 5),
    "1.21.0": (10, 22, 5),
    "1.23.0": (11, 23, 5),
}
"""The highest IR version, opset and ML opset, for each jar that raised one of them."""
_AFTER_THESE = "1.24.1"


def declared_floor(model: ModelProto | None) -> str:
    """Earlier jars refuse the model's header. This one may still lack one of its kernels."""
    if model is None:
        return next(iter(_LIMITS))
    opsets = {each.domain or "ai.onnx": each.version for each in model.opset_import}
    needs = model.ir_version, opsets.get("ai.onnx", 0), opsets.get("ai.onnx.ml", 0)
    for version, limits in _LIMITS.items():
        if all(need <= limit for need, limit in zip(needs, limits, strict=True)):
            return version
    return _AFTER_THESE


def is_refuted(floor: str, known: dict[str, bool]) -> bool:
    """Whether a jar that the header allows has refused the model."""
    refusing = (version for version, loaded in known.items() if not loaded)
    return any(version_key(version) >= version_key(floor) for version in refusing)


def search(runner: Runner, side: Side, floor: str, known: dict[str, bool]) -> str | None:
    """None if not even the default jar loads the model. Raises if a jar cannot be had.

    `known` says of the versions that were tried whether they load it.
    """
    known = dict(known)

    def loads(version: str) -> bool:
        if version not in known:
            # Under a name of its own, so that no worker of the caller's is released.
            probe = runner.at_version(replace(side, name="Another jar"), version)
            try:
                known[version] = not isinstance(runner.load([probe])[0], Failure)
            finally:
                runner.release(probe)
        return known[version]

    settings = current_settings()
    working = [version for version, loaded in known.items() if loaded]
    top = min(working, key=version_key) if working else ort_jar.default_version(settings)
    if not loads(top):
        return None
    refusing = [version_key(version) for version, loaded in known.items() if not loaded]
    low = max((each for each in refusing if each < version_key(top)), default=())
    if version_key(floor) > low and loads(floor):
        return floor
    low = max(low, version_key(floor))
    releases = ort_jar.published_jars(settings)
    path = [*(each for each in releases if low < version_key(each) < version_key(top)), top]
    return path[bisect_left(path, True, key=loads)]
