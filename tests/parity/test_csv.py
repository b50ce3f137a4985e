import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

import qavren_jvm as qj
from qavren_jvm.parity.inputs.tables import csv_rows

from fed_inputs import read

PAIR, NAMED = "float[b, 2] x", "float[b] n, string[b] code"
NAN = np.nan


@pytest.fixture
def table(tmp_path):
    def reading(text, declared=PAIR, **layout):
        (tmp_path / "t.CSV").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(tmp_path / "t.CSV", declared, **layout)

    return reading


def assert_values(found, expected):
    assert (found.faults, found.left_out) == ({}, [])
    np.testing.assert_array_equal(np.ravel(found.rows), np.float32(expected))


@pytest.mark.parametrize(
    "text",
    [
        "n,code\n1.5,007\n-2,NA\n",
        "n, code\n1.5, 007\n  \n-2, NA\n",
        "\ufeffN;Code\r\n1.5;007\r\n\r\n-2e0;NA\r\n",
        '"code"\t n \n"007"\t +1.50\nNA\t-2',
        "n,code\r1.5,007\r-2,NA\r",
        "Code\nExported,2024,by,me\nn|code\n1,5|007\n-2|NA\n",
    ],
)
def test_csv_as_people_save_it(table, text):
    found = table(text, NAMED)
    assert (found.rows, found.faults, found.left_out) == ([[1.5, "007"], [-2, "NA"]], {}, [])


@seed(11)
@settings(max_examples=150, deadline=None, database=None)
@given(
    values=st.lists(
        st.tuples(st.integers(-9999, 9999), st.none() | st.integers(-9999, 9999)),
        min_size=1,
        max_size=4,
    ),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", ",,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    extras=st.sets(st.sampled_from(["title", "sep", "index", "gaps", "columns", "no header"])),
)
def test_every_form_reads_like_the_clean_one(
    tmp_path_factory, values, marks, encoding, ending, quoting, extras
):
    delimiter, decimal = marks
    numbers = [[NAN if each is None else each / 4 for each in row] for row in values]
    rows = [[str(each).replace(".", decimal).replace("nan", "") for each in row] for row in numbers]
    if "no header" not in extras:
        rows.insert(0, ["größe", "b"])
        if "index" in extras:
            rows = [[at - 1 if at else "", *row] for at, row in enumerate(rows)]
    blank = [""] * len(rows[0])
    if "gaps" in extras:
        rows = [each for row in rows for each in (row, blank, [])]
    if "title" in extras:
        rows = [["Scores of 2024", *blank[1:]], blank, *rows]
    if "columns" in extras:
        rows = [[*row, "", ""] for row in rows]
    text = io.StringIO()
    text.write(f"sep={delimiter}{ending}" * ("sep" in extras))
    csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerows(rows)
    path = tmp_path_factory.getbasetemp() / "form.csv.gz"
    path.write_bytes(gzip.compress(text.getvalue().encode(encoding)))
    assert_values(read(path, PAIR), np.ravel(numbers))


def test_what_is_skipped_is_told(table):
    notes = " ".join(table("Scores,,\n,,\n,a,b\n0,1,2\n,,\n1,3,4\n").notes)
    assert "title: lines 1 to 2 of t.CSV" in notes
    assert "empty: line 5 of t.CSV" in notes
    assert "taken for an index" in notes


@pytest.mark.parametrize("spelling", ["", "NA", "#N/A", "NULL", "<NA>", "None", " n/a "])
def test_a_missing_value_is_nan_for_floats_only(table, spelling):
    found = table(f"a,b\n1,{spelling}\n3,4\n")
    assert_values(found, [1, NAN, 3, 4])
    assert "Missing values are fed as NaN, to both sides: b." in found.notes
    found = table(f"a,b\n1,{spelling}\n3,4\n", "int64[b, 2] x")
    assert (found.rows, list(found.faults.values())) == ([[[3, 4]]], [0])


@pytest.mark.parametrize("index", [True, False])
def test_one_column_as_pandas_saves_it(table, index):
    text = pd.DataFrame({"a": [NAN, 1.5, NAN]}).to_csv(index=index)
    assert_values(table(text, "float[b, 1] x"), [NAN, 1.5, NAN])


def test_one_column_of_decimal_commas_or_of_text(table):
    assert_values(table("a\n1,5\n2\n", "float[b, 1] x"), [1.5, 2])
    assert table("x\na; b\nc; d\n", "string[b] x").rows == [["a; b"], ["c; d"]]


def test_a_first_row_of_values_is_never_a_header(table):
    assert_values(table("1,2\n3,4\n"), [1, 2, 3, 4])
    assert_values(table(",2\n3,4\n"), [NAN, 2, 3, 4])
    assert_values(table("0,1\n3,4\n"), [0, 1, 3, 4])
    assert_values(table(",0,1\n0,3,4\n"), [3, 4])
    assert_values(table("id,0,1\n7,3,4\n", key="id"), [3, 4])
    with pytest.raises(qj.InputError, match=r"t\.CSV, because it has no header"):
        table("1,2\n3,4\n", NAMED)


