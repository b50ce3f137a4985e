import hashlib
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import qavren_jvm as qj
from qavren_jvm._registry.system_memory import available_bytes

from support import doubler, model, python

X = np.ones((1, 4), np.float32)
MIB = 2**20


@pytest.fixture(params=["jvm", "native"])
def backend(request):
    return request.param


def scaler(factor):
    return model(
        f"g(float[n, 4] x) => (float[n, 4] y) <float k = {{{factor}}}> {{ y = Mul(x, k) }}"
    )


def use(registry, name):
    with registry.acquire(name) as session:
        return session(X)[0, 0]


def states(registry):
    return {name: status.state for name, status in registry.describe().items()}


def test_first_callers_share_one_load(backend):
    with qj.ModelRegistry(backend=backend) as registry, ThreadPoolExecutor(8) as pool:
        registry.register("m", doubler(), policy=qj.ModelPolicy(warm_up={"x": X}))
        assert states(registry) == {"m": "unloaded"}
        assert set(pool.map(use, [registry] * 8, "m" * 8)) == {2}
        status = registry.describe()["m"]
        assert (status.load_count, status.leases) == (1, 0)
        assert status.providers == ("CPUExecutionProvider",)
        assert status.load_seconds > 0
    with pytest.raises(qj.ClosedError):
        use(registry, "m")


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"sha256": "0" * 64}, "SHA-256"),
        ({"expected_inputs": {"x": "tensor(double)"}}, r"tensor\(float\)\[batch, 4\]"),
        ({"expected_outputs": {"z": "tensor(float)"}}, "outputs"),
        ({"require_static_input_shapes": True}, r"batch \(axis 0 of 'x'\)"),
    ],
)
def test_a_model_that_breaks_its_policy(policy, message):
    registry = qj.ModelRegistry()
    registry.register("m", doubler(), policy=qj.ModelPolicy(**policy))
    with pytest.raises(qj.ModelError, match=message):
        use(registry, "m")
    assert states(registry) == {"m": "failed"}


@pytest.mark.parametrize(
    "policy", [{"require_static_input_shapes": True}, {"pad_values": {"x": 0}}]
)
def test_the_hint_for_an_unnamed_axis_can_be_followed(policy):
    registry, proto = qj.ModelRegistry(), onnx.load_from_string(doubler("[?, 4]"))
    registry.register("unnamed", proto.SerializeToString(), policy=qj.ModelPolicy(**policy))
    with pytest.raises(qj.QavrenError, match="set its dim_param"):
        use(registry, "unnamed")
    for value in (*proto.graph.input, *proto.graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "n"
    options = qj.SessionOptions(free_dimension_overrides={"n": 2 if "pad_values" in policy else 1})
    registry.register("named", proto.SerializeToString(), options, qj.ModelPolicy(**policy))
    assert use(registry, "named") == 2


def test_a_model_that_meets_its_policy():
    policy = qj.ModelPolicy(
        sha256=hashlib.sha256(doubler()).hexdigest().upper(),
        expected_inputs={"x": "tensor(float)[1,4]"},
        require_static_input_shapes=True,
    )
    registry = qj.ModelRegistry()
    registry.register(
        "m", doubler(), qj.SessionOptions(free_dimension_overrides={"batch": 1}), policy
    )
    assert use(registry, "m") == 2
    registry.unregister("m")
    with pytest.raises(qj.ModelError, match="No model 'm'"):
        use(registry, "m")


def test_pressure_closes_idle_sessions_now_and_leased_ones_later(backend):
    registry = qj.ModelRegistry(backend=backend)
    for name in ("idle", "leased", "kept"):
        registry.register(
            name, doubler(), policy=qj.ModelPolicy(drop_on_memory_pressure=name != "kept")
        )
        use(registry, name)
    with registry.acquire("leased") as session:
        registry.on_memory_pressure("moderate")
        assert set(states(registry).values()) == {"loaded"}
        registry.on_memory_pressure("critical")
        assert states(registry) == {"idle": "unloaded", "leased": "draining", "kept": "loaded"}
        assert session(X).sum() == 8
    assert session.closed
    assert use(registry, "leased") == 2
    assert registry.describe()["leased"].load_count == 2


def test_the_least_recently_used_is_evicted_before_a_load_is_refused():
    def room_for_two():
        return (120 - 50 * list(states(registry).values()).count("loaded")) * MIB

    registry = qj.ModelRegistry(available_memory=room_for_two)
    for name in "abc":
        registry.register(name, doubler())
    for name in "abac":
        use(registry, name)
    assert states(registry) == {"a": "loaded", "b": "unloaded", "c": "loaded"}
    with (
        registry.acquire("a"),
        registry.acquire("c"),
        pytest.raises(qj.MemoryBudgetError, match=r"needs .*48 MiB.* but .*20 MiB"),
    ):
        use(registry, "b")


def test_external_data_counts_and_a_factor_of_zero_turns_the_check_off(tmp_path):
    proto = onnx.load_from_string(doubler())
    proto.graph.initializer.append(onnx.numpy_helper.from_array(np.zeros(MIB, np.float32), "w"))
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True)
    registry = qj.ModelRegistry(available_memory=lambda: 50 * MIB)
    registry.register("checked", tmp_path / "m.onnx")
    registry.register("free", tmp_path / "m.onnx", policy=qj.ModelPolicy(memory_headroom_factor=0))
    with pytest.raises(qj.MemoryBudgetError, match="58 MiB"):
        use(registry, "checked")
    assert use(registry, "free") == 2


