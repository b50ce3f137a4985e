import gc
import json
import os
import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qavren_jvm as qj
from qavren_jvm._cli import arguments
from qavren_jvm._cli.project_file import read_project
from qavren_jvm.parity.spec import Spec

from support import at_least, doubler, edited, model, python

X = np.ones((2, 4), np.float32)
NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1)


def test_enums_have_javas_names_and_ids(backend):
    for member in [*qj.OptLevel, *qj.ExecutionMode]:
        convert = member.to_java if backend == "jvm" else member.to_onnxruntime
        if member is qj.OptLevel.LAYOUT_OPT and not at_least((1, 23), backend):
            with pytest.raises(qj.UnsupportedError, match="LAYOUT_OPT"):
                qj.OrtSession(doubler(), qj.SessionOptions(opt_level=member), backend=backend)
            continue
        twin = convert()
        assert (twin.getID() if backend == "jvm" else int(twin)) == member.value
        assert type(member).from_java(twin) is type(member).from_onnxruntime(twin) is member


@given(
    st.builds(
        qj.SessionOptions,
        opt_level=st.sampled_from(qj.OptLevel),
        execution_mode=st.sampled_from(qj.ExecutionMode),
        intra_op_threads=st.integers(0, 64),
        free_dimension_overrides=st.dictionaries(NAMES, st.integers(0, 2**40)),
        config_entries=st.dictionaries(NAMES, NAMES),
        cpu_arena=st.booleans(),
        log_level=st.none() | st.sampled_from(qj.LogLevel),
        profile_prefix=st.none() | st.just("a/b"),
        initializers=st.dictionaries(NAMES, st.just(X), max_size=1),
        providers=st.lists(st.builds(qj.Provider, NAMES, required=st.booleans()), max_size=2),
    )
)
def test_options_survive_json_and_pickle(options):
    for copy in (
        qj.SessionOptions.from_json(options.to_json()),
        pickle.loads(pickle.dumps(options)),
    ):
        assert (copy, hash(copy), copy.opt_level) == (options, hash(options), options.opt_level)


def with_weights(array):
    return qj.SessionOptions(initializers={"w": array})


def test_weights_are_equal_bit_for_bit():
    weights = np.zeros(300_000, np.float32)
    weights[7] = np.nan
    assert len({with_weights(weights), with_weights(weights)}) == 1
    others = [weights.view(np.int32), weights.reshape(2, -1), weights[:0]]
    for place in (0, 100_000, -1):
        others.append(weights.copy())
        others[-1][place] = -0.0
    for other in others:
        assert with_weights(other).differences(with_weights(weights)) == ["initializers"]
    assert len(set(map(with_weights, [weights, *others]))) == 1 + len(others)


def test_a_hash_reads_only_the_ends_of_weights_and_equality_copies_none():
    weights = np.zeros(1 << 22, np.float32)
    first, second = with_weights(weights), with_weights(weights)
    weights[1 << 21] = 1
    assert hash(first) == hash(with_weights(weights))
    tracemalloc.start()
    try:
        assert first == second
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


def test_a_hash_depends_on_the_values_of_a_mapping_and_not_on_their_order():
    def hashed(**sizes):
        return hash(qj.SessionOptions(free_dimension_overrides=sizes))

    assert hashed(a=1, b=2) == hashed(b=2, a=1) != hashed(a=2, b=1)


def parsed(*words):
    parser = arguments.Parser()
    arguments.declare(parser, Spec)
    arguments.declare(parser, qj.SessionOptions)
    return parser.parse_args(words)


def test_an_equals_sign_belongs_to_an_entrys_value_but_to_the_name_in_other_flags():
    given = parsed(
        *("--config-entry", "k=a=b", "--config-entry", "empty="),
        *("--free-dimension", "a=b=2", "--atol", "p=1=0.5", "--atol", "0.1"),
    )
    spec = Spec(**arguments.keywords_with_options(given, Spec))
    assert spec.options.config_entries == {"k": "a=b", "empty": ""}
    assert spec.options.free_dimension_overrides == {"a=b": 2}
    assert spec.atol == {"p=1": 0.5, "*": 0.1}


