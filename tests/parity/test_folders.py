import numpy as np
import onnx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import qavren_jvm as qj
from qavren_jvm.parity import compare

from fed_inputs import read
from support import doubler

PAIR = "float[b, 2] x"


def write(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        pq.write_table(pa.table({name: [value] for name, value in content.items()}), path)
    elif isinstance(content, list):
        onnx.save_tensor(onnx.numpy_helper.from_array(np.float32([content])), path)
    else:
        path.write_text(content)


def firsts(found):
    return [row[0][0] for row in found.rows]


def listed(found):
    return [(each.what, each.is_data) for each in found.left_out]


def test_every_file_of_a_mixed_folder_is_read(tmp_path):
    for number, name in enumerate(["a.PARQUET", "b.pq", "c/_day=1/part-00000"]):
        write(tmp_path / name, {"a": number, "b": 0})
    write(tmp_path / "d/e.csv", "a,b\n3,0\n")
    write(tmp_path / "f.tsv", "a\tb\n4\t0\n")
    write(tmp_path / "g.json", '{"x": [[5, 0]]}')
    np.save(tmp_path / "_h.npy", [[6, 0]])
    write(tmp_path / "test_data_set_0/input_0.pb", [7, 0])
    for marker in ("_SUCCESS", ".a.parquet.crc", "._g.json", ".git/HEAD"):
        write(tmp_path / marker)
    write(tmp_path / "_metadata", {"a": 9, "b": 9})
    write(tmp_path / "part-1.csv", "a,b\n")
    found = read(tmp_path, PAIR)
    assert firsts(found) == [0, 1, 2, 3, 4]
    assert [case.feed["x"][0][0] for case in found.cases] == [6, 5, 7]
    assert found.left_out == []


def test_links_are_followed_once(tmp_path):
    write(tmp_path / "elsewhere/a.parquet", {"a": 2, "b": 0})
    write(tmp_path / "d/a.parquet", {"a": 1, "b": 0})
    for name, target in {"b": "elsewhere", "gone": "nowhere", "loop": "d"}.items():
        (tmp_path / "d" / name).symlink_to(tmp_path / target)
    found = read(tmp_path / "d", PAIR)
    assert (firsts(found), listed(found)) == ([1, 2], [("gone", True)])


def test_what_is_not_compared_is_listed_briefly(tmp_path):
    write(tmp_path / "good.csv", "a,b\n1,2\n")
    write(tmp_path / "_temporary/old.csv", "a,b\n1,2\n")
    write(tmp_path / "config.json", '{"layers": 2}')
    for name in ("cut.csv.gz", "cut.npz", "cut.parquet", "part-0.orc"):
        write(tmp_path / name, "PK\3\4")
    for number in range(1000):
        write(tmp_path / f"pictures/{number}.png")
    found = read(tmp_path, PAIR)
    assert firsts(found) == [1]
    *few, (pictures, is_data) = listed(found)
    assert few == [
        *((name, True) for name in ("cut.csv.gz", "cut.npz", "cut.parquet", "part-0.orc")),
        ("_temporary/old.csv", False),
        ("config.json", False),
    ]
    assert pictures.endswith("9.png and 990 more")
    assert not is_data


def test_many_reasons_and_notes_stay_few(tmp_path):
    for number in range(40):
        write(tmp_path / f"{number}.csv", "Title\na,b\n1,2\n")
        write(tmp_path / f"{number}.json", " " * number)
    found = read(tmp_path, PAIR)
    assert (len(found.rows), len(found.left_out), len(found.notes)) == (40, 21, 7)


def test_a_folder_with_nothing_to_compare_is_an_error(tmp_path):
    write(tmp_path / "README.md")
    with pytest.raises(qj.InputError, match=r"no inputs, only README\.md"):
        read(tmp_path, PAIR)
    write(tmp_path / "a.parquet", {"x": "text"})
    with pytest.raises(qj.InputError, match=r"a\.parquet, because column 'x' is string"):
        read(tmp_path, PAIR)


def test_columns_keep_the_order_of_the_first_table(tmp_path):
    write(tmp_path / "1.parquet", {"a": 1, "b": 2})
    write(tmp_path / "2.csv", "B,A\n4,3\n")
    write(tmp_path / "3.parquet", {"b": 6, "c": 5})
    found = read(tmp_path, PAIR)
    assert (found.rows, listed(found)) == ([[[1, 2]], [[3, 4]]], [("3.parquet", True)])
    assert any("different orders" in note for note in found.notes)


def test_a_data_set_brings_its_outputs(tmp_path):
    for number, output in enumerate([[2, 4], "damaged", None]):
        write(tmp_path / f"test_data_set_{number}/input_0.pb", [1, 2])
        if output:
            write(tmp_path / f"test_data_set_{number}/output_0.pb", output)
    found = read(tmp_path, PAIR, outputs="float[b, 2] y")
    assert found.cases[0].expected["y"].tolist() == [[2, 4]]
    assert [case.expected for case in found.cases[1:]] == [None, None]
    assert listed(found) == [("the expected outputs in test_data_set_1", True)]


def test_an_iterator_of_tables_and_feeds_serves_every_cell(tmp_path):
    write(tmp_path / "a.csv", "1,2,3,4\n5,6,7,\n")
    inputs = iter([tmp_path / "a.csv", np.ones((1, 4), np.float32)])
    report = compare(doubler(), inputs, sweep=True)
    counts = {(cell.cases_compared, cell.rows.compared) for cell in report.cells if cell.rows}
    assert (report.verdict, counts) == ("pass", {(2, 2)})
    assert report.cells[-1].rows
