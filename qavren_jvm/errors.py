"""Every error that the package raises."""

from typing import ClassVar


class QavrenError(Exception):
    """The root of the tree. `kind` is a stable name for programs; `hint` says what to do."""

    kind: ClassVar[str] = "error"

    def __init__(self, message: str, *, hint: str | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.code = code
        """ONNX Runtime's status, such as `ORT_INVALID_PROTOBUF`, where the engine refused."""

    def __str__(self) -> str:
        text = f"[{self.code}] {self.message}" if self.code else self.message
        return f"{text}\nHint: {self.hint}" if self.hint else text


class SetupError(QavrenError):
    """The JVM or the jar cannot be found, started or used in this process."""

    kind = "setup"


class OptionsError(QavrenError, ValueError):
    """An option is malformed, or does not fit the model."""

    kind = "options"


class ModelError(QavrenError):
    """The model cannot be loaded."""

    kind = "model"


class InputError(QavrenError, ValueError):
    """The inputs do not fit the model. Nothing has run."""

    kind = "input"


class RunError(QavrenError):
    """The engine failed while it ran the model."""

    kind = "run"


class TerminatedError(RunError):
    """The run was stopped by `RunOptions.terminate()` or by its timeout."""

    kind = "terminated"


class ClosedError(QavrenError):
    """The session or registry has been closed."""

    kind = "closed"


class UnsupportedError(QavrenError):
    """This backend, jar or wheel cannot do what was asked."""

    kind = "unsupported"


class MemoryBudgetError(QavrenError):
    """A load was refused, because it would not fit in the available memory."""

    kind = "memory"


class RecordingError(QavrenError):
    """A recording is damaged, or newer than this release."""

    kind = "recording"