@pytest.mark.parametrize("flag", ["--config-entry", "--free-dimension"])
@pytest.mark.parametrize("text", ["2", "=2"])
def test_a_flag_that_needs_a_name_refuses_a_value_alone(flag, text):
    with pytest.raises(qj.OptionsError, match=f"{flag}: expected"):
        parsed(flag, text)


def test_in_a_project_file_both_name_and_value_may_hold_an_equals_sign(tmp_path):
    (tmp_path / "p.toml").write_text("""
        config-entry = { session.k = "a=b", "odd=key" = "c" }
        columns = { "x=1" = ["colour=red", "size"] }
        [[model]]
        path = "m.onnx"
        config-entry = ["k=a=b"]
    """)
    project = read_project(tmp_path / "p.toml")
    assert project.shared.config_entries == [("session.k", "a=b"), ("odd=key", "c")]
    assert project.shared.columns == [("x=1", ["colour=red", "size"])]
    assert project.models[0][1].config_entries == [("k", "a=b")]


def test_an_option_set_to_its_default_still_overrides():
    base = qj.SessionOptions(opt_level="NO_OPT", cpu_arena=False, config_entries={"a": "1"})
    layer = qj.SessionOptions(opt_level="ALL_OPT", config_entries={"b": "2"})
    expected = qj.SessionOptions(cpu_arena=False, config_entries={"a": "1", "b": "2"})
    assert layer.laid_over(base) == pickle.loads(pickle.dumps(layer)).laid_over(base) == expected
    assert replace(layer, log_id="x").laid_over(base) == replace(expected, log_id="x")
    assert qj.SessionOptions().laid_over(base) == base


def test_options_are_frozen():
    entries = {"a": "1"}
    options = qj.SessionOptions(config_entries=entries)
    entries["b"] = "2"
    assert options.config_entries == {"a": "1"}
    with pytest.raises(TypeError):
        options.config_entries["b"] = "2"
    with pytest.raises(AttributeError):
        options.cpu_arena = False


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("o.json", '{"opt_level": "BASIC_OPT", "config_entries": {"a.b": "1"}}', "utf-8-sig"),
        ("o.json", '{"optLevel": "ort_enable_basic",\r\n"Config-Entries": {"a.b": 1}}', "utf-16"),
        ("o.TOML", 'opt-level = "basic"\r\n[config_entries]\r\na.b = true\r\n', "utf-8-sig"),
    ],
)
def test_option_files_as_people_save_them(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    expected = qj.SessionOptions(opt_level=qj.OptLevel.BASIC_OPT, config_entries={"a.b": "1"})
    assert qj.SessionOptions.from_file(tmp_path / name) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"threads": 1}', "Unknown option 'threads'"),
        ('{"intra_op_threads": -1}', "intra_op_threads: expected a whole number"),
        ('{"opt_level": "fast"}', "NO_OPT"),
        ('{"cpu_arena": true, "cpu_arena": false}', "twice"),
        ("[", "line 1"),
    ],
)
def test_bad_option_files_name_the_cause(tmp_path, text, message):
    (tmp_path / "o.json").write_text(text)
    with pytest.raises(qj.OptionsError, match=rf"o\.json.*{message}"):
        qj.SessionOptions.from_file(tmp_path / "o.json")


@pytest.mark.parametrize("name", ["batch", "😀"])
def test_overrides_and_entries_are_different_calls(backend, name):
    def rename(proto):
        proto.graph.input[0].type.tensor_type.shape.dim[0].dim_param = name

    def shape(**options):
        content = edited(doubler(), rename)
        return (
            qj.OrtSession(content, qj.SessionOptions(**options), backend=backend).inputs["x"].shape
        )

    assert shape(free_dimension_overrides={name: 2}) == (2, 4)
    assert shape(config_entries={name: "2"}) == (name, 4)
    with pytest.raises(qj.OptionsError, match=name):
        shape(free_dimension_overrides={"N": 2})


