"""Workbooks as Excel shows them, and Parquet as pandas reads it."""

import io
import os

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from unmix import InputError
from unmix.tables.reading import read_sample
from unmix.tables.request import Format, TableRequest

ROWS = [("group", "x"), ("a", 1.5), ("a", 2.5), ("b", 3.5), ("b", 4.5), (None, 5.5)]


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    return book


def saved(book):
    book.save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    ("cell", "content", "message"),
    [
        ("A3", "#REF!", "row 3, column 'group': '#REF!' is a spreadsheet's error"),
        ("A3", "=A2", "row 3, column 'group': the formula has no saved value"),
        ("B7", "=B6", "row 7, column 'x': the formula has no saved value"),
        ("B3", True, "row 3, column 'x': 'TRUE' is not a number"),
    ],
)
def test_cells_that_would_pass_for_others(study, book, cell, content, message):
    book.active[cell] = content
    with pytest.raises(InputError, match=message):
        study(saved(book))


def test_formulas_count_only_with_their_values(study):
    def written(*value):
        with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
            sheet = book.add_worksheet()
            for index, row in enumerate(ROWS):
                sheet.write_row(index, 0, row)
            sheet.write_formula("B6", "=B5+1", None, *value)
            book.add_worksheet().write_formula("A1", "=B1:B9", None, "#SPILL!")
        return stream.getvalue()

    assert study(written(5.5)).mixed.values["x"].tolist() == [5.5]
    with pytest.raises(InputError, match="row 6, column 'x': the formula has no saved value"):
        study(written())


def test_unsaved_formulas_elsewhere_do_no_harm(study, book):
    book.active["C2"] = "=B2"
    book.active.append(["Total", "=SUM(B2:B6)"])
    assert study(saved(book)).mixed.rows == 1


def test_hidden_sheets_and_rows(study, book):
    old = book.copy_worksheet(book.active)
    old.title, old.sheet_state = "old", "hidden"
    old.append([None, 9])
    book.active.row_dimensions[3].hidden = True
    book.move_sheet(old, -1)
    for format in (Format(), Format(sheet="1")):
        data = study(saved(book), format=format)
        assert (data.mixed.rows, data.groups["a"].rows) == (1, 2)
        assert "hides 1 row" in data.account.notes[0]
    assert study(saved(book), format=Format(sheet="old")).mixed.rows == 2


@pytest.mark.parametrize("pattern", ["", "/**/*.parquet"])
def test_a_partitioned_folder(tmp_path, pattern):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "site": ["Old Town", "bay", "bay"]})
    folder = tmp_path / "all"
    frame.to_parquet(folder / "data.parquet", partition_cols=["site"])
    frame.to_parquet(folder / "_temporary", partition_cols=["site"])
    frame[:0].to_parquet(folder / "empty.parquet")
    (folder / "_SUCCESS").touch()
    data = read_sample(TableRequest([f"{folder}{pattern}"], ["x"], by=["site"])).mixed
    found = zip(data.values["x"], data.by["site"], strict=True)
    assert sorted(found) == list(frame.itertuples(index=False))


@pytest.mark.parametrize("pattern", ["", "/*.parquet"])
def test_a_delta_table_is_refused(tmp_path, pattern):
    pd.DataFrame({"x": [1.5]}).to_parquet(tmp_path / "part.parquet")
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="is a Delta table"):
        read_sample(TableRequest([f"{tmp_path}{pattern}"]))


def test_unused_columns_of_any_type(numbers):
    frame = pd.DataFrame(
        {
            "x": [1.5, 2.5],
            "month": pd.period_range("2020-01", periods=2, freq="M"),
            "class": pd.interval_range(0, 2),
            "at": pd.to_datetime(["2020-01-01T05:30+05:30"] * 2),
        }
    )
    assert numbers(frame.to_parquet(), "x") == [1.5, 2.5]
    assert numbers(frame.to_parquet(), "at")[0].isoformat() == "2020-01-01T00:00:00"
    with pytest.raises(InputError, match=r"'month' .* neither numbers, times nor text"):
        numbers(frame.to_parquet(), "month")


@pytest.mark.parametrize(
    "content", [b"x\n1.5\n", pd.DataFrame({"x": [1.5]}).to_parquet()], ids=["csv", "parquet"]
)
def test_a_name_that_is_not_utf8(save, content):
    try:
        file = save(content, os.fsdecode(b"caf\xe9"))
    except (OSError, UnicodeError):
        pytest.skip("The file system takes only Unicode names.")
    data = read_sample(TableRequest([file]))
    assert data.mixed.values["x"].tolist() == [1.5]
    assert data.account.files[0].endswith("caf\\xe9")


@pytest.mark.parametrize(
    ("labels", "encoding"),
    [("✓ ✗", "utf-8"), ("Ж М", "utf-8"), ("A→G C→T", "utf-8"), ("hiver été", "cp1252")],
)
def test_a_few_letters_show_the_encoding(study, labels, encoding):
    text = "group,x\n{},1\n{},2\n,3\n".format(*labels.split())
    assert list(study(text.encode(encoding)).groups) == labels.split()
