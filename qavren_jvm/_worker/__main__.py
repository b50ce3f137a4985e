"""Answers its own parent's requests, in pickle."""

import os
import pickle
import queue
import shutil
import sys
import threading
import traceback
from functools import partial
from typing import Any, BinaryIO

import qavren_jvm as qj
from qavren_jvm._artifacts import class_archive
from qavren_jvm._backends import BackendName
from qavren_jvm._model import Feed, Model, ModelSource, Signature
from qavren_jvm._worker.batches import Batches
from qavren_jvm._worker.messages import Unpickler

# Idle threads that spin would take the processor from the other side. Results do not depend on it.
_NO_SPINNING = qj.SessionOptions(
    config_entries={"session.intra_op.allow_spinning": "0", "session.inter_op.allow_spinning": "0"}
)


class Requests:
    """Each method is a request that the parent can make."""

    def __init__(self) -> None:
        self._session: qj.OrtSession | None = None
        self._batches: Batches | None = None

    def start(self, settings: dict[str, Any], backend: BackendName) -> str:
        qj.configure(**settings)
        return qj.ort_version(backend)

    def load(self, model: Model, options: qj.SessionOptions, backend: BackendName) -> Signature:
        if self._session:
            self._session.close()
        self._batches = None
        load = partial(qj.OrtSession, options=options.laid_over(_NO_SPINNING), backend=backend)
        self._session = session = load(source := ModelSource.of(model))
        self._batches = Batches(session, source, load)
        return Signature(session.inputs, session.outputs, session.overridable_initializers)

    def run(self, feed: Feed, outputs: tuple[str, ...] | None) -> dict[str, Any]:
        assert self._session
        return self._session.run(feed, outputs)

    def run_batch(self, feed: Feed) -> dict[str, Any]:
        assert self._batches
        return self._batches.run(feed)

    def write_class_archive(self) -> None:
        class_archive.write()


def _listen(parent: BinaryIO, requests: "queue.SimpleQueue[Any]") -> None:
    try:
        while True:
            requests.put(Unpickler(parent).load())
    finally:
        shutil.rmtree(sys.argv[1], ignore_errors=True)  # the parent has died, and cannot
        os._exit(0)  # as a run may never return


def serve(handler: object) -> None:
    """The process's one argument is this worker's temporary folder."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever an engine prints must stay out of the replies
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, requests), daemon=True).start()
    while True:
        method, *arguments = requests.get()
        try:
            reply = getattr(handler, method)(*arguments)
        except qj.QavrenError as error:
            error.add_note(traceback.format_exc())  # pickle would drop its causes
            reply = error
        pickle.dump(reply, replies, protocol=5)
        replies.flush()


if __name__ == "__main__":
    serve(Requests())
