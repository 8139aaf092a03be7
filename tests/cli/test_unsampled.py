from pathlib import Path

import numpy as np
import polars as pl
import pytest


@pytest.fixture
def titres(command):
    rng = np.random.default_rng(0)
    values = np.exp(rng.normal(np.repeat([0, 6, 0], [700, 300, 200]), 0.7))
    table = pl.DataFrame({"titre": values, "status": [None] * 1000 + ["negative"] * 200})
    table.write_csv("all.csv")
    table[:1000, ["titre"]].write_csv("alone.csv")


def test_a_file_without_labels_keeps_the_order_of_the_groups(command, titres):
    line = "estimate alone.csv --value titre --unsampled low,high --positive high"
    found = command.json(f"{line} --prior beta:1000,1 --report page.html")
    assert found["unsampled"] == ["low", "high"]
    assert found["shares"]["high"]["estimate"] == pytest.approx(0.65, abs=0.02)
    assert "No group has references" in Path("page.html").read_text(encoding="utf-8")


def test_negatives_only(command, titres):
    found = command.json("estimate all.csv --value titre --label status --unsampled positive")
    assert found["shares"]["positive"]["estimate"] == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--label status --unsampled Negative", "has references"),
        ("--unsampled a,a", "each group one name"),
        ("--unsampled a", "there is no other"),
    ],
)
def test_refusals(command, titres, options, message):
    assert message in command.refusal(f"estimate all.csv --value titre {options}")
