"""Turns the engine's refusals into our errors. It is the only code that reads their messages."""

import os
import re
from pathlib import Path

from qavren_jvm._model import ModelSource
from qavren_jvm.errors import ModelError, Reason, RunError, TerminatedError

_BY_CODE = {
    "ORT_INVALID_PROTOBUF": Reason.DAMAGED_MODEL,
    "ORT_NO_MODEL": Reason.DAMAGED_MODEL,
    "ORT_NOT_IMPLEMENTED": Reason.MISSING_KERNEL,
}
# The engine gives all of these one of its catch-all codes.
_BY_PHRASE = {
    "ModelProto does not have a graph": Reason.DAMAGED_MODEL,
    "Unsupported model IR version": Reason.MODEL_TOO_NEW,
    "official released onnx opset versions": Reason.MODEL_TOO_NEW,
    "is not a registered function/op": Reason.UNKNOWN_OPERATOR,
    "xternal (data|initializer)|GetExt(ernal)?Data|GetFileLength": Reason.MISSING_EXTERNAL_DATA,
    "Failed to construct locale": Reason.MISSING_LOCALE,
    "fallback to CPU EP has been explicitly disabled|disable_cpu_ep": Reason.CPU_FORBIDDEN,
}
_HINTS = {
    Reason.DAMAGED_MODEL: "The file is cut short or is not an ONNX model. Download or export it "
    "again; a Git LFS pointer needs `git lfs pull`.",
    Reason.MODEL_TOO_NEW: "The model is newer than this ONNX Runtime. Use a newer one, or export "
    "the model with a lower IR version and opset.",
    Reason.UNKNOWN_OPERATOR: "Name the operator's library in "
    "SessionOptions(custom_op_libraries=...), or use a newer ONNX Runtime.",
    Reason.MISSING_KERNEL: "This ONNX Runtime has no kernel for an operator at these types. Try a "
    "newer one, or export the model with other types.",
    Reason.MISSING_EXTERNAL_DATA: "Keep the model's external data beside it, and load it by path.",
    Reason.MISSING_LOCALE: "Install that locale, or export the model with the locale C.UTF-8.",
    Reason.CPU_FORBIDDEN: "Add a provider that can run every node, or allow the CPU as a fallback.",
    None: "Check the file with `onnx.checker.check_model`, and the session's options.",
}


def load_error(source: ModelSource, code: str | None, message: str) -> ModelError:
    said = message
    if isinstance(path := source.location, Path):  # which the engine quotes, and may say anything
        said = message.replace(str(path), "").replace(str(path.parent).rstrip(os.sep), "")
    phrases = (reason for phrase, reason in _BY_PHRASE.items() if re.search(phrase, said))
    reason = _BY_CODE.get(code or "") or next(phrases, None)
    return ModelError(message.strip(), code=code, reason=reason, hint=_HINTS[reason])


def run_error(code: str | None, message: str) -> RunError:
    if code == "ORT_FAIL" and "Exiting due to terminate flag being set to true" in message:
        return TerminatedError("The run was terminated.", code=code)
    return RunError(message.strip(), code=code)
