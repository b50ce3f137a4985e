"""Python starts the JVM and runs PluginHost. Arguments: CLASSES ORT_JAR MODEL."""

import sys
from typing import Any

import jpype
from embedding import embed_from_threads

import qavren_jvm as qj
from qavren_jvm import java


def count_tokens(tensors: dict[str, Any]) -> dict[str, Any]:
    return {"count": tensors["mask"].sum(axis=1)}


classes, ort_jar, model = sys.argv[1:]
qj.configure(classpath=[classes])
java.start(add_ort=False)  # the application brings its own
host = jpype.JClass("PluginHost")
java_session = host.open(ort_jar, model)
embed_from_threads(java_session)

tensors = java.to_java({"mask": [[1, 1, 0]]}, like=java_session)
with tensors["mask"], host.call(java.as_java_function(count_tokens), tensors)["count"] as count:
    print("Java called Python and got", java.to_numpy(count))
java_session.close()
