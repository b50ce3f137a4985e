"""Large tables take short cuts, and nothing is checked less for it."""

import threading

import numpy as np
import pyarrow as pa
import pytest

import qavren_jvm as qj
from qavren_jvm._model.zipmaps import MapTable
from qavren_jvm._worker.__main__ import Requests
from qavren_jvm.parity import compare, compare_outputs
from qavren_jvm.parity.inputs.reading_ahead import read_ahead

from support import NEWEST, model, wheel

ROWS = 3000


def classifier(labels='"yes", "no"'):
    """Java cannot match the emoji, so it scores such a row otherwise."""
    return model(f"""g(string[n, 1] mood) => (seq(map(string, float[])) maps) {{
        score = ai.onnx.ml.LabelEncoder<
            keys_strings = ["😀"], values_floats = [0.9], default_float = 0.25
        >(mood)
        other = Neg(score)
        scores = Concat<axis = 1>(score, other)
        maps = ai.onnx.ml.ZipMap<classlabels_strings = [{labels}]>(scores)
    }}""")


def kinds_of_reply(content, backend):
    (worker := Requests()).load(content, qj.SessionOptions(), backend)
    feed = {"mood": np.full((600, 1), "plain", object)}
    return [type(worker.run_batch(feed)["maps"]) for _ in range(3)]


def test_maps_become_one_array_after_a_batch_has_shown_their_keys_intact():
    assert kinds_of_reply(classifier(), "jvm-plain") == [list, list, MapTable]
    assert kinds_of_reply(classifier('"😀", "no"'), "native") == [list, list, MapTable]
    assert kinds_of_reply(classifier('"😀", "no"'), "jvm-plain") == [list, list, list]


def rows_that_differ(content, moods):
    report = compare(content, pa.table({"mood": moods}), batch_size=500, ort_version=NEWEST)
    assert (report.verdict, report.python_version) == ("fail", wheel())
    return report.cells[0].rows


def test_text_goes_through_javas_api_on_every_row():
    moods = ["😀" if row in (3, 2900) else "plain" for row in range(ROWS)]
    rows = rows_that_differ(classifier(), moods)
    assert (rows.compared, sorted(row.position for row in rows.worst)) == (ROWS, [3, 2900])


def test_keys_that_java_alters_count_against_every_row():
    assert rows_that_differ(classifier('"😀", "no"'), ["plain"] * ROWS).different == ROWS


@pytest.mark.parametrize(
    "other",
    [
        MapTable([1, 5], np.float32([[0.5, 0.5], [0.75, 0.25]])),
        MapTable([1, 6], np.float32([[0.5, 0.5], [0.25, 0.75]])),
        MapTable([1, 5], np.float32([[0.5, 0.5]])),
    ],
)
def test_a_table_of_maps_is_judged_as_its_maps_are(other):
    table = MapTable([1, 5], np.float32([[0.5, 0.5], [0.25, 0.75]]))
    pairs = [(other.maps(), table.maps()), (other, table), (other.maps(), table)]
    first, *rest = (compare_outputs({"y": a}, {"y": b})["y"] for a, b in pairs)
    assert not first.agrees
    assert list(map(repr, rest)) == [repr(first)] * 2


def test_the_next_item_is_read_meanwhile_and_an_error_keeps_its_place():
    asked_for_more = threading.Event()

    def items():
        yield 1
        asked_for_more.set()
        raise OSError("cut short")

    ahead = read_ahead(items())
    assert next(ahead) == 1
    assert asked_for_more.wait(10)
    with pytest.raises(OSError, match="cut short"):
        next(ahead)


def test_a_workers_threads_do_not_spin_unless_asked_to(monkeypatch):
    given, key = [], "session.intra_op.allow_spinning"
    load = qj.OrtSession

    def spy(source, options, backend):
        given.append(options.config_entries[key])
        return load(source, options, backend=backend)

    monkeypatch.setattr(qj, "OrtSession", spy)
    for entries in ({}, {key: "1"}):
        Requests().load(classifier(), qj.SessionOptions(config_entries=entries), "native")
    assert given == ["0", "1"]
