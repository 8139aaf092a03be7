"""A table with any harmless habits, in any format, gives the same rows; damage is never silent."""

import csv
import io
import re
from unittest import mock

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from unmix import InputError

seeded = settings(
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
ASIDES = ["title", "units", "blank", "comment", "header", "subtotal", "total", "remark"]


@st.composite
def tables(draw):
    """Return the columns in some order, and rows of an identifier, a label, a value and a note."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    labels = np.repeat(["négatif", "pos", ""], rng.integers(8, 25, 3))
    if draw(st.booleans()):
        rng.shuffle(labels[2:])
    x = (rng.lognormal(size=len(labels)) * draw(st.sampled_from([1, 30, 2000]))).round(2)
    notes = rng.choice(["", "", "", "hemolysed", "re-run, twice", '5" tube'], len(labels))
    rows = [
        {"id": f"S{i}", "group": str(label), "x": float(value), "note": str(note)}
        for i, (label, value, note) in enumerate(zip(labels, x, notes, strict=True))
    ]
    return ["id", *draw(st.permutations(["group", "x", "note"]))], rows


def laid_out(draw, names, rows, kind):
    """Return the rows of the file, each with the dict that it came from if it is data."""
    habits = draw(st.sets(st.sampled_from(ASIDES)))
    if kind == "parquet":
        habits &= {"subtotal", "total", "blank"}

    def line(**cells):
        return [cells.get(name, "") for name in names], None

    header = [name.upper() for name in names] if draw(st.booleans()) else names, None
    lines = [(line(**row)[0], row) for row in rows]
    cut = draw(st.integers(3, len(rows) - 3))
    inner = {
        "subtotal": line(id="Subtotal", x=round(sum(row["x"] for row in rows[:cut]), 2)),
        "blank": line(),
        "comment": (["# lamp changed"], None),
        "header": header,
    }
    lines[cut:cut] = [inner[habit] for habit in inner if habit in habits]
    return [
        *[(["Run 7 of the survey"], None), ([], None)] * ("title" in habits),
        header,
        *[line(x="mg/L")] * ("units" in habits),
        *lines,
        *[line(id="Total", x=round(sum(row["x"] for row in rows), 2))] * ("total" in habits),
        *[(["* measured twice"], None)] * ("remark" in habits),
    ]


def as_text(draw, lines):
    separator = draw(st.sampled_from(",;\t|"))
    style = draw(st.sampled_from(["{}", "{:.2f}", "{:,.2f}", "{:.6e}"]))
    marks = str.maketrans(".,", draw(st.sampled_from([".,", ",.", ", "])))
    stream = io.StringIO()
    csv.writer(
        stream,
        delimiter=separator,
        lineterminator=draw(st.sampled_from(["\n", "\r\n"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    ).writerows(
        [style.format(c).translate(marks) if isinstance(c, float) else c for c in line]
        for line in lines
    )
    text = stream.getvalue().replace('"BARE"', "BARE").replace("BARE", '"')
    return text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))


def as_workbook(draw, lines):
    left = draw(st.integers(0, 2))
    with xlsxwriter.Workbook(stream := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for index, line in enumerate(lines):
            sheet.write_row(index, left, line)
    return stream.getvalue()


def as_parquet(draw, lines):
    empty = draw(st.sampled_from([None, ""]))
    columns = {}
    for name, *cells in zip(*lines, strict=True):
        blank = None if name.lower() == "x" else empty
        columns[name] = pl.Series([blank if cell == "" else cell for cell in cells], strict=False)
    pl.DataFrame(columns).write_parquet(stream := io.BytesIO())
    return stream.getvalue()


WRITERS = {"text": as_text, "workbook": as_workbook, "parquet": as_parquet}
# From a row's cells and the places of its label and value, the damaged row.
DAMAGE = {
    "word": lambda row, g, x: [*row[:x], "lost", *row[x + 1 :]],
    "unit": lambda row, g, x: [*row[:x], "12 g", *row[x + 1 :]],
    "no value": lambda row, g, x: [*row[:x], "#DIV/0!", *row[x + 1 :]],
    "error label": lambda row, g, x: [*row[:g], "#REF!", *row[g + 1 :]],
    "unknown label": lambda row, g, x: [*row[:g], "?", *row[g + 1 :]],
}
TEXT_DAMAGE = {
    "label cut out": lambda row, g, x: row[:g] + row[g + 1 :],
    "value cut out": lambda row, g, x: row[:x] + row[x + 1 :],
    "value cut in two": lambda row, g, x: [*row[:x], "1", "258", *row[x + 1 :]],
    "open quote": lambda row, g, x: [*row[:g], "BARE", *row[g + 1 :]],
}


def read(study, draw, kind, lines):
    content = WRITERS[kind](draw, [cells for cells, _ in lines])
    with mock.patch("unmix.tables.text.PIECE_BYTES", draw(st.sampled_from([1 << 22, 1600]))):
        data = study(content)
    assert data.account.total == len(lines) - (kind == "parquet")
    groups = {**data.groups, "": data.mixed}
    return {label: next(iter(group.values.values())).tolist() for label, group in groups.items()}


def expected(rows):
    return {
        label: [r["x"] for r in rows if r["group"] == label] for label in ("négatif", "pos", "")
    }


@pytest.mark.parametrize("kind", WRITERS)
@seeded
@given(table=tables(), data=st.data())
def test_habits_change_nothing(study, kind, table, data):
    lines = laid_out(data.draw, *table, kind)
    assert read(study, data.draw, kind, lines) == expected(table[1])


@pytest.mark.parametrize("kind", WRITERS)
@seeded
@given(table=tables(), data=st.data())
def test_a_damaged_row_is_left_out_or_named(study, kind, table, data):
    names, rows = table
    lines = laid_out(data.draw, names, rows, kind)
    kinds = DAMAGE | (TEXT_DAMAGE if kind == "text" else {})
    damage = kinds[data.draw(st.sampled_from(list(kinds)))]
    index = data.draw(st.sampled_from([i for i, (_, row) in enumerate(lines) if row]))
    cells, victim = lines[index]
    lines[index] = damage(cells, names.index("group"), names.index("x")), None
    try:
        found = read(study, data.draw, kind, lines)
    except InputError as error:
        assert re.search(rf"row {index + (kind != 'parquet')}\b", str(error)), error
    else:
        # An empty last cell that is cut out leaves the row as it was.
        unharmed = kind == "text" and lines[index][0] == cells[:-1] and not cells[-1]
        assert found == expected([row for row in rows if row is not victim or unharmed])
