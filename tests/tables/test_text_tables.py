import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imgsvd.errors import Error, UsageError
from imgsvd.tables import grid
from imgsvd.tables.grid import Format
from imgsvd.tables.table import read_table

CLEAN = "a,b,c\n1.5,20,-3\n2.25,10,4\n7,30,0.5\n"
VALUES = [[1.5, 20, -3], [2.25, 10, 4], [7, 30, 0.5]]
BODY = CLEAN.removeprefix("a,b,c\n")
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(text, columns=None, group=None, **format):
    return read_table(text.encode(), Format(**format), columns=columns, group=group)


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": " " + CLEAN.replace(",", "   "),
    "a space after each comma": CLEAN.replace(",", ", "),
    "a tab after each comma": CLEAN.replace(",", ",\t"),
    "decimal commas": EUROPEAN,
    "decimal commas between tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas between spaces": EUROPEAN.replace(";", " "),
    "decimal commas in quotes": 'a,b,c\n"1,5",20,-3\n"2,25",10,4\n7,30,"0,5"\n',
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Marks for 2019, term 2\n\n" + CLEAN,
    "padded title": "Marks,,\n,,\n" + CLEAN,
    "title between spaces": "The marks of class 7 in spring\n" + CLEAN.replace(",", " "),
    "export details": "# Exported: 2019-01-13\nYear,2019,\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + EUROPEAN,
    "group names above": "Size,Size,Age\n" + CLEAN,
    "units below": "a,b,c\ncm,kg,s\n" + BODY,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "footnote": CLEAN + "\nSource: our own\n",
    "NumPy's header": "# " + CLEAN.replace(",", " "),
    "Markdown": "```\n| a | b | c |\n|---|--:|---|\n"
    + "".join(f"|{line}|\n" for line in BODY.replace(",", "|").split()),
    "other spellings": CLEAN.replace("1.5", "１．５").replace("-3", "−3").replace("20", "+2E1"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it_reads_as_the_clean_one(text):
    table = read(text)
    assert (table.columns, table.values.tolist()) == (["a", "b", "c"], VALUES)


@pytest.mark.parametrize("text", [BODY, "Marks\n" + BODY, EUROPEAN.removeprefix("a;b;c\n")])
def test_without_a_header_the_first_row_is_data(text):
    table = read(text)
    assert table.values.tolist() == VALUES
    assert "there is no header, so the columns are numbered" in table.notices


def test_whole_numbers_before_a_comma_and_a_space_are_not_decimals():
    table = read("a, b\n1, 2\n3, 5\n")
    assert (table.columns, table.values.tolist(), table.notices) == (["a", "b"], [[1, 2], [3, 5]], [])


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("name,a,b\nRoom 101 east,1,2\n1984,3,5\nZoë,4,4\n", ["Room 101 east", "1984", "Zoë"]),
        ("name\ta\tb\nSample 1\t1\t2\nSample 2\t3\t5\nSample 3\t4\t4\n", ["Sample 1", "Sample 2", "Sample 3"]),
        (",a,b\n0,1,2\n1,3,5\n2,4,4\n", ["0", "1", "2"]),
        ('"","a","b"\n"1",1,2\n"2",3,5\n"3",4,4\n', ["1", "2", "3"]),
        ('"a" "b"\n"1" 1 2\n"2" 3 5\n"3" 4 4\n', ["1", "2", "3"]),
        ("Unnamed: 0,a,b\n0,1,2\n1,3,5\n2,4,4\n", ["0", "1", "2"]),
        ("Id,a,b\n107,1,2\n103,3,5\n110,4,4\n", ["107", "103", "110"]),
        ("student,a,b\n1,1,2\n2,3,5\n3,4,4\n", ["1", "2", "3"]),
        ("day;a;b\n01.02.2024;1;2\n02.02.2024;3;5\n03.02.2024;4;4\n", ["01.02.2024", "02.02.2024", "03.02.2024"]),
        ("name,a,b\nx,1,2\ny,3,5\nz,4,4\nTotal,8,11\n", ["x", "y", "z"]),
    ],
)
def test_names_and_indexes_become_row_labels(text, labels):
    table = read(text)
    assert (table.labels, table.columns, table.values.tolist()) == (labels, ["a", "b"], [[1, 2], [3, 5], [4, 4]])


