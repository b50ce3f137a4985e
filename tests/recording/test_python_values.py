"""Whatever the recorder for Python writes, the reader and onnx itself read back."""

import numpy as np
import onnx
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from qavren_jvm._model import protos
from qavren_jvm.recording.python._qavren_recorder.values import encode

SHAPES = arrays.array_shapes(min_dims=0, min_side=0, max_side=20)
NUMBERS = arrays.arrays(st.sampled_from(list("?bBhHiIqQefd")), SHAPES)
TEXTS = arrays.arrays(object, arrays.array_shapes(min_dims=0, min_side=0), elements=st.text())


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.text(), NUMBERS | TEXTS)
def test_tensors_come_back(name, array):
    transposed = array.T  # which is not contiguous
    tensor = onnx.TensorProto.FromString(b"".join(encode(name, transposed).parts))
    assert tensor.name == name
    np.testing.assert_array_equal(protos.to_array(tensor), transposed, strict=True)
