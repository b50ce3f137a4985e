"""What a user would write without this package."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import jpype
import numpy as np
import onnxruntime

import qavren_jvm as qj

from support import compile_java, java, ort_jar, saved

ONE_THREAD = qj.SessionOptions(intra_op_threads=1)


def native(model: bytes | Path, threads: int = 1) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class PlainJpype:
    """`JArray.of` going in, and `getValue` coming out."""

    def __init__(self, model: bytes | Path) -> None:
        self._owner = qj.OrtSession(model, ONE_THREAD)
        self._session, self._tensors = self._owner.java, jpype.JClass("ai.onnxruntime.OnnxTensor")
        self._environment = jpype.JClass("ai.onnxruntime.OrtEnvironment").getEnvironment()
        self._maps, self._sequences = map(jpype.JClass, ("java.util.HashMap", "java.util.List"))

    def run(self, feed: Mapping[str, Any]) -> list[Any]:
        tensors, opened = self._maps(), []
        for name, array in feed.items():
            is_text = array.dtype == object
            data = (
                jpype.JString[(slice(None),) * array.ndim](array.tolist())
                if is_text
                else jpype.JArray.of(array)
            )
            opened.append(self._tensors.createTensor(self._environment, data))
            tensors.put(name, opened[-1])
        with self._session.run(tensors) as result:
            values = [self._read(result.get(index).getValue()) for index in range(result.size())]
        for tensor in opened:
            tensor.close()
        return values

    def _read(self, value: Any) -> Any:
        if isinstance(value, self._sequences):
            rows = []
            for row in value:
                with row:
                    rows.append({int(k): float(v) for k, v in row.getValue().items()})
            return rows
        if isinstance(value, jpype.JString[:]):
            return np.array(list(map(str, value)), object)
        return np.array(value)


@contextmanager
def java_program(
    model: bytes | Path, *jvm_args: str
) -> Iterator[Callable[[int, Sequence[int], int], None]]:
    """PlainJava in a JVM of its own, as a function of the rows, the widths and the repeats."""
    with tempfile.TemporaryDirectory() as folder:
        classes = compile_java(Path(folder), Path(__file__).with_name("PlainJava.java"))
        path = model if isinstance(model, Path) else saved(Path(folder), model)
        command = java([classes, ort_jar()], *jvm_args, "PlainJava", path, 1)
        with Popen(command, stdin=PIPE, stdout=PIPE, text=True, bufsize=1) as program:

            def run(rows: int, widths: Sequence[int], repeats: int) -> None:
                print(rows, ",".join(map(str, widths)), repeats, file=program.stdin)
                if not program.stdout.readline():
                    raise RuntimeError("PlainJava has ended")

            yield run
