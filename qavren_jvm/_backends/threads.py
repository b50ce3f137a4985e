"""The system's own threads and locks, even where gevent or eventlet has replaced Python's.

Their stand-ins take turns on one thread, so none of them could stop a run that blocks it.
"""

import importlib.machinery
import importlib.util
from typing import Any

_spec: Any = importlib.machinery.BuiltinImporter.find_spec("_thread")
_thread: Any = importlib.util.module_from_spec(_spec)  # a new copy, which nobody has patched
_spec.loader.exec_module(_thread)

Lock, RLock, start_thread = _thread.allocate_lock, _thread.RLock, _thread.start_new_thread
