import re
from pathlib import Path

import ablation
import pytest

from unmix.shares import constants

NAMES = [name for name in vars(constants) if name.isupper()]


@pytest.mark.parametrize("name", ablation.ABLATIONS)
def test_a_figure_reaches_its_mark_only_with_the_constant(name):
    on, off = ablation.figures(name)
    assert on >= ablation.ABLATIONS[name].mark > off


def test_the_manual_lists_every_constant_with_its_value():
    text = (Path(__file__).parents[2] / "docs" / "method.md").read_text(encoding="utf-8")
    listed = dict(re.findall(r"^\| `([A-Z_]+)` \| ([\d.]+) \|", text, re.M))
    assert {name: float(listed[name]) for name in NAMES} == {n: vars(constants)[n] for n in NAMES}
