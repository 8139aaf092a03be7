"""`unmix compare` gives the library's figures."""

import json

import numpy as np
import polars as pl
import pytest

import unmix
from unmix import cli

ILL, WELL = np.random.default_rng(0).normal([[[-1.5, 0.7]], [[0, 0]]], 1, (2, 80, 2))


@pytest.fixture
def run(tmp_path, capsys):
    table = pl.DataFrame(np.vstack([WELL, ILL]), schema=["iron", "crp"], orient="row")
    table.with_columns(status=np.repeat(["well", "ill"], 80)).write_csv(tmp_path / "t.csv")

    def call(options):
        arguments = ["compare", str(tmp_path / "t.csv"), "--label", "status", *options.split()]
        cli.run(arguments)
        return capsys.readouterr()

    return call


def test_cutoffs_follow_the_side_on_which_the_positives_lie(run):
    options = "--value iron --positive ill --cutoff -1 --specificity 0.9"
    found = json.loads(run(f"{options} --json").out)
    roc = unmix.compare(ILL[:, 0], WELL[:, 0]).roc(lower=True)
    assert found["pairs"][0]["auc"]["estimate"] == pytest.approx(1 - roc.auc)
    assert found["roc"]["direction"] == "below"
    assert found["roc"]["at_cutoff"]["sensitivity"]["estimate"] == (ILL[:, 0] <= -1).mean()
    assert found["roc"]["at_specificity"]["cutoff"]["estimate"] == roc.at_specificity(0.9).cutoff
    assert "Calling ill at or above -1 has" in run(f"{options} --direction above").out


def test_markers_are_set_against_each_other(run, tmp_path):
    found = json.loads(run(f"--value iron --value crp --json --report {tmp_path}/r.html").out)
    truth = unmix.compare(ILL, WELL).auc_difference(0, 1, lower=[0])
    (gap,) = found["auc_differences"]
    assert gap["markers"] == ["iron", "crp"]
    assert [gap["low"], gap["high"]] == pytest.approx(truth.interval)
    assert "iron less crp" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--value iron --cutoff 1", "Pass --positive"),
        ("--value iron --value crp --positive ill --cutoff 1", "--cutoff needs one marker"),
        ("--value iron --periodic", "--periodic needs --bounds"),
    ],
)
def test_refusals(run, options, message):
    assert message in run(options).err
