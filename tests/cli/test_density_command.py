"""`unmix density` with the default estimate, groups and times."""

import numpy as np
import polars as pl
import pytest

import unmix


def test_groups_scales_and_chains(tmp_path, command):
    x, site = np.random.default_rng(0).lognormal(size=400), ["a", "b"] * 200
    pl.DataFrame({"x": x, "site": site}).write_csv(path := tmp_path / "x.csv")
    outputs = ["--output", str(tmp_path / "grid.csv"), "--report", str(tmp_path / "report.html")]
    found = command.json("density", path, "--value", "x", "--by", "site", "--at", "0", *outputs)[
        "groups"
    ]
    assert found["b"]["quantiles"]["0.5"] == pytest.approx(unmix.kde(x[1::2]).median())
    assert (found["a"]["scale"], found["a"]["at"][0]["cdf"]) == ("log", 0)
    assert set(pl.read_csv(tmp_path / "grid.csv")["group"]) == {"a", "b"}
    found = command.json("density", path, "--value", "x", "--scale", "linear", "--chain")
    assert found["scale"] == "linear"
    assert found["effective_size"] == unmix.kde(x, chain=True).effective_size


def test_clock_times_are_on_a_circle(tmp_path, command):
    minutes = np.random.default_rng(0).normal(0, 120, 600).astype(int) % 1440
    (path := tmp_path / "t.csv").write_text(
        "time\n" + "".join(f"{m // 60:02}:{m % 60:02}\n" for m in minutes)
    )
    found = command.json(
        "density", path, "--at", "23:59,00:01", "--report", str(tmp_path / "report.html")
    )
    assert (found["quantiles"]["0.25"][:3], found["quantiles"]["0.75"][:3]) == ("22:", "01:")
    assert [at["density"] for at in found["at"]] == pytest.approx([0.2, 0.2], abs=0.03)


def test_durations_are_written_as_durations(tmp_path, command):
    waits = np.random.default_rng(0).normal(5400, 300, 200).astype("m8[s]").astype("m8[ms]")
    pl.DataFrame({"wait": waits}).write_parquet(path := tmp_path / "t.parquet")
    found = command.json(
        "density", path, "--report", tmp_path / "r.html", "--output", tmp_path / "g.csv"
    )
    assert (found["quantiles"]["0.5"][:3], found["unit"]) in (("1:2", "second"), ("1:3", "second"))