def test_whatever_is_left_out_or_doubtful_is_named():
    notes = read("Title\nname,a,empty,remark,b\nx,1,,ok,2\ny,3,,ok,5\nMean,2,,,3.5\n").notices
    assert notes == [
        "skipped row 1, before the table: 'Title'",
        "skipped row 5, after the table: 'Mean 2 3.5'",
        "left out, as they hold no measurements: empty, remark",
    ]
    assert "sum of the others" in read(CLEAN + "10.75,60,1.5\n").notices[0]
    assert "'t' only counts" in read("t,a,b\n" + "".join(f"{t},{t * t},{t % 3}\n" for t in range(9))).notices[0]


@pytest.mark.parametrize("cell", ["n/a", "NaN", "inf", "1e999", "1O", "about 10", "#DIV/0!", "1_0", "10²", "10 kg", ""])
@pytest.mark.parametrize(("row", "old"), [(2, "20"), (3, "10"), (4, "30")])
def test_one_bad_cell_is_an_error_with_its_row_and_column(cell, row, old):
    with pytest.raises(Error, match=f"row {row}, column 'b'"):
        read(CLEAN.replace(old, cell))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,c\n", "no rows of numbers"),
        ("body height weight\n1 2\n3 5\n", "3 words for 2 columns"),
        ("a,b\n1,2\n", "only one observation"),
        ("a,b\nn/a,n/a\n1,2\n3,5\n", "row 2, column 'a'"),
        ("name,a,b\nAnn,absent,absent\nBo,1,2\nCy,3,5\n", "row 2, column 'a'"),
        ("a,b\n1,n/a\n2,n/a\n3,n/a\n4,7\n", "row 2, column 'b'"),
        ("a,b\n1,5 kg\n2,6 kg\n", "row 2, column 'b'"),
        ("a,b\n1,5%\n2,6%\n3,7\n", "row 4, column 'b'.*same unit"),
        ("1,n/a\n2,3\n4,4\n", "row 1, column 2"),
        (CLEAN + CLEAN, "row 5, column 'a'"),
        (CLEAN + "1,2\n", "row 5, column 'c'"),
        (CLEAN + "1,5,2,3\n", "row 5 has 4 cells"),
        ("a,b\n1,5,2,5\n3,5,4,25\n", "decimal commas"),
        ("a;b\n1,5;1\n2.5;2\n", "row 3, column 'a'.*one decimal mark"),
        ('a,b,name\n1,2,x\n3,5,"y\n4,4,z\n', "row 3.*quotation marks"),
        ("a;b\n1,234;1\n2,500;2\n", "'1,234' could be 1.234 or 1234.*--decimal"),
        ("a;b\n1.234;1\n987;2\n", "'1.234' could be 1.234 or 1234.*--decimal"),
        ("0,1,2\n" + BODY, "--header or --no-header"),
        ("nm,400.5,401.5\nx,0.1,0.2\ny,0.3,0.1\nz,0.2,0.2\n", "--header or --no-header"),
    ],
)
def test_a_faulty_or_ambiguous_table_gets_its_cause(text, cause):
    with pytest.raises(Error, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("cells", "format", "values"),
    [
        (["1,234", "2,500"], {"decimal": ","}, [1.234, 2.5]),
        (["1,234", "2,500"], {"decimal": "."}, [1234, 2500]),
        (["1,234", "0,500"], {}, [1.234, 0.5]),
        (["1,234", "2,500.5"], {}, [1234, 2500.5]),
        (["1.234", "2.500,5"], {}, [1234, 2500.5]),
        (["1.234", "2.500"], {}, [1.234, 2.5]),
        (["1\u00a0234,5", "7"], {}, [1234.5, 7]),
        (["$1,200.50", "-$3.00"], {}, [1200.5, -3]),
        (["12,5 %", "50 %"], {}, [0.125, 0.5]),
    ],
)
def test_marks_and_signs_are_read_by_what_the_numbers_show(cells, format, values):
    assert read(f"a;b\n{cells[0]};1\n{cells[1]};2\n", **format).values[:, 0].tolist() == values


def test_numbers_are_names_where_that_is_clear_or_the_user_says_so():
    assert read("country,2019,2020\nPeru,1,2\nMali,3,5\n").columns == ["2019", "2020"]
    assert read(",0,1\n0,1,2\n1,3,5\n").values.tolist() == [[1, 2], [3, 5]]
    assert read("0,1,2\n" + BODY, header=True).values.tolist() == VALUES
    assert read("0,1,2\n" + BODY, header=False).values.tolist() == [[0, 1, 2], *VALUES]
    assert len(read("1,2,3\n4,5,7\n7,9,9\n").values) == 3