@pytest.mark.parametrize("name", ["plain", "😀"])
def test_profile_and_optimised_model(backend, tmp_path, name):
    saved = tmp_path / f"{name}.onnx"
    options = qj.SessionOptions(profile_prefix=tmp_path / name, optimized_model_path=saved)
    session = qj.OrtSession(doubler(), options, backend=backend)
    session(X)
    profile = session.end_profiling()
    assert profile.name.startswith(name)
    assert "model_run" in {event["name"] for event in json.loads(profile.read_bytes())}
    assert onnx.load(saved).graph.node[0].op_type == "Add"
    with pytest.raises(qj.OptionsError, match="not profiling"):
        qj.OrtSession(doubler(), backend=backend).end_profiling()


def test_the_engine_logs_the_options_that_it_got(backend):
    options = qj.SessionOptions(
        log_id="mine",
        log_level=qj.LogLevel.VERBOSE,
        log_verbosity=3,
        memory_pattern=False,
        cpu_arena=False,
        intra_op_threads=3,
        inter_op_threads=5,
        execution_mode=qj.ExecutionMode.PARALLEL,
        config_entries={"session.intra_op.allow_spinning": "0"},
    )
    code = """
        import sys, qavren_jvm as qj, support
        qj.configure(log_level="info")
        options = qj.SessionOptions.from_json(sys.argv[2])
        qj.OrtSession(support.doubler(), options, backend=sys.argv[1])
    """
    log = python(code, backend, options.to_json()).stderr
    for expected in (
        "session_logid:mine",
        "session_log_severity_level:0",
        "session_log_verbosity_level:3",
        "enable_mem_pattern:0",
        "enable_cpu_mem_arena:0",
        "thread_pool_size: 3",
        "thread_pool_size: 5",
        "execution_mode:1",
        "session.intra_op.allow_spinning: 0",
    ):
        assert expected in log


def test_deterministic_compute(backend):
    options = qj.SessionOptions(deterministic_compute=True)
    if at_least((1, 20), backend):
        assert qj.OrtSession(doubler(), options, backend=backend)(X).sum() == 16
    else:
        with pytest.raises(qj.UnsupportedError, match="deterministic_compute"):
            qj.OrtSession(doubler(), options, backend=backend)


def test_global_thread_pools(backend):
    python(
        """
        import sys, psutil, qavren_jvm as qj, support
        qj.configure(global_intra_op_threads=4)
        options = qj.SessionOptions(intra_op_threads=9)
        sessions = [qj.OrtSession(support.doubler(), options, backend=sys.argv[1])]
        before = psutil.Process().num_threads()
        sessions += [qj.OrtSession(support.doubler(), options, backend=sys.argv[1]) for _ in "abc"]
        assert psutil.Process().num_threads() < before + 8
        assert sessions[-1]([[1, 2, 3, 4]]).sum() == 20
        """,
        backend,
    )


def test_initializers_outlive_the_callers_arrays(backend):
    graph = (
        "g(float[4] x, float[4] w) => (float[4] y) <float[4] w = {1, 1, 1, 1}> { y = Mul(x, w) }"
    )

    def opened(**initializers):
        options = qj.SessionOptions(initializers=initializers)
        return qj.OrtSession(model(graph), options, backend=backend)

    session = opened(w=np.full(4, 3, np.float32))
    gc.collect()
    _litter = [np.zeros(4, np.float32) for _ in range(100)]
    assert list(session.overridable_initializers) == ["w"]
    assert session(X[0]).tolist() == [3] * 4
    with pytest.raises(qj.InputError, match="at load"):
        session.run({"x": X[0], "w": X[0]})
    with pytest.raises(qj.OptionsError, match="'v'"):
        opened(v=X[0])
    with pytest.raises((qj.OptionsError, qj.ModelError)):
        opened(w=X[0, :2])


