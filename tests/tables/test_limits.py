import gzip
import io
import zipfile

import openpyxl
import pytest

from unmix import InputError
from unmix.tables import limits


def test_columns(numbers):
    with pytest.raises(InputError, match="limit of 20,000 columns"):
        numbers("1.5," * limits.COLUMNS + "1.5\n", "1")


def test_groups(study):
    with pytest.raises(InputError, match="limit of 100 groups"):
        study("group,x\n,1\n" + "".join(f"g{n},1\n" for n in range(limits.GROUPS + 1)))


def test_categories(study):
    rows = "".join(f",c{n}\n" for n in range(limits.CATEGORIES + 1))
    with pytest.raises(InputError, match="limit of 10,000 labels"):
        study("group,x\n" + rows)


def test_cells_are_refused_before_they_are_read(study, monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 300)
    batches = []
    with pytest.raises(InputError, match="limit of 300 cells"):
        study("group,x,y\n" + "a,1,2\n" * 101, ["x", "y"], on_rows=batches.append)
    assert not batches


def test_unpacked_text(numbers, monkeypatch):
    monkeypatch.setattr(limits, "COPY_BYTES", 1000)
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        numbers(gzip.compress(b"1\n" * 501))


def test_unpacked_workbook(numbers, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 10_000)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 10_001)
    with pytest.raises(InputError, match="bytes unpacked"):
        numbers(stream.getvalue())


def test_a_stray_cell_far_from_the_table(numbers):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["A2"], book.active["XFD1048576"] = "x", 1, 2
    book.save(stream)
    with pytest.raises(InputError, match="stray cells"):
        numbers(stream.getvalue(), "x")


def test_a_line_without_end(numbers):
    with pytest.raises(InputError, match="no line end"):
        numbers("1 " * 2**20 + "1")
