"""A table gives the same groups however it was saved."""

import gzip
import io

import openpyxl
import polars as pl
import pytest

from unmix import InputError
from unmix.tables.reading import read_study
from unmix.tables.request import Format, TableRequest

ROWS = [("négatif", 0.25), ("négatif", 1.125), ("négatif", 0.5), ("pos", 1234.5), ("pos", 30.75)]
ROWS += [("", 2.5), ("", -7.25), ("", 1.375)]
TRUTH = {"négatif": [0.25, 1.125, 0.5], "pos": [1234.5, 30.75], None: [2.5, -7.25, 1.375]}
BODY = "".join(f"s{i},{label},{x}\n" for i, (label, x) in enumerate(ROWS))
CLEAN = "id,group,x\n" + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SPACED = CLEAN.replace(",,", ",NA,").replace(",", "   ")

FORMS = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "no last line end": CLEAN.strip(),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "separator line": "sep=;\n" + EUROPEAN,
    "spaces": SPACED,
    "spaces and decimal commas": SPACED.replace(".", ","),
    "row names": SPACED.replace("id", "", 1),
    "row names and commas": CLEAN.replace("id,", "", 1),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "stray quote": CLEAN.replace("s3", 's3 5" tall'),
    "quoted after a space": CLEAN.replace(",pos", ', "pos"'),
    "line break in a cell": CLEAN.replace("s3", '"s\n3"').replace("id", '"the\nid"'),
    "padding": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "title": "Plate 7, read on Monday\n\n" + CLEAN,
    "padded title": "Plate 7,,\n,,\n" + CLEAN,
    "export details": "Operator,Kim\nWells,96\nGain,1.5\n\n" + CLEAN,
    "comments": "# made, by a program\n# version 2\n" + CLEAN,
    "two header rows": "Sample,Sample,Reading\n" + CLEAN,
    "units": "id,group,x\n,,mg/L\n" + BODY,
    "empty rows": "\n" + CLEAN.replace("s2", "\n,,\n  \ns2") + ",,\n\n",
    "totals": CLEAN + "Total,,1263.75\nMean,,157.97\nMax,,1234.5\n",
    "a person called Max": CLEAN.replace("s7", "Max"),
    "remark": CLEAN + "\n* measured twice\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "separator after data only": "id,group,x\n" + BODY.replace("\n", ",\n"),
    "other capitals": CLEAN.replace("group,x", " GROUP ,X").replace("s1,négatif", "s1,Négatif"),
    "split accent": CLEAN.replace("s1,né", "s1,ne\u0301"),
    "NA labels": CLEAN.replace(",,", ",NA,"),
    "missing values": CLEAN + "a,pos,NA\nb,,n/a\nc,pos,#DIV/0!\nd,,\ne,,NaN\n",
    "odd numerals": CLEAN.replace("-7", "−7").replace("30.75", "3.075E+01").replace("2.5", "２.５"),
}


def groups(data):
    every = {**data.groups, None: data.mixed}
    return {label: next(iter(group.values.values())).tolist() for label, group in every.items()}


@pytest.mark.parametrize("form", FORMS)
def test_text(study, form):
    assert groups(study(FORMS[form])) == TRUTH


@pytest.mark.parametrize("form", [form for form in FORMS if "spaces" not in form])
def test_header_is_found_without_the_help_of_names(study, form):
    assert groups(study(FORMS[form], ["3"], "2")) == TRUTH


def test_no_header(study):
    data = study("A title\n\n" + BODY, ["3"], "2")
    assert groups(data) == TRUTH
    assert "no header" in data.account.notes[0]


def test_parquet(study):
    frame = pl.DataFrame(ROWS, ["group", "x"], orient="row").with_columns(nested=[1, 2])
    stream = io.BytesIO()
    frame.write_parquet(stream)
    assert groups(study(stream.getvalue())) == TRUTH


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FORMS["unicode text"])))
    assert groups(read_study(TableRequest(["-"], ["x"], "group"))) == TRUTH


def test_other_code_pages_need_their_name(study):
    text = CLEAN.replace("négatif", "отрицательный").encode("cp1251")
    assert "отрицательный" in study(text, format=Format(encoding="cp1251")).groups
    with pytest.raises(InputError, match="--encoding"):
        study(text, format=Format(encoding="utf-8"))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


SHEET = [("group", "x"), *ROWS]


@pytest.mark.parametrize(
    "sheets",
    [
        {"data": SHEET},
        {"notes": [("Read me",), ("x is in grams",)], "data": SHEET, "empty": []},
        {"data": [(), (None, "Plate 7"), (), *((None, *row) for row in SHEET), (None, "Total", 9)]},
        {"data": [(label, str(x)) for label, x in SHEET]},
        {"data": [(label, str(x).replace(".", ",")) for label, x in SHEET]},
    ],
)
def test_workbooks(study, sheets):
    assert groups(study(workbook(**sheets))) == TRUTH


def test_workbook_numbers_keep_every_digit(numbers):
    values = [1.2345678901234e-12, 0.1234567890123456, 1.7e12 + 0.25, 1.125]
    assert numbers(workbook(data=[("x",), *zip(values), ("NaN",)]), "x") == values


def test_workbook_text_follows_the_decimal_mark_and_stored_numbers_do_not(numbers):
    book = workbook(data=[("x",), ("3.750",), ("250,5",), (1.125,)])
    assert numbers(book, "x") == [3750, 250.5, 1.125]


def test_like_sheets_need_a_choice(study):
    book = workbook(May=SHEET, June=[*SHEET, ("", 9)])
    with pytest.raises(InputError, match=r"'May', 'June'; pass --sheet"):
        study(book)
    assert study(book, format=Format(sheet="june")).mixed.rows == 4
    assert study(book, format=Format(sheet="1")).mixed.rows == 3
    with pytest.raises(InputError, match="nearest is 'June'"):
        study(book, format=Format(sheet="Juen"))


def test_bad_cell_in_a_workbook_has_the_row_that_excel_shows(study):
    with pytest.raises(InputError, match="row 12, column 'x': 'lost'"):
        study(workbook(data=[(), (), *SHEET, ("pos", "lost")]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        ("\n\n", "is empty"),
        ("id,group,x\n", "no rows below"),
        (b"PK\x03\x04 not a zip", "cannot be opened as a workbook"),
        (b"PAR1 cut short", "damaged Parquet"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged gzip"),
        (bytes(range(256)) * 9, "neither a workbook"),
        (CLEAN.replace("30.75", "30,75"), "row 6 has more fields"),
        (CLEAN.replace("s3", '"s3'), "quote that swallows"),
        (SPACED + "s9 1.5\n", "row 10 does not have 3 fields"),
        (CLEAN.replace("id,", "x,"), "columns 1 and 3 .* all named 'x'"),
        (CLEAN.replace(",group,", ",groups,"), "no column 'group'. The nearest is 'groups'"),
        (BODY, "no header: pass a number from 1 to 3"),
    ],
)
def test_refusals(study, content, message):
    with pytest.raises(InputError, match=message):
        study(content)
