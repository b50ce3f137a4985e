import json

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import qavren_jvm as qj
from qavren_jvm._model import declared_signature, element_of, parse_type, protos
from qavren_jvm.parity import compare_outputs
from qavren_jvm.parity.inputs import given as user_inputs
from qavren_jvm.parity.inputs.notes import Notes
from qavren_jvm.parity.inputs.tables.layout import TableLayout

from fed_inputs import read
from support import doubler, model

SIGNATURE = declared_signature(onnx.load_from_string(doubler()))
X = np.arange(4, dtype=np.float32)[None]


def test_every_file_format_gives_the_same_feed(tmp_path):
    np.save(tmp_path / "a.npy", X)
    np.savez(tmp_path / "b.npz", x=X)
    np.savez_compressed(tmp_path / "c.npz", X)
    (tmp_path / "d.JSON").write_bytes(json.dumps({"x": X.tolist()}).encode("utf-8-sig"))
    (tmp_path / "e.json").write_bytes(json.dumps([{"x": X.tolist()}] * 2).encode("utf-16"))
    (data_set := tmp_path / "sets/test_data_set_0").mkdir(parents=True)
    onnx.save_tensor(onnx.helper.make_tensor("", 1, X.shape, X.flat), data_set / "input_0.pb")
    cases = list(user_inputs.read([tmp_path, data_set], SIGNATURE, TableLayout(), Notes()))
    assert [np.array(case.feed["x"]).tolist() for case in cases] == [X.tolist()] * 8


def test_pickles_and_damaged_files_are_refused_by_name(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}], object), allow_pickle=True)
    (tmp_path / "cut.npz").write_bytes(b"PK\x03\x04")
    (tmp_path / "cut.json").write_text('{"x": [1,')
    for name in ("objects.npy", "cut.npz", "cut.json", "absent.npy"):
        with pytest.raises(qj.InputError, match=name):
            list(user_inputs.read(tmp_path / name, SIGNATURE, TableLayout(), Notes()))


def test_a_json_null_is_nan_for_floats_only(tmp_path):
    (tmp_path / "f.json").write_text('{"x": [[1, null]], "n": [null], "ragged": [[1], [2, 3]]}')
    found = read(tmp_path / "f.json", "float[b, 2] x, int64[b] n, float[b, 2] ragged")
    assert str(found.cases[0].feed) == "{'x': [[1, nan]], 'n': [None], 'ragged': [[1], [2, 3]]}"
    assert found.notes == ["Missing values are fed as NaN, to both sides: x."]


def test_json_maps_with_integer_keys(tmp_path):
    content = model("g(map(int64, float[]) x) => (map(int64, float[]) x) { }")
    (tmp_path / "m.json").write_text('{"x": {"-1": 0.5}}')
    (case,) = user_inputs.read(
        tmp_path / "m.json",
        declared_signature(onnx.load_from_string(content)),
        TableLayout(),
        Notes(),
    )
    assert case.feed == {"x": {-1: 0.5}}


TENSORS = hnp.arrays(
    st.sampled_from(["bool", "uint16", "int64", "float16", "float32"]),
    hnp.array_shapes(min_dims=0, min_side=0),
) | st.lists(st.text()).map(lambda texts: np.array(texts, object))
TYPED = st.one_of(
    TENSORS.map(lambda x: (f"tensor({element_of(x).name})", x)),
    TENSORS.map(lambda x: (f"seq(tensor({element_of(x).name}))", [x, x])),
    st.lists(st.dictionaries(st.text(), st.floats(width=32, allow_nan=False)), max_size=3).map(
        lambda maps: ("seq(map(string,tensor(float)))", maps)
    ),
)


@given(typed=TYPED, name=st.text())
def test_values_survive_their_files(tmp_path_factory, typed, name):
    value_type, path = parse_type(typed[0]), tmp_path_factory.getbasetemp() / "value.pb"
    path.write_bytes(protos.encode(name, value_type, typed[1]))
    read_name, value = protos.read_file(path, value_type)
    assert read_name == name
    assert compare_outputs({"y": value}, {"y": typed[1]})["y"].status == "bit-identical"
