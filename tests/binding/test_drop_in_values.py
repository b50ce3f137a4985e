"""`OrtValue` and `IOBinding` do what the wheel's do."""

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import qavren_jvm as qj
import qavren_jvm.onnxruntime as drop_in

from support import EVERY_PATH, doubler, model

PAIR = "g(float[n] x) => (float[n] y, float[n] z) { y = Neg(x) z = Add(x, x) }"
DTYPES = st.sampled_from([np.dtype(code) for code in "?bBhHiIlLefd"])
BFLOAT16, INT4 = 16, 22


def assert_same_on_both(use):
    np.testing.assert_equal(use(drop_in), use(onnxruntime))


def facts(value):
    kinds = value.is_tensor(), value.is_tensor_sequence(), value.is_sparse_tensor()
    sizes = value.shape(), value.tensor_size_in_bytes()
    types = value.data_type(), value.element_type(), value.numpy().dtype
    return kinds, sizes, types, value.device_name(), value.has_value(), value.numpy().tobytes()


@settings(max_examples=60)
@given(
    arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=3)), st.booleans()
)
def test_a_value_describes_its_array(array, transposed):
    array = array.T if transposed else array
    assert_same_on_both(lambda ort: facts(ort.OrtValue.ortvalue_from_numpy(array)))


def test_a_value_shares_its_memory():
    def use(ort):
        array = np.zeros(4, np.float32)
        value = ort.OrtValue.ortvalue_from_numpy(array)
        value.update_inplace(np.arange(4, dtype=np.float32))
        fresh = ort.OrtValue.ortvalue_from_shape_and_type([4], np.float32)
        fresh.update_inplace(value)
        shared = (
            value.data_ptr() == array.ctypes.data,
            np.shares_memory(np.from_dlpack(value), array),
        )
        return array, shared, facts(fresh), facts(ort.OrtValue.from_dlpack(array))

    assert_same_on_both(use)


def test_bits_are_read_as_another_type():
    numbers = np.array([1.5, -2], ml_dtypes.bfloat16)
    graph = "g(bfloat16[2] x) => (float[2] y) { y = Cast<to = 1>(x) }"

    def use(ort):
        value = ort.OrtValue.ortvalue_from_numpy_with_onnx_type(numbers.view(np.uint16), BFLOAT16)
        return value.data_type(), ort.InferenceSession(model(graph)).run(None, {"x": value})

    assert_same_on_both(use)


def test_a_sequence_passes_from_one_session_to_the_next():
    split = model("g(float[2] x) => (seq(float[2]) s) { s = SequenceConstruct(x, x) }")
    join = model("g(seq(float[2]) s) => (float[4] y) { y = ConcatFromSequence<axis = 0>(s) }")

    def use(ort):
        x = ort.OrtValue.ortvalue_from_numpy(np.array([1, 2], np.float32))
        (s,) = ort.InferenceSession(split).run_with_ort_values(None, {"x": x})
        joining = ort.InferenceSession(join)
        (y,) = joining.run_with_ort_values(["y"], {"s": s})
        kinds = s.data_type(), s.element_type(), s.is_tensor(), s.is_tensor_sequence()
        return kinds, facts(y), joining.run(None, {"s": s})

    assert_same_on_both(use)


def test_outputs_come_in_the_order_of_binding():
    def use(ort):
        session, x = ort.InferenceSession(model(PAIR)), np.ones(3, np.float32)
        binding = session.io_binding()
        binding.bind_cpu_input("x", x)
        for name in ("z", "y", "z"):
            binding.bind_output(name)
        seen = [[value.has_value() for value in binding.get_outputs()]]
        for _ in range(2):
            x += 1
            binding.synchronize_inputs()
            session.run_with_iobinding(binding, ort.RunOptions())
            binding.synchronize_outputs()
            seen += [binding.copy_outputs_to_cpu(), list(map(facts, binding.get_outputs()))]
        binding.clear_binding_inputs()
        binding.clear_binding_outputs()
        binding.bind_cpu_input("x", x[:2])
        binding.bind_output("y")
        session.run_with_iobinding(binding)
        return seen, binding.copy_outputs_to_cpu()

    assert_same_on_both(use)


@pytest.mark.parametrize("operator", ["Neg", "Identity"])
def test_a_held_output_shows_the_next_run(operator):
    graph = f"g(float[n] x) => (float[n] y) {{ y = {operator}(x) }}"

    def use(ort):
        session = ort.InferenceSession(model(graph))
        binding, first = session.io_binding(), np.ones(3, np.float32)
        binding.bind_cpu_input("x", first)
        binding.bind_output("y")
        session.run_with_iobinding(binding)
        (held,), seen = binding.get_outputs(), binding.copy_outputs_to_cpu()
        for step in EVERY_PATH:
            binding.bind_cpu_input("x", first + step)
            session.run_with_iobinding(binding)
            seen.append(held.numpy().copy())
        last = held.numpy()
        binding.bind_output("y")  # which lets go of that memory
        binding.bind_cpu_input("x", first)
        session.run_with_iobinding(binding)
        return seen, last, first

    assert_same_on_both(use)


@pytest.mark.parametrize("element_type", [np.float32, 1])
def test_runs_read_and_fill_the_memory_at_an_address(element_type):
    def use(ort):
        session, (x, y, z) = ort.InferenceSession(model(PAIR)), np.zeros((3, 5), np.float32)
        binding, seen = ort.IOBinding(session), []
        binding.bind_input("x", "cpu", 0, element_type, x.shape, x.ctypes.data)
        binding.bind_output("y", "cpu", 0, element_type, y.shape, y.ctypes.data)
        binding.bind_ortvalue_output("z", ort.OrtValue.ortvalue_from_numpy(z))
        for step in EVERY_PATH:
            x[:] = step
            session.run_with_iobinding(binding)
            seen.append((y.copy(), z.copy()))
        return seen, binding.get_outputs()[0].data_ptr() == y.ctypes.data

    assert_same_on_both(use)


def test_one_buffer_may_be_both_input_and_output():
    def use(ort):
        session, state = ort.InferenceSession(doubler()), np.ones((1, 4), np.float32)
        binding, value = session.io_binding(), ort.OrtValue.ortvalue_from_numpy(state)
        binding.bind_ortvalue_input("x", value)
        binding.bind_ortvalue_output("y", value)
        for _ in EVERY_PATH:
            session.run_with_iobinding(binding)
        return state

    assert_same_on_both(use)


def test_memory_that_would_be_misread_or_overwritten_is_refused():
    session, x = drop_in.InferenceSession(doubler()), np.ones((1, 4), np.float32)
    binding = session.io_binding()
    with pytest.raises(qj.InputError, match="at the address 0"):
        binding.bind_input("x", "cpu", 0, np.float32, [1, 4], 0)
    with pytest.raises(qj.UnsupportedError, match="int4"):
        binding.bind_input("x", "cpu", 0, INT4, [1, 4], x.ctypes.data)
    x.flags.writeable = False
    binding.bind_cpu_input("x", x)
    binding.bind_ortvalue_output("y", drop_in.OrtValue.ortvalue_from_numpy(x))
    with pytest.raises(qj.InputError, match="read-only"):
        session.run_with_iobinding(binding)
    with pytest.raises(qj.InputError, match="another session"):
        drop_in.InferenceSession(doubler()).run_with_iobinding(binding)
