"""ONNX Runtime's Java classes, as one class loader sees them."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

import jpype

from qavren_jvm._artifacts.ort_jar import require_supported
from qavren_jvm._backends.jvm.capi.table import CApi
from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._options import ExecutionMode, LogLevel, OptLevel, OrtEnum
from qavren_jvm.errors import ClosedError, QavrenError, UnsupportedError

_ENUMS: dict[type[OrtEnum], str] = {
    OptLevel: "OrtSession$SessionOptions$OptLevel",
    ExecutionMode: "OrtSession$SessionOptions$ExecutionMode",
    LogLevel: "OrtLoggingLevel",
}
_CODE_PREFIX = re.compile(r"^Error code - \w+ - message: ")


class Ort:
    """Every use of a name that Java keeps private is in this class."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader
        self._classes: dict[str, Any] = {}
        if not hasattr(self["OrtEnvironment"], "getVersion"):
            require_supported("1.14 or earlier")
        self.version = str(self._private_field("OnnxRuntime", "version").get(None))
        require_supported(self.version)
        self.api = CApi(int(self._private_field("OnnxRuntime", "ortApiHandle").getLong(None)))

    @classmethod
    def can_load_libraries(cls) -> bool:
        """This may fail and be repeated. A public class that fails to load them is lost."""
        find = jpype.JClass("ai.onnxruntime.OnnxRuntime").class_.getDeclaredMethod
        try:
            cls._private("OnnxRuntime.init", find, "init").invoke(None)
        except jpype.JException:
            return False
        return True

    def __getitem__(self, name: str) -> Any:
        """A class of the package `ai.onnxruntime`."""
        if name not in self._classes:
            self._classes[name] = jpype.JClass(f"ai.onnxruntime.{name}", loader=self._loader)
        return self._classes[name]

    @cached_property
    def environment(self) -> Any:
        return self["OrtEnvironment"].getEnvironment()

    def set_log_level(self, level: LogLevel) -> None:
        """Java takes a level only as it creates the environment."""
        environment = self.handle("OrtEnvironment", self.environment)
        self.api.call("UpdateEnvWithCustomLogLevel", environment, level.value)

    def available_providers(self) -> list[str]:
        return [str(each.getName()) for each in self["OrtEnvironment"].getAvailableProviders()]

    def constant(self, member: OrtEnum) -> Any:
        if (constant := getattr(self[_ENUMS[type(member)]], member.java_name, None)) is None:
            raise member.missing_from(f"ONNX Runtime Java {self.version}")
        return constant

    def handle(self, class_name: str, instance: Any) -> int:
        """The address of the C twin of a session or of options."""
        return int(self._private_field(class_name, "nativeHandle").getLong(instance))

    def handle_of(self, value: Any) -> int:
        """The address of the C twin of any `OnnxValue`."""
        return int(self._handle_method.invoke(None, value))

    @cached_property
    def handle_as_method(self) -> Any:
        """`handle_of`, as a method handle."""
        return jdk.MethodHandles.publicLookup().unreflect(self._handle_method)

    @cached_property
    def _handle_method(self) -> Any:
        find = self["OrtSession"].class_.getDeclaredMethod
        return self._private("OrtSession.getHandle", find, "getHandle", self["OnnxValue"])

    def tensor(self, handle: int, info: Any = None) -> Any:
        """An `OnnxTensor` around any C value. Without `info`, it is fit only to be passed on."""
        constructor, allocator, unknown = self._tensor_constructor
        info = unknown if info is None else info
        return constructor.newInstance(jpype.JLong(handle), allocator, info)

    @cached_property
    def tensor_as_method(self) -> Any:
        """`tensor` without `info`, as a method handle."""
        constructor, *arguments = self._tensor_constructor
        construct = jdk.MethodHandles.publicLookup().unreflectConstructor(constructor)
        return jdk.MethodHandles.insertArguments(construct, 1, arguments)

    def tensor_info(self, element_name: str, shape: tuple[int, ...]) -> Any:
        types = self["TensorInfo$OnnxTensorType"]
        onnx_type = getattr(types, f"ONNX_TENSOR_ELEMENT_DATA_TYPE_{element_name.upper()}", None)
        if onnx_type is None:
            raise UnsupportedError(f"ONNX Runtime Java {self.version} has no {element_name} type.")
        java_type, sizes = self["OnnxJavaType"], jpype.JLong[:]
        construct = self._private_constructor("TensorInfo", sizes, java_type, types).newInstance
        return construct(sizes(shape), java_type.mapFromOnnxTensorType(onnx_type), onnx_type)

    def result(self, tensors: Any) -> Any:
        """A `Result` that owns the tensors of a Java map."""
        names, flags = jpype.JString[:], jpype.JBoolean[:]
        # Not `[:]`, which looks the array class up by name and misses a child class loader's.
        values = jpype.JClass(self["OnnxValue"].class_.arrayType())
        construct = self._private_constructor("OrtSession$Result", names, values, flags).newInstance
        owned = flags([True] * tensors.size())
        return construct(names(list(tensors.keySet())), values(list(tensors.values())), owned)

    def is_closed(self, class_name: str, instance: Any) -> bool:
        owner = "OnnxTensorLike" if class_name == "OnnxTensor" else class_name
        return bool(self._private_field(owner, "closed").getBoolean(instance))

    def remove_unused_temporary_folder(self) -> None:
        """ORT makes one at start even with nothing to unpack, and a killed process leaves it."""
        if self["OrtEnvironment"].getAvailableProviders().size() <= 2:  # others unpack later
            self._private_field("OnnxRuntime", "tempDirectory").get(None).toFile().delete()

    def translate(
        self, problem: Any, make: Callable[[str | None, str], QavrenError]
    ) -> QavrenError:
        if isinstance(problem, jdk.UndeclaredThrowableException):
            problem = problem.getCause()  # a method handle has wrapped it
        if isinstance(problem, jdk.IllegalStateException) and "closed OrtSession" in str(problem):
            return ClosedError("The Java session has been closed from Java.")
        if not isinstance(problem, self["OrtException"]):
            return make(None, str(problem))
        return make(str(problem.getCode().name()), _CODE_PREFIX.sub("", str(problem.getMessage())))

    @cached_property
    def _tensor_constructor(self) -> tuple[Any, Any, Any]:
        parameters = jpype.JLong, jpype.JLong, self["TensorInfo"]
        constructor = self._private_constructor("OnnxTensor", *parameters)
        allocator = jdk.Long(self.api.allocator)
        return constructor, allocator, self.tensor_info("undefined", ())

    def _private_field(self, class_name: str, name: str) -> Any:
        return self._private(f"{class_name}.{name}", self[class_name].class_.getDeclaredField, name)

    def _private_constructor(self, class_name: str, *types: Any) -> Any:
        find = self[class_name].class_.getDeclaredConstructor
        return self._private(f"constructor of {class_name}", find, *types)

    @staticmethod
    def _private(label: str, find: Callable[..., Any], *arguments: Any) -> Any:
        try:
            member = find(*arguments)
            member.setAccessible(True)
        except jpype.JException as problem:
            raise UnsupportedError(
                f"This jar's private {label} is missing or out of reach: {problem}",
                hint="Use a jar from 1.17 to 1.29, on the class path and not the module path.",
            ) from problem
        return member