def test_a_header_that_could_be_text_is_listed(table):
    found = table("good film\nbad film\n", "string[b, 1] x")
    assert found.rows == [[["bad film"]]]
    assert [(each.what, each.is_data) for each in found.left_out] == [("line 1 of t.CSV", False)]
    assert table("a\nbad film\n", "string[b, 1] x", columns={"x": ["a"]}).left_out == []


@pytest.mark.parametrize(
    ("middle", "lines", "why", "fed"),
    [
        ('2,"b\n3,c\n', "lines 3 to 5", "quote", [1]),
        ('2,"b\n3,"c"\n', "lines 3 to 4", "quote", [1, 9]),
        ("2\n3,c\n4,d,e\n", "line 3, line 5", "number of cells", [1, 3, 9]),
        ("2\n" * 1000, "line 7 and 995 more", "number of cells", [1, 9]),
    ],
)
def test_broken_rows_are_named_by_line(table, middle, lines, why, fed):
    found = table(f"n,code\n1,a\n{middle}9,z\n", NAMED)
    (left_out,) = found.left_out
    assert left_out.is_data
    assert left_out.what.endswith(f"{lines} of t.CSV")
    assert why in left_out.why
    assert [number for number, _ in found.rows] == fed


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_are_counted_through_clean_and_broken_blocks(table, monkeypatch, ending):
    monkeypatch.setattr(csv_rows, "_BLOCK_CHARACTERS", 29)
    rows = [f'{number},"a""b"' for number in range(300)]
    rows[100], rows[150], rows[200] = "100", '150,"open', '200,"' + "long\n" * 20 + '"'
    rows[250], rows[280] = ",", "x,y"
    found = table("\n".join(["n,code", *rows]).replace("\n", ending), NAMED)
    assert [row[0] for row in found.rows] == sorted({*range(300)} - {100, 150, 151, 250, 280})
    assert found.rows[-1] == [299, 'a"b']
    assert [each.what for each in found.left_out] == [
        "lines 152 to 153 of t.CSV",
        "line 102 of t.CSV",
    ]
    assert "'x' on line 302" in next(iter(found.faults))


def test_a_long_cell_over_several_lines(table):
    limit, text = csv.field_size_limit(), "a" * 200_000 + "\nb"
    found = table(f'n,code\n1,"{text}"\n', NAMED)
    assert found.rows == [[1, text]]
    assert "lines 2 to 3" in found.notes[-1]
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("text", ["-1,234.5", "-1.234,5", "-1\u00a0234,5", "\u22121'234.5"])
def test_thousands_that_can_be_nothing_else(table, text):
    assert_values(table(f"{text};2\n"), [-1234.5, 2])


def test_thousands_are_never_guessed(table):
    assert_values(table("a;b\n1,234;0,5\n"), [1.234, 0.5])
    for text, value in (("1,234;2", "1,234"), ("1.234;0,5", "1.234"), ("1.23,5;2", "1.23,5")):
        found = table(f"a;b\n1;2\n\n{text}\n")
        ((fault, row),) = found.faults.items()
        assert (found.rows, row) == ([[[1, 2]]], 1)
        assert f"'{value}' on line 4 of t.CSV; write numbers" in fault
    for declared in (PAIR, "int64[b, 2] x"):
        assert "1.000 on line 2" in table("a;b\n1.000;2\n", declared).notes[-1]


def test_values_that_do_not_fit(table):
    text = f"f;i\n1;{2**63 - 1}\n5%;1\n1;0x1F\n1;1.5\n1;{2**63}\n1e60;TRUE\n"
    found = table(text, "float[b] f, int64[b] i")
    assert found.rows == [[1, 2**63 - 1]]
    named = {row: fault.split()[1] for fault, row in found.faults.items()}
    assert named == {1: "'f'", 2: "'i'", 3: "'i'", 4: "'i'", 5: "'f'"}


def test_another_encoding_matters_only_where_it_is_fed(table):
    content = "Größen\nn,code\n1,café\n2,tea\n".encode("cp1252")
    assert_values(table(content, "float[b] n"), [1, 2])
    found = table(content, NAMED)
    assert found.rows == [[2, "tea"]]
    assert "not UTF-8 (on line 3" in next(iter(found.faults))


@pytest.mark.parametrize(
    ("text", "why"),
    [("", "no rows"), (",,\n\n", "no rows"), ("a,b\n", "no rows"), ('a,"b\n1,2\n', "line 1")],
)
def test_a_file_without_rows_says_why(table, text, why):
    with pytest.raises(qj.InputError, match=why):
        table(text)


@seed(11)
@settings(max_examples=200, deadline=None, database=None)
@given(content=st.lists(st.sampled_from([*b'ab1.,,;"\n\n\r \0\xff'])).map(bytes))
def test_no_bytes_give_another_error(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "noise.csv").write_bytes(content)
    try:
        found = read(path, PAIR)
    except qj.InputError:
        return
    assert found.rows or found.faults
