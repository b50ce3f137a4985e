"""Where a model comes from."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeAlias

from qavren_jvm._model.java_objects import is_java_object, refuse_py4j
from qavren_jvm.errors import ModelError, Reason

PathLike: TypeAlias = str | os.PathLike[str]
Model: TypeAlias = PathLike | bytes | bytearray | memoryview | BinaryIO

PROTOBUF_LIMIT = 2**31 - 1
SMALL_MODEL_BYTES = 16 << 20


@dataclass(frozen=True)
class ModelSource:
    """A model's file as it was when first seen, or the model's bytes."""

    location: Path | bytes
    size: int
    modified_ns: int = 0

    @classmethod
    def of(cls, model: "Model | ModelSource") -> "ModelSource":
        if isinstance(model, ModelSource):
            return model
        if isinstance(model, str | os.PathLike):
            return cls._of_file(Path(model).expanduser().absolute())
        refuse_py4j(model)
        if is_java_object(model):
            raise ModelError(
                "A model is a path, bytes or a binary file, not a Java object.",
                hint="To run the host's own session, use OrtSession.from_java(session).",
            )
        content = model.read() if hasattr(model, "read") else model
        if not isinstance(content, bytes | bytearray | memoryview):
            raise ModelError(
                f"A model is a path, bytes or a binary file, not {type(model).__name__}.",
                hint="Open a file with 'rb'. For an onnx.ModelProto, pass .SerializeToString().",
            )
        content = bytes(content)
        if not 0 < len(content) <= PROTOBUF_LIMIT:
            raise ModelError(
                f"The model has {len(content)} bytes; it must have from 1 byte to 2 GiB.",
                code="ORT_INVALID_PROTOBUF",
                reason=Reason.DAMAGED_MODEL,
                hint="Save a larger model with external data, and load it by path."
                if content
                else "Check where the bytes came from. A file that was read before needs seek(0).",
            )
        return cls(content, len(content))

    @classmethod
    def _of_file(cls, path: Path) -> "ModelSource":
        try:
            with path.open("rb") as file:
                status = os.fstat(file.fileno())
        except (OSError, ValueError) as problem:
            raise ModelError(
                f"Cannot open the model: {problem}",
                code="ORT_NO_SUCHFILE",
                hint="Give the path of an .onnx or .ort file.",
            ) from problem
        return cls(path, status.st_size, status.st_mtime_ns)

    def for_later(self) -> "ModelSource | None":
        """This source, unless keeping it would hold a second copy of large weights."""
        return self if isinstance(self.location, Path) or self.size <= SMALL_MODEL_BYTES else None

    def open(self) -> BinaryIO:
        if isinstance(self.location, bytes):
            return io.BytesIO(self.location)
        try:
            return self.location.open("rb")
        except OSError as problem:
            raise ModelError(
                f"Cannot open the model: {problem}", code="ORT_NO_SUCHFILE"
            ) from problem

    def read(self) -> bytes | None:
        """The model's bytes, or None if its file has changed since."""
        if isinstance(self.location, bytes):
            return self.location
        try:
            content = self.location.read_bytes()
            return content if self._of_file(self.location) == self else None
        except (OSError, ModelError):
            return None

    def sha256(self) -> str:
        import hashlib

        if isinstance(self.location, bytes):
            return hashlib.sha256(self.location).hexdigest()
        with self.location.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def __repr__(self) -> str:
        return str(self.location) if isinstance(self.location, Path) else f"<{self.size} bytes>"
