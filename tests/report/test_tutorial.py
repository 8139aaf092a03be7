"""The tutorial's commands run, and print what the page says that they print."""

import re
import shutil
from pathlib import Path

import pytest

from unmix.cli import run

ROOT = Path(__file__).parents[2]
TEXT = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"```console\n\$ unmix (.*?)\n(.*?)```", TEXT, re.DOTALL)


@pytest.mark.parametrize(("command", "shown"), BLOCKS, ids=range(len(BLOCKS)))
def test_command(command, shown, tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").mkdir()
    shutil.copy(ROOT / "examples" / "penguins.csv", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    assert run(command.split()) == 0
    assert capsys.readouterr().out.startswith(shown.removesuffix("...\n"))
    for name in re.findall(r"--(?:plot|report) (\S+)", command):
        assert Path(name).stat().st_size > 10_000


def test_the_page_has_commands_and_its_pictures_exist():
    pictures = re.findall(r"\((images/.*?)\)", TEXT)
    assert BLOCKS and pictures and all((ROOT / "docs" / name).exists() for name in pictures)
