import json
import sys
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import qavren_jvm as qj
from qavren_jvm.parity import compare

import sample_models
from fed_inputs import read
from support import cli, functions_called, python, saved, tool

LAYOUT = {"columns": {"X": list("abcd")}, "key": "id"}
classifier = cache(sample_models.emoji_sensitive_classifier)


def fed(table, inputs, **layout):
    found = read(table, inputs, **layout)
    return found.rows, found.faults


@pytest.mark.parametrize(
    ("column", "element", "fault"),
    [
        (pa.array([1, None]), "int64", "has a null"),
        (pa.array([[1.0], None]), "float", "has a null"),
        (pa.array(["a", None]).dictionary_encode(), "string", "has a null"),
        (pa.array([[1], [None]]), "int64", "has a null"),
        (pa.array([1.0, 1.5]), "int64", "cannot hold"),
        (pa.array([1, -1]), "uint64", "cannot hold"),
        (pa.array([1, 2**24 + 1]), "float", "cannot hold"),
        (pa.array([Decimal(1), Decimal(300)]), "uint8", "cannot hold"),
        (pa.array([[1], [1, 2]]), "int64", "do not fill"),
    ],
)
def test_a_value_that_does_not_fit_is_named_by_column_and_row(column, element, fault):
    rows, faults = fed(pa.table({"x": column}), f"{element}[b, 1] x")
    ((description, row),) = faults.items()
    assert (len(rows), row) == (1, 1)
    assert "'x'" in description
    assert fault in description


def test_columns_that_cannot_fit_at_all():
    with pytest.raises(qj.InputError, match="'x' is string in every row"):
        fed(pa.table({"x": ["1"]}), "float[b] x")
    with pytest.raises(qj.InputError, match="no columns named 'x'"):
        fed(pa.table({"a": [1], "b": [1]}), "float[b, 3] x")


def test_lists_of_different_lengths_and_a_fixed_batch():
    lists = [[1, 2], [3], [4, 5]]
    assert fed(pa.table({"x": lists}), "int64[b, n] x")[0] == [[each] for each in lists]
    assert fed(pa.table({"x": [1, 2, 3]}), "int64[2] x")[0] == [[1], [2], [3]]


def test_pandas_nan_is_a_value_and_a_folder_is_read_in_order(tmp_path):
    rows, faults = fed(pd.DataFrame({"a": [np.nan], "b": [2]}, index=[9]), "float[n, 2] x")
    assert (str(rows), faults) == ("[[[nan, 2.0]]]", {})
    for number in (10, 2):
        pd.DataFrame({"a": [number], "b": [0]}, index=["i"]).to_parquet(
            tmp_path / f"part-{number}.parquet"
        )
    assert fed(tmp_path, "float[n, 2] x") == ([[[2, 0]], [[10, 0]]], {})


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([1.0, None]), [1, np.nan]),
        (pa.array([None, 1]), [np.nan, 1]),
        (pa.array([Decimal("1.5"), None]), [1.5, np.nan]),
        (pa.nulls(1), [np.nan]),
        (pa.array([[1.0, None], [None, 4.0]]), [1, np.nan, np.nan, 4]),
    ],
)
@pytest.mark.parametrize("element", ["float16", "float", "double"])
def test_a_null_for_a_float_is_nan_with_a_note(column, expected, element):
    found = read(pa.table({"x": column}), f"{element}[b, n] x")
    np.testing.assert_array_equal(np.ravel(found.rows), expected)
    assert "Missing values are fed as NaN, to both sides: x." in found.notes


def test_an_empty_table_says_so():
    with pytest.raises(qj.InputError, match="the table, because it has no rows"):
        fed(pd.DataFrame({"x": []}), "float[b] x")


def test_a_wide_table_costs_linear_time_and_few_words():
    def wide(width):
        return pa.table({f"c{at}": [at, 1e60, None] for at in range(width)}), f"float[b, {width}] x"

    found = read(*wide(500))
    assert found.rows[0] == [list(range(500))]
    assert (len(found.rows), len(found.faults)) == (2, 21)
    assert len("".join(found.notes)) < 500
    small, large = (functions_called(read, *wide(width)).total() for width in (100, 400))
    assert large < 4.5 * small


