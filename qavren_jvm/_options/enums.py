"""ONNX Runtime's enums, with Java's names and ids."""

import enum
from typing import Any, Self

from qavren_jvm.errors import OptionsError, Reason, UnsupportedError


class OrtEnum(enum.Enum):
    """An enum that has a twin in Java and in Python's onnxruntime. Twins are matched by name."""

    native_name: str

    def __new__(cls, value: int, native_name: str) -> Self:
        member = object.__new__(cls)
        member._value_ = value
        member.native_name = native_name
        return member

    def __repr__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    @property
    def java_name(self) -> str:
        return self.name

    @classmethod
    def parse(cls, value: object) -> Self:
        """The member for an id, a twin, or any of its names in any letter case."""
        name = getattr(value, "name", value)
        text = str(name() if callable(name) else name).strip().upper().replace("-", "_")
        for member in cls:
            names = (member.name, member.java_name, member.native_name, str(member.value))
            if text in names or f"{text}_OPT" == member.name:
                return member
        raise OptionsError(f"{value!r} is no {cls.__name__}: use {', '.join(cls.__members__)}.")

    from_java = from_onnxruntime = parse

    def to_java(self) -> Any:
        """The Java constant. Starts the JVM."""
        from qavren_jvm._backends.jvm.startup.runtime import default_ort

        return default_ort().constant(self)

    def to_onnxruntime(self) -> Any:
        """The constant of Python's onnxruntime."""
        from qavren_jvm._backends.native.runtime import onnxruntime

        ort = onnxruntime()
        twin = ort.GraphOptimizationLevel if isinstance(self, OptLevel) else ort.ExecutionMode
        if not hasattr(twin, self.native_name):
            raise self.missing_from(f"onnxruntime {ort.__version__}")
        return getattr(twin, self.native_name)

    def missing_from(self, where: str) -> UnsupportedError:
        return UnsupportedError(
            f"{where} has no {self!r}.",
            hint="Choose another value, or a newer ONNX Runtime.",
            reason=Reason.MISSING_OPTION_VALUE,
        )


class OptLevel(OrtEnum):
    """How far the graph is rewritten at load. `LAYOUT_OPT` needs ONNX Runtime 1.23."""

    NO_OPT = 0, "ORT_DISABLE_ALL"
    BASIC_OPT = 1, "ORT_ENABLE_BASIC"
    EXTENDED_OPT = 2, "ORT_ENABLE_EXTENDED"
    LAYOUT_OPT = 3, "ORT_ENABLE_LAYOUT"
    ALL_OPT = 99, "ORT_ENABLE_ALL"


class ExecutionMode(OrtEnum):
    """Whether independent nodes may run at the same time."""

    SEQUENTIAL = 0, "ORT_SEQUENTIAL"
    PARALLEL = 1, "ORT_PARALLEL"


class LogLevel(OrtEnum):
    """The lowest severity that ONNX Runtime logs."""

    VERBOSE = 0, "VERBOSE"
    INFO = 1, "INFO"
    WARNING = 2, "WARNING"
    ERROR = 3, "ERROR"
    FATAL = 4, "FATAL"

    @property
    def java_name(self) -> str:
        return f"ORT_LOGGING_LEVEL_{self.name}"

    def to_onnxruntime(self) -> Any:
        return self.value