def test_available_memory_is_a_function_that_gives_a_number():
    with pytest.raises(qj.OptionsError, match="must be a function, not 1000"):
        qj.ModelRegistry(available_memory=1000)
    registry = qj.ModelRegistry(available_memory=lambda: "1 GB")
    registry.register("m", doubler())
    with pytest.raises(qj.OptionsError, match="returned '1 GB'"):
        use(registry, "m")


def test_the_watcher_reports_pressure():
    available = [2**40]
    with qj.ModelRegistry(
        critical_below_bytes=MIB, available_memory=lambda: available[0]
    ) as registry:
        registry.register("m", doubler())
        use(registry, "m")
        available[0], deadline = 0, time.monotonic() + 30
        while states(registry)["m"] == "loaded" and time.monotonic() < deadline:
            time.sleep(0.02)
        assert states(registry) == {"m": "unloaded"}


@pytest.mark.parametrize(
    ("membership", "folder", "limit", "usage", "statistic"),
    [
        ("0::/pod/app", "pod", "memory.max", "memory.current", "inactive_file"),
        (
            "4:memory:/x",
            "memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
        ),
    ],
)
def test_a_containers_limit_caps_what_is_available(
    tmp_path, membership, folder, limit, usage, statistic
):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(membership)
    (group := tmp_path / "sys/fs/cgroup" / folder).mkdir(parents=True)
    for name, text in {limit: "1000\n", usage: "700\n", "memory.stat": f"{statistic} 50\n"}.items():
        (group / name).write_text(text)
    assert available_bytes(tmp_path) == 350


def test_eight_threads_over_ten_models_under_random_pressure(backend):
    registry = qj.ModelRegistry(backend=backend)
    for factor in range(10):
        registry.register(str(factor), scaler(factor), qj.SessionOptions(intra_op_threads=1))

    def serve(seed):
        chance = random.Random(seed)
        for _ in range(300):
            if chance.random() < 0.02:
                registry.on_memory_pressure("critical")
            assert use(registry, str(factor := chance.randrange(10))) == factor

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(serve, range(8)))
    assert all(
        status.load_count > 1 and not status.leases for status in registry.describe().values()
    )


def test_dropping_returns_memory_to_the_system(backend):
    code = """
        import sys, qavren_jvm as qj
        from support import minilm, resident_mb
        registry = qj.ModelRegistry(backend=sys.argv[1])
        registry.register("m", minilm())
        qj.ort_version(sys.argv[1])
        before = resident_mb()
        for _ in range(3):
            with registry.acquire("m"):
                assert resident_mb() - before > 80
            registry.on_memory_pressure("critical")
            assert resident_mb() - before < 30, resident_mb() - before
    """
    python(code, backend)
