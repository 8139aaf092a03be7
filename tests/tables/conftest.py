import pytest

from unmix.tables.reading import read_sample, read_study
from unmix.tables.request import Format, TableRequest


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def study(save):
    """Read text with the columns x and group."""

    def read(content, values=("x",), label="group", **options):
        return read_study(TableRequest([save(content)], values, label, **options))

    return read


@pytest.fixture
def numbers(save):
    """Read the numbers of one column."""

    def read(content, *values, **format):
        data = read_sample(
            TableRequest([save(content)], values, numeric=True, format=Format(**format))
        )
        return next(iter(data.mixed.values.values())).tolist()

    return read
