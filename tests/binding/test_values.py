import array
import types
from functools import cache

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal
from onnx import TensorProto, helper

import qavren_jvm as qj

from support import EVERY_PATH, at_least, edited, identity, model

NUMBERS = {name: name for name in ("bool", "float16", "int8", "int16", "int32", "int64")}
NUMBERS |= {f"uint{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)}
NUMBERS |= {"float32": "float", "float64": "double"}
SHAPES = hnp.array_shapes(min_dims=0, max_dims=10, min_side=0, max_side=2)
TRICKY = ["😀", "a\0b", "中", "a", "", "\0"]


@cache
def echo(element, backend):
    return qj.OrtSession(identity(element), backend=backend)


def rearranged(x, how):
    return {
        "as is": lambda: x,
        "fortran": lambda: np.array(x, order="F"),
        "swapped": lambda: x.astype(x.dtype.newbyteorder()),
        "strided": lambda: np.stack([x, x], axis=-1)[..., 0],
        "read-only": lambda: np.broadcast_to(x, x.shape),
        "unaligned": lambda: np.ndarray(x.shape, x.dtype, b"\0" + x.tobytes(), 1),
    }[how]()


@pytest.mark.parametrize("backend", ["jvm", "native"])
@given(
    x=hnp.arrays(st.sampled_from(list(NUMBERS)), SHAPES),
    how=st.sampled_from(["as is", "fortran", "swapped", "strided", "read-only", "unaligned"]),
)
def test_numbers_come_back_bit_for_bit(backend, x, how):
    session = echo(NUMBERS[x.dtype.name], backend)
    for _ in EVERY_PATH:
        y = session(rearranged(x, how))
        assert (type(y), y.dtype, y.shape, y.tobytes()) == (
            np.ndarray,
            x.dtype,
            x.shape,
            x.tobytes(),
        )
        assert y.flags.writeable


@pytest.mark.parametrize("backend", ["jvm", "native"])
@given(
    texts=st.lists(st.text() | st.sampled_from(TRICKY), max_size=6), repeat=st.sampled_from([1, 40])
)
def test_text_comes_back_whole(backend, texts, repeat):
    for _ in range(3):
        y = echo("string", backend)(np.array(texts * repeat, object))
        assert (y.dtype, y.tolist()) == (object, texts * repeat)


def test_the_engine_sees_true_utf8(backend):
    def keys(proto):
        proto.graph.node[0].attribute.append(helper.make_attribute("keys_strings", TRICKY[:4]))

    graph = (
        "g(string[n] x) => (int64[n] y) { y = ai.onnx.ml.LabelEncoder<values_int64s=[1,2,3,4]>(x) }"
    )
    session = qj.OrtSession(edited(model(graph), keys), backend=backend)
    assert session(TRICKY[:4]).tolist() == [1, 2, 3, 4]
    assert session(["😀", "中"] * 50).tolist() == [1, 3] * 50
    if backend == "jvm":
        plain = qj.OrtSession(edited(model(graph), keys), backend="jvm-plain")
        assert plain(TRICKY[:4]).tolist() == [-1, -1, 3, 4]


@pytest.mark.parametrize(
    "given_text",
    [np.array([["é", "b"]]), np.array([["é".encode(), b"b"]]), [["é", b"b"]]],
    ids=["unicode", "bytes", "lists"],
)
def test_forms_of_text(any_backend, given_text):
    assert echo("string", any_backend)(given_text).tolist() == [["é", "b"]]


@pytest.mark.parametrize("bad", [None, 1.5, "\ud800", b"\xff"])
def test_what_is_not_text_is_refused(any_backend, bad):
    session = echo("string", any_backend)
    for _ in EVERY_PATH:
        session(np.array(["a", "b"], object))
    with pytest.raises(qj.InputError):
        session(np.array(["a", bad], object))


@pytest.mark.parametrize(
    "name", ["bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"]
)
def test_extension_floats(backend, name):
    element = name.replace("_", "")
    graph = f"""g({element}[n] x, float[n] f) => (float[n] wide, {element}[n] narrow) {{
        wide = Cast<to = 1>(x)
        narrow = Cast<to = {getattr(TensorProto, element.upper())}>(f)
    }}"""
    session = qj.OrtSession(model(graph, opset=19, ir_version=9), backend=backend)
    f = np.array([0.5, -2, 12], np.float32)
    x = f.astype(getattr(ml_dtypes, name))
    for _ in EVERY_PATH:
        results = session.run({"x": x, "f": f})
        assert_array_equal(results["wide"], f, strict=True)
        assert (results["narrow"].dtype, results["narrow"].tobytes()) == (x.dtype, x.tobytes())


def test_int4(backend):
    content = model(
        """g(int4[n] x, float s) => (float[n] f, int4[n] y) {
            f = DequantizeLinear(x, s)
            y = QuantizeLinear<output_dtype = 22>(f, s)
        }""",
        opset=21,
        ir_version=10,
    )
    if not at_least((1, 19), backend):
        with pytest.raises(qj.ModelError, match="IR version"):
            qj.OrtSession(content, backend=backend)
        return
    x = np.array([-8, 7, -1], ml_dtypes.int4)
    results = qj.OrtSession(content, backend=backend).run({"x": x, "s": 2.0})
    assert results["f"].tolist() == [-16, 14, -2]
    assert (results["y"].dtype, results["y"].tolist()) == (x.dtype, [-8, 7, -1])


@pytest.mark.parametrize("size", [4, 100_000])
def test_any_nonzero_byte_is_true(any_backend, size):
    graph = "g(bool[n] x) => (int32[n] y) { n = Not(x) y = Cast<to = 6>(n) }"
    session = qj.OrtSession(model(graph), backend=any_backend)
    x = np.resize(np.array([0, 1, 2, 255], np.uint8), size)
    for _ in EVERY_PATH:
        assert_array_equal(session(x.view(bool)), x == 0)
    step = session.bind({"x": x.view(bool)}, {"y": (y := np.empty(size, np.int32))})
    step()
    assert_array_equal(y, x == 0)


class OnlyDlpack:
    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


def test_lists_buffers_and_dlpack(any_backend):
    x = np.array([1, 2], np.float32)
    for form in ([1, 2], (1.0, 2.0), array.array("f", x), memoryview(x), OnlyDlpack(x)):
        assert_array_equal(echo("float", any_backend)(form), x, strict=True)
    assert echo("uint8", any_backend)(b"\x01\xff").tolist() == [1, 255]
    assert echo("float", any_backend)(np.float32(3)).shape == ()


def test_python_numbers_must_fit(backend):
    assert echo("uint64", backend)([1, 2**64 - 1]).tolist() == [1, 2**64 - 1]
    for element, bad in [("int64", [1.5]), ("uint8", [256]), ("uint8", [-1]), ("float", [1e300])]:
        with pytest.raises(qj.InputError):
            echo(element, backend)(bad)


def test_many_tiny_inputs_of_mixed_types(backend):
    types = ["float", "int32", "bool", "int64"] * 5
    inputs = ", ".join(f"{element}[n, 2] x{index}" for index, element in enumerate(types))
    casts = " ".join(f"c{index} = Cast<to = 11>(x{index})" for index in range(20))
    joined = ", ".join(f"c{index}" for index in range(20))
    graph = f"g({inputs}) => (double[n, 40] y) {{ {casts} y = Concat<axis = 1>({joined}) }}"
    session, random = qj.OrtSession(model(graph), backend=backend), np.random.default_rng(0)
    for call in range(60):
        order = "F" if call % 5 == 4 else "C"
        feed = {
            name: random.integers(0, 3, (3, 2)).astype(info.dtype, order=order)
            for name, info in session.inputs.items()
        }
        assert_array_equal(session.run(feed)["y"], np.hstack(list(feed.values())))


@pytest.mark.parametrize("element", ["float", "int32", "bool", "float16", "string"])
def test_sequences(backend, element):
    graph = f"""g(seq({element}[]) s, {element}[] x)
        => (seq({element}[]) longer, seq(float[]) empty) {{
        longer = SequenceInsert(s, x)
        empty = SequenceEmpty()
    }}"""
    session = qj.OrtSession(model(graph), backend=backend)
    items = [np.array(["a", "😀"], object)] if element == "string" else [np.array([1, 0])]
    items = [item.astype(session.inputs["x"].dtype) for item in (items[0], items[0][None, :1])]
    results = session.run({"s": items, "x": items[0]})
    assert results["empty"] == []
    for got, expected in zip(results["longer"], [*items, items[0]], strict=True):
        assert_array_equal(got, expected, strict=True)


def test_an_empty_sequence_as_input(backend):
    graph = "g(seq(float[]) s, float[] x) => (seq(float[]) y) { y = SequenceInsert(s, x) }"
    session = qj.OrtSession(model(graph), backend=backend)
    assert [item.tolist() for item in session.run({"s": [], "x": [1]})["y"]] == [[1]]


@pytest.mark.parametrize("labels", [[30, -1, 2], ["😀", "😁", "b"]])
@pytest.mark.parametrize("rows", [1, 50])
def test_zipmap_is_as_in_python(labels, rows):
    key = "string" if isinstance(labels[0], str) else "int64"
    graph = f"g(float[n, 3] x) => (seq(map({key}, float[])) y) {{ y = ai.onnx.ml.ZipMap(x) }}"
    attribute = helper.make_attribute(f"classlabels_{key}s", labels)
    content = edited(model(graph), lambda proto: proto.graph.node[0].attribute.append(attribute))
    x = np.random.default_rng(0).random((rows, 3), np.float32)
    expected = [list(row.items()) for row in qj.OrtSession(content, backend="native")(x)]
    for backend in ["jvm", "jvm-plain"] if key == "int64" else ["jvm"]:
        assert repr(
            [list(row.items()) for row in qj.OrtSession(content, backend=backend)(x)]
        ) == repr(expected)


@cache
def vectorizer(backend):
    graph = """g(map(int64, float[]) x) => (float[1, 3] y) {
        y = ai.onnx.ml.DictVectorizer<int64_vocabulary = [0, 1, 2]>(x)
    }"""
    return qj.OrtSession(model(graph), backend=backend)


@given(
    st.dictionaries(
        st.integers(0, 2) | st.sampled_from([2**63, 1.5, True]),
        st.floats() | st.floats(width=32).map(np.float32) | st.integers(),
        min_size=1,  # the wheel refuses an empty map
        max_size=3,
    )
)
def test_a_plain_dict_is_taken_or_refused_as_any_other_mapping_is(items):
    def outcome(backend, mapping):
        try:
            return repr(vectorizer(backend)(mapping).tolist())
        except qj.InputError as error:
            return error.message

    converted = outcome("jvm", types.MappingProxyType(items))
    assert outcome("jvm", items) == outcome("native", items) == converted


def test_a_map_as_input(backend):
    graph = "g(map(string, float[]) x) => (float[1, 3] y) { y = ai.onnx.ml.DictVectorizer(x) }"
    attribute = helper.make_attribute("string_vocabulary", ["a", "😀", "c"])
    content = edited(model(graph), lambda proto: proto.graph.node[0].attribute.append(attribute))
    session = qj.OrtSession(content, backend=backend)
    assert session({"😀": 2, "c": 0.5}).tolist() == [[0, 2, 0.5]]
    assert qj.OrtSession(content)({}).tolist() == [[0, 0, 0]]  # which onnxruntime cannot take


def test_optional_inputs_work_and_optional_outputs_are_refused():
    graph = """g(optional(float[2]) o, float x) => (bool has, optional(float[2]) same) {
        has = OptionalHasElement(o)
        same = Identity(o)
    }"""
    session = qj.OrtSession(model(graph))
    assert session.run({"o": [1, 2], "x": 0}, ["has"])["has"]
    assert not session.run({"o": None, "x": 0}, ["has"])["has"]
    with pytest.raises(qj.UnsupportedError, match="OptionalGetElement"):
        session.run({"x": 0})


def test_sparse_tensors_are_refused():
    def make_sparse(proto):
        proto.graph.input.append(helper.make_sparse_tensor_value_info("s", TensorProto.FLOAT, [2]))

    with pytest.raises(qj.UnsupportedError, match="dense"):
        qj.OrtSession(edited(identity(), make_sparse)).run({"x": [1], "s": [1, 2]})


def test_plain_java_refuses_what_it_cannot_build():
    with pytest.raises(qj.UnsupportedError, match="cannot build a uint32"):
        echo("uint32", "jvm-plain")([1])


@pytest.mark.parametrize(
    "name", [name for name in NUMBERS if name[:5] not in ("uint1", "uint3", "uint6")]
)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_plain_java_carries_its_own_types(name, shape):
    x = np.full(shape, 200).astype(name)
    assert_array_equal(echo(NUMBERS[name], "jvm-plain")(x), x, strict=True)


@pytest.mark.slow
def test_tensors_over_4_gib():
    x = np.zeros(2**32 + 16, np.uint8)
    x[-1] = 7
    with qj.OrtSession(identity("uint8")) as session:
        y = session(x)
        assert (y.shape, y[-1]) == (x.shape, 7)
    with pytest.raises(qj.UnsupportedError, match="2 GiB"):
        echo("uint8", "jvm-plain")(x)