def planted(path, rows):
    """Returns the positions of 7 rows whose emoji Java cannot match, which flips their label."""
    positions = np.linspace(0, rows - 1, 7).astype(int)
    random, writer = np.random.default_rng(0), None
    for start in range(0, rows, 100_000):
        index = np.arange(start, min(rows, start + 100_000))
        marked = np.isin(index, positions)
        features = np.where(marked, -1, random.standard_normal((4, len(index)), np.float32))
        columns = dict(zip("abcd", features, strict=True))
        table = pa.table({"id": index + 1000, **columns, "mood": np.where(marked, "😀", "calm")})
        (writer := writer or pq.ParquetWriter(path, table.schema)).write_table(table)
    writer.close()
    return positions.tolist()


def assert_exactly(report, positions, rows):
    (cell,) = report["cells"]
    tally = cell["rows"]
    assert (tally["compared"], tally["different"], tally["label_flips"]) == (rows, 7, 7)
    assert [(row["position"], row["key"]) for row in tally["worst"]] == [
        (at, at + 1000) for at in positions
    ]
    assert {finding["cause"] for finding in report["findings"]} == {"binding"}


def test_a_million_rows_with_seven_planted_differences(tmp_path):
    positions = planted(tmp_path / "rows.parquet", 10**6)
    flags = ["--inputs", tmp_path / "rows.parquet", "--columns", "X=a,b,c,d", "--key", "id"]
    finished = cli("parity", saved(tmp_path, classifier()), *flags, "--json", check=1)
    assert_exactly(json.loads(finished.stdout), positions, 10**6)


def test_a_pandas_table_through_a_zipmap_with_a_null():
    content, frame = sample_models.sklearn_pipeline()
    frame.loc[41, "city"] = None
    report = compare(content, frame, batch_size=16)
    assert (report.cells[0].rows.compared, report.cells[0].rows.different) == (59, 0)
    assert report.findings[0].message == "Column 'city' has a null in row 41."


@pytest.mark.slow
def test_memory_is_flat_at_ten_times_the_rows(tmp_path):
    code = f"""
        import re, resource, sys
        from qavren_jvm.parity import compare
        assert compare(sys.argv[1], sys.argv[2], **{LAYOUT}).cells[0].rows.different == 7
        print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
    """
    peaks = []
    for rows in (10**6, 10**7):
        planted(tmp_path / "rows.parquet", rows)
        finished = python(
            code, saved(tmp_path, classifier()), tmp_path / "rows.parquet", timeout=280
        )
        peaks.append(np.array(finished.stdout.split(), int))
    print("peak KiB of the parent and of the larger worker:", peaks)
    assert (peaks[1] < 1.2 * peaks[0]).all()


@pytest.mark.slow
def test_spark_finds_the_same_seven(tmp_path):
    tool("java")
    positions = planted(tmp_path / "rows.parquet", 10**6)
    (temporary := tmp_path / "tmp").mkdir()
    code = f"""
        import resource, sys
        from pyspark.sql import SparkSession
        from qavren_jvm.parity import compare
        spark = (
            SparkSession.builder.master("local[2]")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", "false")
            .config("spark.executor.pyspark.memory", "2g")
            .config("spark.sql.files.maxPartitionBytes", "6m")
            .config("spark.executorEnv.QAVREN_JVM_CACHE_DIR", "/dev/null/none")
            .getOrCreate()
        )
        frame = spark.read.parquet(sys.argv[2])
        assert frame.rdd.getNumPartitions() > 2
        task = spark.sparkContext.parallelize([resource.RLIMIT_AS], 1)
        assert task.map(lambda kind: resource.getrlimit(kind)[0]).collect() == [2 << 30]
        print(compare(sys.argv[1], frame, **{LAYOUT}).to_json())
        spark.stop()
    """
    finished = python(
        code,
        saved(tmp_path, classifier()),
        tmp_path / "rows.parquet",
        timeout=280,
        TMPDIR=str(temporary),
        PYSPARK_PYTHON=sys.executable,
    )
    assert_exactly(json.loads(finished.stdout), positions, 10**6)
    assert not [
        path for path in temporary.iterdir() if "qavren" in path.name or "onnx" in path.name
    ]
