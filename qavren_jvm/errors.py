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


_LOAD_HINTS = {
    "IR version": "The model is newer than this ONNX Runtime. Use a newer one, or export the "
    "model with a lower IR version.",
    "opset": "The model may be newer than this ONNX Runtime. Use a newer one, or export the "
    "model with a lower opset.",
    "not a registered function/op": "Name the operator's library in "
    "SessionOptions(custom_op_libraries=...), or use a newer ONNX Runtime.",
    "ORT_NOT_IMPLEMENTED": "This ONNX Runtime has no kernel for an operator at these types. Try "
    "a newer one, or export the model with other types.",
    "ORT_INVALID_PROTOBUF": "The file is cut short or is not an ONNX model. Download or export "
    "it again; a Git LFS pointer needs `git lfs pull`.",
    "external": "Keep the model's external data files beside it, and load it by path.",
    "CPU EP": "Add a provider that can run every node, or allow the CPU as a fallback.",
    "": "Check the file with `onnx.checker.check_model`, and the session's options.",
}


def load_error(code: str | None, message: str) -> ModelError:
    """The error for the engine's refusal to load a model, on any backend."""
    evidence = f"{code} {message}".lower()
    hint = next(hint for clue, hint in _LOAD_HINTS.items() if clue.lower() in evidence)
    return ModelError(message.strip(), code=code, hint=hint)


def run_error(code: str | None, message: str) -> RunError:
    """The error for a run that the engine gave up, on any backend."""
    if "terminate flag" in message:
        return TerminatedError("The run was terminated.", code=code)
    return RunError(message.strip(), code=code)
