import json
from pathlib import Path

import pytest

from unmix.cli import run


class Command:
    """Runs command lines in this process. Paths are passed apart from the words."""

    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, line, *more):
        status = run([*line.split(), *map(str, more)])
        out, err = self.capsys.readouterr()
        assert (status, err) == (0, "")
        return out

    def json(self, line, *more):
        return json.loads(self(line, *more, "--json"), parse_constant=pytest.fail)

    def refusal(self, line, *more):
        status = run([*line.split(), *map(str, more)])
        out, err = self.capsys.readouterr()
        assert status in (1, 2)
        assert (out, err.count("\n")) == ("", 1)
        return err


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(capsys)


@pytest.fixture
def penguins():
    return Path(__file__).parents[2] / "examples" / "penguins.csv"
