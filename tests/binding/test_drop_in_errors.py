"""The same fault raises the same class in the drop-in as in the wheel."""

import pickle

import numpy as np
import onnxruntime
import pytest

import qavren_jvm as qj
import qavren_jvm.onnxruntime as drop_in

from support import ROOT, doubler, identity, model

X = np.ones((1, 4), np.float32)
GATHER = "g(float[n] x, int64[1] i) => (float[1] y) { y = Gather(x, i) }"
RESHAPE = "g(float[n] x, int64[1] i) => (float[m] y) { y = Reshape(x, i) }"


def with_attributes(options, **attributes):
    for name, value in attributes.items():
        setattr(options, name, value)
    return options


def load(given, **keywords):
    return lambda ort: ort.InferenceSession(given, **keywords)


def load_with(**attributes):
    return lambda ort: ort.InferenceSession(
        doubler(), with_attributes(ort.SessionOptions(), **attributes)
    )


def run(feed, outputs=None, graph=None):
    return lambda ort: ort.InferenceSession(model(graph) if graph else doubler()).run(outputs, feed)


def run_bound(x, y=None, name="x", output="y"):
    def fault(ort):
        session = ort.InferenceSession(doubler())
        binding = session.io_binding()
        if x is not None:
            binding.bind_cpu_input(name, x)
        if y is not None:
            binding.bind_ortvalue_output(output, ort.OrtValue.ortvalue_from_numpy(y))
        elif output:
            binding.bind_output(output)
        session.run_with_iobinding(binding)

    return fault


def run_terminated(ort):
    ort.InferenceSession(doubler()).run(
        None, {"x": X}, with_attributes(ort.RunOptions(), terminate=True)
    )


def run_on_a_value_of_doubles(ort):
    value = ort.OrtValue.ortvalue_from_numpy(X.astype("d"))
    ort.InferenceSession(doubler()).run_with_ort_values(None, {"x": value})


FAULTS = {
    qj.ModelError: {
        "no file": load(ROOT / "absent.onnx"),
        "a folder": load(ROOT),
        "not a model": load(ROOT / "README.md"),
        "damaged bytes": load(doubler()[:-9]),
        "no bytes": load(b""),
        "a number": load(3),
        "too new": load(identity(ir_version=99)),
        "unknown operator": load(model("g(float x) => (float y) { y = Absent(x) }")),
        "no kernel": load(model("g(int16 x) => (int16 y) { y = Relu(x) }")),
        "types that clash": load(model("g(float x) => (int64 y) { y = Relu(x) }")),
        "a loose end": load(model("g(float x) => (float y) { y = Relu(absent) }")),
    },
    qj.OptionsError: {
        "not options": load(doubler(), sess_options=3),
        "not providers": load(doubler(), providers=[3], enable_fallback=0),
        "no such level": load_with(log_severity_level=9),
        "no such default level": lambda ort: ort.set_default_logger_severity(9),
        "no global pools": load_with(use_per_session_threads=False),
        "text for a number": load_with(intra_op_num_threads="two"),
        "a number for an entry": lambda ort: ort.SessionOptions().add_session_config_entry("a", 1),
        "an empty key": lambda ort: ort.SessionOptions().add_session_config_entry("", "1"),
        "no library": lambda ort: ort.SessionOptions().register_custom_ops_library("/absent.so"),
        "not run options": lambda ort: ort.InferenceSession(doubler()).run(None, {"x": X}, 3),
    },
    qj.UnsupportedError: {
        "a misspelt option": load_with(intra_op_threads=1),
        "on a GPU": lambda ort: ort.OrtValue.ortvalue_from_numpy(X, "cuda", 0),
    },
    qj.InputError: {
        "no input": run({}),
        "a misspelt input": run({"z": X}),
        "one input too many": run({"x": X, "z": X}),
        "doubles": run({"x": X.astype("d")}),
        "a value of doubles": run_on_a_value_of_doubles,
        "text": run({"x": X.astype(str)}),
        "dates": run({"x": X.astype("M8[s]")}),
        "wrong rank": run({"x": X[0]}),
        "wrong size": run({"x": X[:, :2]}),
        "a short list": run({"x": [[1, 2]]}),
        "a ragged list": run({"x": [[1, 2], [3]]}),
        "a Python float": run({"x": 3.0}),
        "None": run({"x": None}),
        "a list for a feed": run([X]),
        "unknown output": run({"x": X}, ["z"]),
        "a name for a list": run({"x": X}, "y"),
        "no input, async": lambda ort: ort.InferenceSession(doubler()).run_async(
            None, {}, print, 0
        ),
        "bound to no input": run_bound(X, name="z"),
        "no input bound": run_bound(None),
        "no output bound": run_bound(X, output=None),
        "bound to no output": run_bound(X, output="z"),
        "doubles bound": run_bound(X.astype("d")),
        "a buffer of doubles": run_bound(X, X.astype("d")),
        "a buffer too large": run_bound(X, np.ones((2, 4), np.float32)),
        "a value of text": lambda ort: ort.OrtValue.ortvalue_from_numpy(X.astype(str)),
        "an update too small": lambda ort: ort.OrtValue.ortvalue_from_numpy(X).update_inplace(
            X[0, :2]
        ),
    },
    qj.RunError: {
        "an index too large": run({"x": X[0], "i": np.array([9])}, graph=GATHER),
        "a shape that does not fit": run({"x": X[0], "i": np.array([9])}, graph=RESHAPE),
    },
    qj.TerminatedError: {"terminated": run_terminated},
}
DECIDED_BY_THE_ENGINE = {"too new", "types that clash", "a loose end", "a shape that does not fit"}
"""Its releases do not agree on these."""


def raised(fault, ort):
    try:
        fault(ort)
    except Exception as error:
        return error
    raise AssertionError("nothing was raised")


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind in FAULTS for name in FAULTS[kind]]
)
def test_the_wheels_except_clause_catches_ours(kind, name):
    ours, theirs = (raised(FAULTS[kind][name], ort) for ort in (drop_in, onnxruntime))
    assert isinstance(ours, kind)
    assert ours.kind == kind.kind
    if name not in DECIDED_BY_THE_ENGINE or drop_in.__version__ == onnxruntime.__version__:
        assert isinstance(ours, type(theirs))


def test_a_missing_input_is_no_invalid_argument():
    errors = drop_in.capi.onnxruntime_pybind11_state
    assert errors.InvalidArgument is onnxruntime.capi.onnxruntime_pybind11_state.InvalidArgument
    assert not isinstance(raised(run({}), drop_in), errors.InvalidArgument)


def test_an_error_crosses_to_another_process():
    error = raised(load(ROOT / "absent.onnx"), drop_in)
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), copy.code) == (type(error), str(error), "ORT_NO_SUCHFILE")
    assert copy.args == error.args == (str(error),)


@pytest.mark.parametrize("ort", [drop_in, onnxruntime], ids=["drop-in", "native"])
def test_a_session_cannot_be_pickled(ort):
    session = ort.InferenceSession(doubler())
    for holder in (session, session.io_binding()):
        with pytest.raises(TypeError, match="pickle"):
            pickle.dumps(holder)
