"""Recognises a Java object where it does not belong, with no bridge imported.

Only the type is looked at: a Py4J object claims to have every attribute.
"""

from qavren_jvm.errors import InputError


def is_java_object(value: object) -> bool:
    """Whether it is JPype's or PemJa's wrapper of one, or Jep's, which is a `java.lang.Object`."""
    return not _packages(value).isdisjoint({"_jpype", "pemja", "java"})


def refuse_py4j(value: object) -> None:
    if "py4j" in _packages(value):
        raise InputError(
            "This is a Py4J object, as PySpark's and PyFlink's drivers have. It lives in a JVM in "
            "another process, so its sessions and tensors cannot be shared with this one.",
            hint="Open the model's file here with qavren_jvm.OrtSession(path), and send values "
            "through Py4J as bytes or lists. To share one session, embed Python in that JVM with "
            "Jep or PemJa.",
        )


def _packages(value: object) -> set[str]:
    return {each.__module__.partition(".")[0] for each in type(value).__mro__}
