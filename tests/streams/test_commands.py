"""The commands say the same of files that they summarise as of files that they hold."""

import json

import numpy as np
import polars as pl
import pytest

from unmix.cli import run
from unmix.tables import columns

ROWS = 150_000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rng, folder = np.random.default_rng(3), tmp_path_factory.mktemp("streams")
    label = rng.choice(["", "yes", "no", "No"], ROWS, p=[0.86, 0.01, 0.08, 0.05])
    member = np.where(label == "", rng.random(ROWS) < 0.2, label == "yes")
    x = rng.normal(size=ROWS) + 2 * member

    def gappy(column):
        return np.where(rng.random(ROWS) < 0.02, np.nan, column)

    frame = pl.DataFrame(
        {
            "x": gappy(x),
            "label": label,
            "w": gappy(np.exp(member + rng.normal(size=ROWS) / 3) * (rng.random(ROWS) > 0.01)),
            "n": gappy(rng.integers(0, 3, ROWS)),
            "week": rng.integers(8, 12, ROWS),
            "site": rng.choice(["north", "south", ""], ROWS),
            "kind": np.where(x > 1, "high", "low"),
        }
    ).fill_nan(None)
    frame.head(ROWS // 2).write_csv(folder / "part1.csv")
    frame.tail(ROWS // 2).sort("x").write_parquet(folder / "part2.parquet")
    return folder


@pytest.fixture
def both(folder, capsys, monkeypatch):
    """Run a command on rows that are held, then on rows that are summarised."""
    monkeypatch.chdir(folder)
    monkeypatch.setattr("unmix.tables.pile._LARGE_GROUP", 5000)
    monkeypatch.setattr("unmix.tables.pile._FOLD_ROWS", 60_000)
    monkeypatch.setattr("unmix.tables.pile._ALL_CELLS", 2**18)
    add = columns.Pile.add

    def outputs(line):
        for rows in (None, 1000):
            monkeypatch.setattr(columns.Pile, "add", lambda p, b, _, rows=rows: add(p, b, rows))
            run([*line.split(), "--json"])
            out, err = capsys.readouterr()
            yield err or json.loads(out)

    return outputs


def assert_same_account(held, streamed):
    notes = streamed["rows"].pop("notes")
    assert any("summarised" in note for note in notes)
    assert [note for note in notes if "summarised" not in note] == held["rows"].pop("notes")
    assert streamed["rows"] == held["rows"]


def shares_in(record):
    if isinstance(record, dict) and "estimate" in record:
        return [record]
    parts = record.values() if isinstance(record, dict) else record
    return [s for part in parts if isinstance(part, dict | list) for s in shares_in(part)]


@pytest.mark.parametrize(
    "options",
    [
        "--value x",
        "--value x --weight w --by week",
        "--value x --count n --where site=north --limits -1:3",
        "--value x --stratum site --totals north=1,south=3 --batch week",
        "--value kind --by site",
    ],
)
def test_estimate(both, options):
    held, streamed = both(f"estimate part* --label label {options}")
    assert_same_account(held, streamed)
    assert len(shares_in(held)) >= 2
    for truth, share in zip(shares_in(held), shares_in(streamed), strict=True):
        width = truth["high"] - truth["low"]
        assert share["estimate"] == pytest.approx(truth["estimate"], abs=width / 40)
        assert share["high"] - share["low"] == pytest.approx(width, rel=0.03)


@pytest.mark.parametrize("options", ["", "--weight w --where week=9", "--count n --limits -1:3"])
def test_density(both, options):
    held, streamed = both(f"density part* --value x --at 0,1,2 {options}")
    assert_same_account(held, streamed)
    assert streamed["bandwidth"] == pytest.approx(held["bandwidth"], rel=0.01)
    for truth, found in zip(held["at"], streamed["at"], strict=True):
        assert found == pytest.approx(truth, rel=1e-3)


@pytest.mark.parametrize("options", ["--value x --weight w", "--value kind"])
def test_compare(both, options):
    held, streamed = both(f"compare part* --label label {options}")
    assert_same_account(held, streamed)
    truth, found = (record["pairs"][0]["overlap"] for record in (held, streamed))
    assert found["estimate"] == pytest.approx(
        truth["estimate"], abs=(truth["high"] - truth["low"]) / 40
    )


def test_errors_are_the_same(both, folder):
    (folder / "bad.csv").write_text("x\n" + "1.5\n2.5\n" * 40_000 + "oops\n")
    held, streamed = both("density bad.csv")
    assert streamed == held
    assert "row 80002" in held
    held, streamed = both("estimate part* --value x --label label --where site=east")
    assert streamed == held
    assert "has no 'east'" in held