@pytest.mark.parametrize("external", [False, True])
def test_an_ordinary_weight_arrives_or_is_refused(backend, external, tmp_path):
    import onnx

    graph = """g(float[4] x) => (float[4] y) {
        scaled = Mul(x, kept)  minus = Neg(folded)  half = Add(scaled, minus)
        tied_once = Mul(half, tied)  tied_twice = Neg(tied)  y = Add(tied_once, tied_twice)
    }"""
    proto, path = onnx.load_from_string(model(graph)), tmp_path / "model.onnx"
    for name, value in {"kept": 2, "folded": 3, "tied": 4}.items():
        proto.graph.initializer.append(onnx.numpy_helper.from_array(X[0] * value, name))
    onnx.save(proto, path, save_as_external_data=external, size_threshold=0)

    def result(level="ALL_OPT", **values):
        initializers = {name: X[0] * value for name, value in values.items()}
        options = qj.SessionOptions(opt_level=level, initializers=initializers)
        return qj.OrtSession(path, options, backend=backend)(X[0])[0]

    assert result(kept=10) == (10 - 3) * 4 - 4
    assert result(folded=3, tied=4) == (2 - 3) * 4 - 4  # the model's own values, to share memory
    assert result("NO_OPT", folded=1, tied=10) == (2 - 1) * 10 - 10
    for name in ("folded", "tied"):
        with pytest.raises(qj.OptionsError, match=f"would ignore .* '{name}'"):
            result(**{name: 10})


def test_external_initializers(backend):
    def add_missing_weights(proto):
        for name in "vw":
            tensor = proto.graph.initializer.add(name=name, data_type=1, dims=[4], data_location=1)
            tensor.external_data.add(key="location", value="absent.bin")

    graph = "g(float[4] x) => (float[4] y) { t = Mul(x, v) y = Add(t, w) }"
    options = qj.SessionOptions(external_initializers={"v": X[0] * 3, "w": X[0]})
    session = qj.OrtSession(edited(model(graph), add_missing_weights), options, backend=backend)
    assert session(X[0]).tolist() == [4] * 4


@pytest.mark.slow
def test_a_custom_op_library(backend):
    from onnxruntime_extensions import get_library_path

    graph = "g(string[n] x) => (string[n] y) { y = ai.onnx.contrib.StringUpper(x) }"
    content = edited(
        model(graph), lambda m: m.opset_import.add(domain="ai.onnx.contrib", version=1)
    )
    with pytest.raises(qj.ModelError, match="custom_op_libraries"):
        qj.OrtSession(content, backend=backend)
    options = qj.SessionOptions(custom_op_libraries=[get_library_path()])
    with qj.OrtSession(content, options, backend=backend) as session:
        gc.collect()
        assert session(["abc"]).tolist() == ["ABC"]
    with pytest.raises(qj.OptionsError, match="custom_op_libraries"):
        qj.OrtSession(content, qj.SessionOptions(custom_op_libraries=os.devnull), backend=backend)


def test_providers(backend):
    def opened(*providers, **options):
        options = qj.SessionOptions(providers=providers, **options)
        return qj.OrtSession(doubler(), options, backend=backend)

    assert "CPUExecutionProvider" in qj.available_providers(backend)
    session = opened(qj.Provider("cuda", {"device_id": 0}), "CPU")
    assert session.providers == ("CPUExecutionProvider",)
    assert "not in this build" in session.rejected_providers["cuda"]
    assert session(X).sum() == 16
    with pytest.raises(qj.UnsupportedError, match="onnxruntime_gpu"):
        opened(qj.Provider("CUDAExecutionProvider", required=True))
    with pytest.raises(qj.ModelError, match="CPU EP"):
        opened("cuda", config_entries={"session.disable_cpu_ep_fallback": "1"})
