"""No model is evicted in vain, and no load is refused that an eviction would let in."""

import gc
import tracemalloc
import weakref

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qavren_jvm as qj
from qavren_jvm._model import ModelSource
from qavren_jvm._registry import loading
from qavren_jvm._registry.outline import read_outline

from support import doubler, edited, model, python, saved

MIB = 2**20
X = np.ones((1, 4), np.float32)


def load(registry, name):
    with registry.acquire(name) as session:
        return session


def loaded(registry):
    return {name for name, status in registry.describe().items() if status.state == "loaded"}


def crowded(total_mib=70, backend="jvm"):
    """A registry in which each model takes 50 MiB, and one is loaded."""
    registry = qj.ModelRegistry(
        backend=backend, available_memory=lambda: (total_mib - 50 * len(loaded(registry))) * MIB
    )
    registry.register("idle", doubler())
    load(registry, "idle")
    return registry


def heavy(operator="MatMul", columns=100_000, as_constant=False, **header):
    """Too large to be parsed whole."""
    graph = f"g(float[batch, 4] x) => (float[batch, ?] y) {{ y = {operator}(x, w) }}"
    weight = onnx.numpy_helper.from_array(np.ones((4, columns), np.float32), "w")

    def add_weight(proto):
        proto.opset_import.add(domain="acme", version=1)
        if as_constant:
            proto.graph.node.insert(0, onnx.helper.make_node("Constant", [], ["w"], value=weight))
        else:
            proto.graph.initializer.append(weight)

    return edited(model(graph, **header), add_weight)


def test_a_load_evicts_only_if_that_makes_it_fit():
    registry = crowded(total_mib=170)
    registry.register("kept", doubler(), policy=qj.ModelPolicy(drop_on_memory_pressure=False))
    load(registry, "kept")
    for mib in (121, 119):
        registry.register(
            str(mib), doubler(), None, qj.ModelPolicy(memory_headroom_bytes=mib * MIB)
        )
    with pytest.raises(qj.MemoryBudgetError, match=r"would free about .*\(50 MiB"):
        load(registry, "121")
    assert loaded(registry) == {"idle", "kept"}
    load(registry, "119")
    assert loaded(registry) == {"119", "kept"}


def test_what_other_programs_took_is_not_put_down_to_a_model():
    available = [2**40]
    registry = qj.ModelRegistry(available_memory=lambda: available[0])
    registry.register("idle", doubler())
    registry.register("large", doubler(), policy=qj.ModelPolicy(memory_headroom_bytes=2**31))
    load(registry, "idle")
    available[0] = 0
    with pytest.raises(qj.MemoryBudgetError):
        load(registry, "large")
    assert loaded(registry) == {"idle"}


def test_a_model_that_grew_in_its_runs_is_evicted():
    code = """
        import qavren_jvm as qj, support
        grows = support.model('''g(float[1] x, int64[1] size) => (float[1] y) {
            large = Expand(x, size)  y = ReduceMax(large) }''')
        qj.OrtSession(grows).close()
        limit = support.resident_mb() + 260
        room = lambda: int((limit - support.resident_mb()) * 1e6)
        registry = qj.ModelRegistry(available_memory=room)
        registry.register("grows", grows)
        registry.register("next", grows, policy=qj.ModelPolicy(memory_headroom_bytes=180_000_000))
        with registry.acquire("grows") as session:
            session.run({"x": [1], "size": [50_000_000]})
        with registry.acquire("next"):
            print(session.closed)
    """
    assert python(code).stdout == "True\n"


PADDED = {"options": {"free_dimension_overrides": {"batch": 8}}, "pad_values": {"x": 0}}


