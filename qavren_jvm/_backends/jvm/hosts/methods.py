"""An application's method, called with one Python value."""

from typing import Any

import jpype

from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._backends.jvm.hosts.arguments import Argument, as_objects, to_argument
from qavren_jvm.errors import InputError, OptionsError

_WRAP_IT = "Give a Python function that makes the call through JPype, as module:function."


class JavaMethod:
    """A static method, or one of a class whose constructor takes no argument. The JVM must run."""

    def __init__(self, class_name: str, name: str) -> None:
        self._label, owner = f"{class_name}#{name}", _class_named(class_name)
        methods = _methods(owner)
        named = [each for each in methods if each.getName() == name]
        self._overloads = [each for each in named if each.getParameterCount() == 1]
        if not named:
            own = {str(each.getName()) for each in methods if each.getParameterCount() == 1}
            raise OptionsError(
                f"{class_name} has no method {name!r}.",
                hint=f"Those with one parameter are {sorted(own - {'equals', 'wait'})}.",
            )
        if not self._overloads:
            raise OptionsError(
                f"{self._label} must take one parameter, the sample, but it is {_listed(named)}.",
                hint=_WRAP_IT,
            )
        static = [each for each in self._overloads if _is_static(each)]
        self._instance = None if static == self._overloads else _instance_of(owner)
        if self._instance is None and not static:
            raise OptionsError(
                f"{self._label} is not static, and its class cannot be made with no argument.",
                hint=_WRAP_IT,
            )
        self._overloads = static if self._instance is None else self._overloads

    def __call__(self, sample: Any) -> Any:
        method, argument = self._choose(sample)
        method.trySetAccessible()
        return _unwrapping(method.invoke, self._instance, as_objects([argument]))

    def _choose(self, sample: Any) -> tuple[Any, Argument]:
        fitting, reasons = [], []
        for method in self._overloads:
            try:
                fitting.append((method, to_argument(sample, method.getGenericParameterTypes()[0])))
            except InputError as error:
                reasons.append(error.message)
        if not fitting:
            why = "; ".join(sorted(reasons))
            raise InputError(f"{self._label} cannot take the sample: {why}.", hint=_WRAP_IT)
        nearest = min(argument.distance for _, argument in fitting)
        best = [pair for pair in fitting if pair[1].distance == nearest]
        if best[1:]:
            tied = _listed([method for method, _ in best])
            raise InputError(f"The sample fits {tied} equally well.", hint=_WRAP_IT)
        return best[0]


def _class_named(name: str) -> Any:
    loader = jdk.JPypeContext.getInstance().getClassLoader()
    binary = name
    while loader.getResource(binary.replace(".", "/") + ".class") is None:
        if "." not in binary:
            raise OptionsError(
                f"The class path has no class {name}.",
                hint="Give --classpath with the application's classes and all their jars.",
            )
        binary = "$".join(binary.rsplit(".", 1))  # perhaps it is nested
    return jpype.JClass("java.lang.Class").forName(binary, True, loader)


def _methods(owner: Any) -> list[Any]:
    """One for each signature. A bridge is kept only where it stands for a hidden class's method."""
    public = list(owner.getMethods())
    real = {each.getName() for each in public if not each.isBridge()}
    public = [each for each in public if not (each.isBridge() and each.getName() in real)]
    offered = {each.getName() for each in public}
    own = [each for each in owner.getDeclaredMethods() if not each.isSynthetic()]
    found = public + [each for each in own if each.getName() not in offered]
    return list({_listed([each]): each for each in found}.values())


def _instance_of(owner: Any) -> Any:
    plain = [each for each in owner.getDeclaredConstructors() if not each.getParameterCount()]
    if not plain or jpype.JClass("java.lang.reflect.Modifier").isAbstract(owner.getModifiers()):
        return None
    plain[0].trySetAccessible()
    return _unwrapping(plain[0].newInstance)


def _unwrapping(call: Any, *arguments: Any) -> Any:
    """Raises what the application threw, and not reflection's wrapper of it."""
    try:
        return call(*arguments)
    except jpype.JClass("java.lang.reflect.InvocationTargetException") as wrapper:
        raise wrapper.getCause() from wrapper


def _is_static(method: Any) -> bool:
    return bool(jpype.JClass("java.lang.reflect.Modifier").isStatic(method.getModifiers()))


def _listed(methods: list[Any]) -> str:
    def signature(method: Any) -> str:
        types = ", ".join(str(each.getTypeName()) for each in method.getParameterTypes())
        return f"{method.getName()}({types})"

    return " and ".join(sorted(map(signature, methods)))
