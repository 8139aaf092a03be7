import datetime as dt
import io

import numpy as np
import openpyxl
import polars as pl
import pytest

from unmix import InputError

MOMENTS = [dt.datetime(2024, 3, 5, 22, 30), dt.datetime(2024, 12, 25, 0, 5)]
DAYS = [dt.datetime(2024, 3, 5), dt.datetime(2024, 12, 25)]
CLOCK = [dt.time(22, 30), dt.time(0, 5)]
SPANS = [dt.timedelta(hours=26, minutes=30), dt.timedelta(seconds=61.5)]


def column(cells):
    return "id;t\n" + "".join(f"a;{cell}\n" for cell in cells) + "b;NA\n"


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y"]
)
def test_spellings_of_dates(numbers, form):
    assert numbers(column(day.strftime(form) for day in DAYS), "t") == DAYS
    assert numbers(column(at.strftime(f"{form} %I:%M %p") for at in MOMENTS), "t") == MOMENTS


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-03-06T04:00:00+05:30", "2024-12-25T00:05:00.000Z"], MOMENTS),
        (["22:30", "0:05"], CLOCK),
        (["10:30:00 PM", "12:05 a.m."], CLOCK),
        (["26:30:00", "0:01:01.5"], SPANS),
        (["1 days 02:30:00", "0 days 00:01:01.500000"], SPANS),
        (["P1DT2H30M", "PT61.5S"], SPANS),
    ],
)
def test_zones_clocks_and_durations(numbers, cells, expected):
    assert numbers(column(cells), "t") == expected


@pytest.mark.parametrize("cells", [MOMENTS, CLOCK, SPANS], ids=["dates", "clock", "durations"])
def test_stored_times(numbers, cells):
    book, sheet, parquet = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for cell in ["t", *cells]:
        book.active.append([cell])
    book.save(sheet)
    pl.DataFrame({"t": [*cells, None]}).write_parquet(parquet)
    assert numbers(sheet.getvalue()) == numbers(parquet.getvalue()) == cells


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "row 2.*'01/02/2024'.*dmy or --time-format mdy"),
        (["13/02/2024", "14/02/2024", "02/15/2024"], "row 4.*'02/15/2024' is not one of the dates"),
        (["2024-02-28", "2024-02-30"], "row 3.*'2024-02-30'"),
        (["2024-01-02", "2024-01-03", "45300"], "row 4.*'45300' is a number among dates"),
        (["1.5", "2.5", "2024-05-01"], "row 4.*'2024-05-01' is a date or time among numbers"),
        (["12:30", "25:10"], "row 2.*hours and minutes, or minutes and seconds"),
        (["1:10", "1:20", "1:40"], "row 2.*'1:10' is not a number"),
    ],
)
def test_doubtful_times_are_refused_by_name(numbers, cells, message):
    with pytest.raises(InputError, match=message):
        numbers(column(cells), "t")


def test_the_format_settles_a_doubt(numbers):
    for form, month in (("dmy", 2), ("mdy", 1)):
        assert numbers(column(["01/02/2024"]), "t", time_format=form)[0].month == month
    for form, seconds in (("h:m", 45_000), ("m:s", 750)):
        assert numbers(column(["12:30"]), "t", time_format=form)[0].total_seconds() == seconds


def test_groups_of_dates(study):
    data = study("group,x\na,2024-01-02\nb,2024-03-04\n,2024-05-06\n,\n")
    assert data.mixed.values["x"] == np.array(["2024-05-06"], "datetime64[us]")
