"""Neither Java nor C can build an empty sequence, but a model can."""

from functools import cache

import jpype

from qavren_jvm._backends.jvm.capi.ort import Ort
from qavren_jvm._backends.jvm.capi.table import Value
from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._model import ElementType, schema


@cache
def empty_sequence(ort: Ort, element: ElementType) -> Value:
    onnx = schema()
    model = onnx.ModelProto(ir_version=8, opset_import=[{"version": 13}])
    node = model.graph.node.add(op_type="SequenceEmpty", output=["empty"])
    node.attribute.add(name="dtype", type=onnx.AttributeProto.INT, i=element.id)
    output = model.graph.output.add(name="empty")
    output.type.sequence_type.elem_type.tensor_type.elem_type = element.id
    with ort["OrtSession$SessionOptions"]() as options:
        options.setIntraOpNumThreads(1)
        content = jpype.JByte[:](model.SerializeToString())
        with ort.environment.createSession(content, options) as session:
            result = session.run(jdk.HashMap())
    return Value(ort.api, ort.handle_of(result.get(0)))
