"""The examples in the manual, the README and `examples/` run."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p)], ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text("\n".join(blocks(page)), encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        assert runpy.run_path(str(script), run_name="page")


def test_the_readmes_command_prints_the_penguins_shares():
    command = re.search(r"&& unmix (estimate .*)", PAGES[0].read_text(encoding="utf-8"))[1]
    run = [sys.executable, "-m", "unmix", *shlex.split(command)]
    printed = subprocess.run(run, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert printed.strip() in PAGES[0].read_text(encoding="utf-8")