@pytest.mark.parametrize(
    ("content", "choices", "message"),
    [
        (heavy(), {"sha256": "0" * 64}, "SHA-256"),
        (heavy(), {"expected_inputs": {"z": "tensor(float)"}}, "inputs are"),
        (heavy(), {"expected_inputs": {"x": "tensor(float)[bach, 4]"}}, "inputs are"),
        (heavy(), {"expected_outputs": {"y": "tensor(double)"}}, "outputs are"),
        (heavy(), {"expected_outputs": {"y": "tensor(float)[batch]"}}, "outputs are"),
        (doubler(), {"expected_outputs": {"y": "tensor(float)[batch, 5]"}}, "outputs are"),
        (heavy(), {"require_static_input_shapes": True}, "symbolic"),
        (heavy(), {"warm_up": {"z": X}}, "warm_up: Missing"),
        (heavy(), {"warm_up": {"x": X[0]}}, "warm_up: .* rank 1"),
        (heavy(), PADDED | {"warm_up": {"x": X.repeat(9, 0)}}, "warm_up: .* at most 8"),
        (heavy(), PADDED | {"output_axes": {"y": ["bach", None]}}, "no dimension 'bach'"),
        (heavy(), {"options": {"free_dimension_overrides": {"bach": 1}}}, "bach"),
        (heavy(), {"options": {"initializers": {"v": X}}}, "'v'"),
        (heavy(), {"options": {"custom_op_libraries": "absent.so"}}, "custom_op_libraries"),
        (heavy(), {"options": {"providers": qj.Provider("cuda", required=True)}}, "required"),
        (heavy()[:-MIB], {}, "cut short"),
        (b"version https://git-lfs", PADDED, "git lfs pull"),
        (heavy("acme.Magic"), {}, "custom_op_libraries"),
        (heavy("acme.Magic", as_constant=True), {}, "custom_op_libraries"),
        (heavy(ir_version=99), {}, "newer"),
        (model("g(string[1] x) => (string[1] y) { y = Neg(x) }"), {}, "Type Error"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_load_that_would_fail_evicts_nothing(content, choices, message):
    registry, policy = crowded(), dict(choices)
    options = qj.SessionOptions(**policy.pop("options", {}))
    registry.register("bad", content, options, qj.ModelPolicy(**policy))
    with pytest.raises(qj.QavrenError, match=message):
        load(registry, "bad")
    assert loaded(registry) == {"idle"}


@pytest.mark.parametrize("backend", ["jvm", "native"])
@pytest.mark.parametrize("name", ["m.onnx", "weights.bin"])
def test_a_missing_or_cut_file_evicts_nothing_until_it_is_back(tmp_path, name, backend):
    path, file = tmp_path / "m.onnx", tmp_path / name
    proto = onnx.load_from_string(heavy())
    onnx.save(proto, path, save_as_external_data=True, location="weights.bin")
    registry, content = crowded(backend=backend), file.read_bytes()
    registry.register("m", path)
    for damage in (lambda: file.write_bytes(content[:50]), file.unlink):
        damage()
        with pytest.raises(qj.ModelError, match=name):
            load(registry, "m")
        assert loaded(registry) == {"idle"}
    file.write_bytes(content)
    load(registry, "m")
    assert loaded(registry) == {"m"}


@pytest.mark.parametrize("as_constant", [False, True])
def test_a_sound_model_evicts_and_its_rehearsal_leaves_no_trace(tmp_path, as_constant):
    registry = crowded()
    options = qj.SessionOptions(profile_prefix=tmp_path / "profile")
    policy = qj.ModelPolicy(expected_outputs={"y": "tensor(float)[batch, 100000]"})
    registry.register("m", heavy(as_constant=as_constant), options, policy)
    session = load(registry, "m")
    assert (loaded(registry), session(X)[0, -1]) == ({"m"}, 4)
    assert [session.end_profiling()] == list(tmp_path.iterdir())


def test_a_model_in_the_ort_format_evicts_and_is_checked_after_its_load(tmp_path):
    qj.OrtSession(doubler(), qj.SessionOptions(optimized_model_path=tmp_path / "m.ort")).close()
    registry, static = crowded(), qj.ModelPolicy(require_static_input_shapes=True)
    registry.register("m", tmp_path / "m.ort")
    registry.register("static", tmp_path / "m.ort", policy=static)
    assert load(registry, "m")(X).sum() == 8
    with pytest.raises(qj.ModelError, match="symbolic"):
        load(registry, "static")


def test_a_model_that_fails_after_its_load_is_closed_and_let_go(monkeypatch):
    backends, load_backend = [], loading.load_backend

    def noting(*arguments):
        backends.append(load_backend(*arguments))
        return backends[-1]

    monkeypatch.setattr(loading, "load_backend", noting)
    registry = qj.ModelRegistry()
    registry.register(
        "m", heavy(), policy=qj.ModelPolicy(expected_outputs={"y": "tensor(float)[batch, 5]"})
    )
    with pytest.raises(qj.ModelError, match="100000"):
        load(registry, "m")
    assert backends[0].gate.closed
    reference = weakref.ref(backends.pop())
    gc.collect()
    assert reference() is None
    assert "100000" in registry.describe()["m"].error


def test_a_lease_from_before_unregister_leaves_no_model_open():
    registry = qj.ModelRegistry()
    registry.register("m", doubler())
    lease = registry.acquire("m")
    registry.unregister("m")
    with lease as session:
        assert session(X).sum() == 8
    assert session.closed


@pytest.mark.parametrize("as_constant", [False, True])
def test_an_outline_is_read_without_the_weights(tmp_path, as_constant):
    source = ModelSource.of(saved(tmp_path, heavy(columns=MIB, as_constant=as_constant)))
    read_outline(ModelSource.of(doubler()))  # for its imports
    tracemalloc.start()
    try:
        outline = read_outline(source)
        assert tracemalloc.get_traced_memory()[1] < MIB
    finally:
        tracemalloc.stop()
    weight = outline.graph.node[0].attribute[0].t if as_constant else outline.graph.initializer[0]
    assert (weight.name, weight.dims, weight.raw_data) == ("w", [4, MIB], b"")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(-60, 160), st.integers(0, 255))
def test_an_outline_is_read_of_whatever_protobuf_reads(place, byte):
    content = bytearray(heavy())
    content[place] = byte
    outline = read_outline(ModelSource.of(content))
    try:
        whole = onnx.load_from_string(bytes(content))
    except Exception:
        assert outline is None
    else:
        assert bool(outline) == whole.HasField("graph")
        assert not outline or [each.name for each in outline.graph.input] == [
            each.name for each in whole.graph.input
        ]
