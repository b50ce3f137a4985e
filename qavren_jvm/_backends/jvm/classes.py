"""The JDK's classes that we use, each looked up when first needed: `jdk.HashMap`."""

from typing import Any

import jpype

_PACKAGES = {
    "java.lang": "Class ClassLoader ClassNotFoundException IllegalStateException Integer Long "
    "Object Runnable RuntimeException StackTraceElement System Thread ThreadLocal Void",
    "java.lang.invoke": "MethodHandleProxies MethodHandles",
    "java.lang.reflect": "UndeclaredThrowableException",
    "java.nio": "Buffer ByteBuffer ByteOrder LongBuffer",
    "java.util": "Collections HashMap LinkedHashMap LinkedHashSet Map Set",
    "java.util.function": "BiFunction Function",
    "org.jpype": "JPypeContext",
}
_PACKAGE_OF = {name: package for package, names in _PACKAGES.items() for name in names.split()}


class _Classes:
    def __getattr__(self, name: str) -> Any:
        if name not in _PACKAGE_OF:
            raise AttributeError(name)
        setattr(self, name, found := jpype.JClass(f"{_PACKAGE_OF[name]}.{name}"))
        return found


jdk = _Classes()
