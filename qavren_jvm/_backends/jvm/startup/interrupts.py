"""Mends what an error from a signal handler, such as Ctrl-C's, leaves half done in JPype."""

import _jpype

from qavren_jvm.errors import QavrenError


def recover_from(problem: BaseException) -> None:
    """JPype finishes each class that it meets in Python code, and crashes on an unfinished one."""
    if isinstance(problem, QavrenError):
        return
    seen, pending = set[type](), [_jpype._JObject]
    while pending:
        for each in set(type.__subclasses__(pending.pop())) - seen:
            seen.add(each)
            pending.append(each)
            if hasattr(each, "class_") and each._hints is None:
                _jpype._jclassPost(each)