@pytest.mark.parametrize(
    "top", ["", ",x,y,z\n", "Marks\n\nsubject,x,y,z\n", "subject,1,2,3\n", "year,2018,2019,2020\n"]
)
def test_a_table_with_one_variable_a_row_is_turned(top):
    table = read(top + "a,1.5,2.25,7\nb,20,10,30\nc,-3,4,0.5\nkind,p,q,p\n", group="kind", transpose=True)
    assert (table.columns, table.values.tolist(), table.groups) == (["a", "b", "c"], VALUES, ["p", "q", "p"])


def test_a_bad_cell_of_a_turned_table_is_named_as_the_file_has_it():
    with pytest.raises(Error, match="row 'b', column 3"):
        read("a,1,2,3\nb,4,x,6\n", transpose=True)


def test_columns_are_chosen_by_name_or_position_and_the_rest_may_have_gaps():
    table = read(CLEAN.replace("10", "n/a"), columns=["C", "1"])
    assert (table.columns, table.values[0].tolist()) == (["c", "a"], [-3, 1.5])
    with pytest.raises(Error, match="no column 'd'; the columns are a, b, c"):
        read(CLEAN, columns=["d"])
    assert read("a,a\n1,2\n3,5\n").columns == ["a", "a (2)"]


def test_groups_may_be_numbers_and_are_merged_only_if_they_are_the_same_text():
    assert read(CLEAN, group="b").columns == ["a", "c"]
    table = read("a,g\n1,é\n2, e\u0301\n3,É\n", group="g")
    assert table.groups == ["é", "é", "É"]
    assert "differ only in spelling" in table.notices[0]
    with pytest.raises(Error, match="row 3, column 'g': the cell is empty"):
        read("a,g\n1,x\n2,\n", group="g")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("größe", "cp1252"), ("рост", "cp1251"), ("身高", "gb18030"), ("a", "utf-16"), ("a", "utf-16-le")],
)
def test_text_that_is_not_utf_8_is_never_guessed_at(name, encoding):
    text = CLEAN.replace("a", name)
    with pytest.raises(Error, match="--encoding"):
        read_table(text.encode(encoding))
    assert read_table(text.encode(encoding), Format(encoding=encoding)).columns[0] == read(text).columns[0] == name


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding_is_wrong_usage(encoding):
    with pytest.raises(UsageError, match=encoding):
        read(CLEAN, encoding=encoding)


LONG_VALUES = np.random.default_rng(0).normal(size=(300, 2)).round(4)
LONG = "Title\nid,a,b,kind\n\n" + "".join(f'{n:03},{a},{b},"k, {n % 3}"\n' for n, (a, b) in enumerate(LONG_VALUES))


@pytest.mark.parametrize("separator", [",", ";", "\t", "  "])
def test_a_long_regular_table_is_read_by_numpy_alone(separator, monkeypatch):
    monkeypatch.delattr(grid, "_from_rows")
    table = read(LONG.replace(",", separator).replace(f"k{separator} ", "k, "), group="kind")
    assert np.array_equal(table.values, LONG_VALUES)
    assert (table.labels[7], table.groups[-1]) == ("007", "k, 2")


def test_so_is_one_with_decimal_commas_and_its_text_keeps_its_own_marks(monkeypatch):
    text = LONG.replace(",", ";").replace(".", ",").replace("k; ", "k., ")
    assert read(text + "300;1.234,5;2;x\n").values[-1].tolist() == [1234.5, 2]
    monkeypatch.delattr(grid, "_from_rows")
    table = read(text, group="kind")
    assert np.array_equal(table.values, LONG_VALUES)
    assert table.groups[-1] == "k., 2"


@pytest.mark.parametrize("end", ["Total,1,2,\n", "Source: ours\n", '"",""\n', ",,,\n"])
def test_the_end_of_a_long_table_is_treated_as_that_of_a_short_one(end):
    assert np.array_equal(read(LONG + end).values, LONG_VALUES)


@pytest.mark.parametrize("line", ["300,nan,1,x", "300,oops,1,x", "300,,1,x", "300,1,2,x,5", "300,1"])
def test_a_fault_deep_in_a_long_table_is_found(line):
    with pytest.raises(Error, match="row 304"):
        read(LONG + line)


PIECES = [*',;\t |"\n\n\n.-#%', "1", "2.5", "3,5", "1,234", "0", "2019", "a", "n/a", "Total", "id", "٣", "\0", "1e999"]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.booleans(), st.sampled_from([None, True, False]))
def test_any_text_gives_a_whole_table_or_an_error(text, transpose, header):
    with contextlib.suppress(Error):
        table = read(text, transpose=transpose, header=header)
        assert np.isfinite(table.values).all()
        assert table.values.shape[1] == len(table.columns)
