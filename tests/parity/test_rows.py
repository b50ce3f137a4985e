"""Rows that a side refuses are singled out, and batches follow the size of the outputs."""

import numpy as np
import pyarrow as pa
import pytest

from qavren_jvm.parity import compare

from support import causes, model

LOWER = """g(string[{0}] x) => (string[{0}] y) {{
    y = StringNormalizer<case_change_action = "LOWER", locale = "C.UTF-8">(x)
}}"""


@pytest.mark.parametrize(("size", "choices"), [("n", {}), ("n", {"batch_size": 7}), (4, {})])
def test_a_row_that_java_refuses_is_named_and_the_others_are_compared(size, choices):
    texts = ["😀" if row in (3, 77, 78) else "Calm" for row in range(99)]
    table = pa.table({"x": texts, "id": range(1000, 1099)})
    report = compare(model(LOWER.format(size)), table, key="id", **choices)
    assert (causes(report), report.cells[0].rows.compared) == ([("error", "binding")], 96)
    named = "row 3 (key 1003), row 77 (key 1077) and row 78 (key 1078), Java refused"
    assert named in report.findings[0].message


def test_a_row_that_both_refuse_is_named_far_into_a_table():
    lookup = model("g(int64[n] i) => (float[n] y) <float[2] t = {1, 2}> { y = Gather(t, i) }")
    report = compare(lookup, pa.table({"i": (np.arange(20_000) == 12_345) * 9}))
    assert (causes(report), report.cells[0].rows.compared) == ([("error", "inputs")], 19_999)
    assert "In row 12345," in report.findings[0].message


def test_a_table_of_which_nothing_runs_is_given_up():
    content = model("g(uint32[n] x) => (float[n] y) { y = Cast<to = 1>(x) }")
    report = compare(content, pa.table({"x": range(100_000)}))
    assert causes(report) == [("error", "binding"), ("warning", "inputs")]
    assert report.cells[0].rows.failed["Java"].count < 300


def test_wide_outputs_make_small_batches():
    graph = "g(float[n, 1] x) => (float[n, 50000] y) <int64[2] s = {1, 50000}> { y = Expand(x, s) }"
    table = pa.table({"x": np.arange(1500, dtype="f")})
    report = compare(model(graph), table, memory_limit=280 << 20)  # one batch would take 300 MB
    assert (report.verdict, report.cells[0].rows.compared) == ("pass", 1500)
    assert report.cells[0].cases_compared > 30
