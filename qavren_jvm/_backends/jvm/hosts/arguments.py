"""Converts a Python value to the declared type of a Java parameter."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jpype
import numpy as np
from jpype import JClass

from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm.errors import InputError


class Argument(NamedTuple):
    value: Any
    distance: int
    """How far the type is from the most natural one. The nearest overload wins."""


def _path(value: Any) -> Any:
    return JClass("java.io.File")(str(value)).toPath()


def _bytes(value: bytes | Path) -> Any:
    content = value.read_bytes() if isinstance(value, Path) else value
    return jpype.JArray(jpype.JByte)(np.frombuffer(content, np.int8))


def _whole(make: Callable[[int], Any], bits: int) -> Callable[[int], Any]:
    def convert(value: int) -> Any:
        if not -(1 << bits - 1) <= value < 1 << bits - 1:
            raise InputError(f"{value} does not fit in {bits} bits")
        return make(value)

    return convert


# For each kind of Python value, the Java types that can hold it, the most natural first.
_Makers = dict[str, Callable[[Any], Any]]
_TEXT: _Makers = {"java.lang.String": lambda value: jpype.JString(str(value))}
_FILES: _Makers = {"java.nio.file.Path": _path, "java.io.File": lambda value: _path(value).toFile()}
_CONTENT: _Makers = {
    "byte[]": _bytes,
    "java.io.InputStream": lambda value: JClass("java.io.ByteArrayInputStream")(_bytes(value)),
}
_PICTURE: _Makers = {
    "java.awt.image.BufferedImage": lambda value: JClass("javax.imageio.ImageIO").read(
        _path(value).toFile()
    )
}
_FLOATS: _Makers = {"java.lang.Double": jpype.JDouble, "java.lang.Float": jpype.JFloat}
_WHOLE: _Makers = {
    "java.lang.Integer": _whole(jpype.JInt, 32),
    "java.lang.Long": _whole(jpype.JLong, 64),
    "java.lang.Short": _whole(jpype.JShort, 16),
    "java.lang.Byte": _whole(jpype.JByte, 8),
}
_MAKERS: dict[type, _Makers] = {
    bool: {"java.lang.Boolean": jpype.JBoolean},
    int: _WHOLE | _FLOATS,
    float: _FLOATS,
    str: _TEXT | _FILES,
    bytes: _CONTENT,
    Path: _FILES | _CONTENT | _PICTURE | _TEXT,
}
_SUPERTYPE = 10  # further than any type that is named above
_DTYPES = {"float": "f4", "double": "f8", "long": "i8", "int": "i4", "short": "i2", "byte": "i1"}


def to_argument(value: Any, declared: Any) -> Argument:
    """`declared` is a `java.lang.reflect.Type`. Raises `InputError` if it cannot hold the value."""
    wanted, parameters = _erased(declared)
    if isinstance(value, np.ndarray | np.generic):
        if value.ndim == 1 and wanted.isArray() and _holds(wanted.getComponentType(), value):
            return Argument(JClass(wanted)(np.ascontiguousarray(value)), 0)
        return to_argument(list(np.asarray(value)) if value.ndim > 1 else value.tolist(), declared)
    if value is None and not wanted.isPrimitive():
        return Argument(None, 0)
    if isinstance(value, list | tuple):
        return _sequence(value, wanted, parameters)
    if isinstance(value, Mapping):
        return _record(value, wanted) if wanted.isRecord() else _map(value, wanted, parameters)
    return _single(value, wanted)


def _single(value: Any, wanted: Any) -> Argument:
    makers = next((each for kind, each in _MAKERS.items() if isinstance(value, kind)), {})
    boxed = JClass("java.lang.invoke.MethodType").methodType(wanted).wrap().returnType()
    if (name := str(boxed.getTypeName())) in makers:
        distance = 2 * list(makers).index(name) + (boxed == wanted)  # int before Integer
        return Argument(makers[name](value), distance)
    if makers:
        is_long = type(value) is int and abs(value) >= 2**31
        natural = "java.lang.Long" if is_long else next(iter(makers))
        if wanted.isInstance(made := makers[natural](value)):
            return Argument(made, 2 * _SUPERTYPE + (wanted == jdk.Object.class_))
    raise _unfit(value, wanted)


def _sequence(values: Any, wanted: Any, parameters: list[Any]) -> Argument:
    if wanted.isArray():
        items = [to_argument(each, wanted.getComponentType()) for each in values]
        return Argument(JClass(wanted)([each.value for each in items]), 1 + _furthest(items))
    for container in (JClass("java.util.ArrayList"), jdk.LinkedHashSet):
        if wanted.isAssignableFrom(container.class_):
            items = [to_argument(each, (parameters or [jdk.Object.class_])[0]) for each in values]
            made = container()
            for each in items:
                made.add(jpype.JObject(each.value, jdk.Object))
            return Argument(made, 2 + _furthest(items))
    raise _unfit(values, wanted)


def _map(values: Mapping[Any, Any], wanted: Any, parameters: list[Any]) -> Argument:
    if not wanted.isAssignableFrom(jdk.LinkedHashMap.class_):
        raise _unfit(values, wanted)
    key_type, item_type = parameters or [jdk.Object.class_] * 2
    made, items = jdk.LinkedHashMap(), [to_argument(each, item_type) for each in values.values()]
    for key, item in zip(values, items, strict=True):
        made.put(to_argument(key, key_type).value, item.value)
    return Argument(made, _furthest(items))


def _record(values: Mapping[Any, Any], wanted: Any) -> Argument:
    given = {str(name).replace("_", "").lower(): value for name, value in values.items()}
    parts = {
        str(each.getName()).replace("_", "").lower(): each for each in wanted.getRecordComponents()
    }
    if given.keys() != parts.keys():
        raise InputError(f"{wanted.getTypeName()} has the fields {list(parts)}, not {list(values)}")
    items = [to_argument(given[name], part.getGenericType()) for name, part in parts.items()]
    constructor = wanted.getDeclaredConstructor(*(part.getType() for part in parts.values()))
    constructor.setAccessible(True)
    return Argument(constructor.newInstance(as_objects(items)), 1 + _furthest(items))


def as_objects(arguments: list[Argument]) -> Any:
    """As reflection takes them. Without it, an array would be taken for the list of arguments."""
    return jpype.JArray(jdk.Object)([each.value for each in arguments])


def _erased(declared: Any) -> tuple[Any, list[Any]]:
    """The class of a generic type, and its type arguments."""
    if hasattr(declared, "getRawType"):
        return declared.getRawType(), list(declared.getActualTypeArguments())
    if hasattr(declared, "getGenericComponentType"):
        return _erased(declared.getGenericComponentType())[0].arrayType(), []
    if hasattr(declared, "getUpperBounds"):
        return _erased(declared.getUpperBounds()[0])
    return _erased(declared.getBounds()[0]) if hasattr(declared, "getBounds") else (declared, [])


def _holds(element: Any, array: Any) -> bool:
    return (code := _DTYPES.get(str(element.getName()))) is not None and array.dtype == code


def _furthest(items: list[Argument]) -> int:
    return max((each.distance for each in items), default=0)


def _unfit(value: Any, wanted: Any) -> InputError:
    return InputError(f"{wanted.getTypeName()} cannot be made of a {type(value).__name__}")
