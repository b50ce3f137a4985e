"""onnxruntime's own error classes, which the drop-in's errors inherit. Using one imports it."""

from qavren_jvm.onnxruntime._errors import CLASS_NAMES, engine_error


def __getattr__(name: str) -> type[Exception]:
    if name not in CLASS_NAMES.values():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return engine_error(name)
