"""Every error that the package raises."""

from enum import Enum, auto
from typing import ClassVar


class Reason(Enum):
    """Why a backend refused, for code that must act on it without reading a message."""

    DAMAGED_MODEL = auto()
    MODEL_TOO_NEW = auto()
    UNKNOWN_OPERATOR = auto()
    MISSING_KERNEL = auto()
    MISSING_EXTERNAL_DATA = auto()
    MISSING_LOCALE = auto()
    CPU_FORBIDDEN = auto()
    MISSING_OPTION_VALUE = auto()


class QavrenError(Exception):
    """The root of the tree. `kind` is a stable name for programs; `hint` says what to do."""

    kind: ClassVar[str] = "error"

    def __init_subclass__(cls, kind: str | None = None) -> None:
        cls.kind = kind or cls.kind

    def __init__(
        self,
        message: str,
        *,
        hint: str | None = None,
        code: str | None = None,
        reason: Reason | None = None,
    ) -> None:
        self.message = message
        self.hint = hint
        self.reason = reason
        self.code = code
        """ONNX Runtime's status, such as `ORT_INVALID_PROTOBUF`, where the engine refused."""
        super().__init__(str(self))  # Jep and PemJa show `args[0]`, so it has the hint too

    def __str__(self) -> str:
        text = f"[{self.code}] {self.message}" if self.code else self.message
        return f"{text}\nHint: {self.hint}" if self.hint else text


class SetupError(QavrenError, kind="setup"):
    """The JVM or the jar cannot be found, started or used in this process."""


class OptionsError(QavrenError, ValueError, kind="options"):
    """An option is malformed, or does not fit the model."""


class ModelError(QavrenError, kind="model"):
    """The model cannot be loaded."""


class InputError(QavrenError, ValueError, kind="input"):
    """The inputs do not fit the model. Nothing has run."""


class RunError(QavrenError, kind="run"):
    """The engine failed while it ran the model."""


class TerminatedError(RunError, kind="terminated"):
    """The run was stopped by `RunOptions.terminate()` or by its timeout."""


class ClosedError(QavrenError, kind="closed"):
    """The session or registry has been closed."""


class UnsupportedError(QavrenError, kind="unsupported"):
    """This backend, jar or wheel cannot do what was asked."""


class MemoryBudgetError(QavrenError, kind="memory"):
    """A load was refused, because it would not fit in the available memory."""


class RecordingError(QavrenError, kind="recording"):
    """A recording is damaged, or newer than this release."""
