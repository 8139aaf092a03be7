from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

import unmix

PENGUINS = "estimate --value body_mass_g --label species"
SURVEY = "estimate survey.csv --value x --label status"


@pytest.fixture
def survey(command):
    """Write a survey in which 20% are ill in week 9 and 50% in week 10."""
    rng = np.random.default_rng(0)
    ill = np.r_[np.ones(200), np.zeros(200), np.arange(300) < 60, np.arange(300) < 150]
    frame = pl.DataFrame(
        {
            "status": ["ill"] * 200 + ["well"] * 200 + [None] * 600,
            "x": 4 * ill + rng.normal(size=1000),
            "week": [None] * 400 + [9] * 300 + [10] * 300,
            "site": rng.choice(["North", "South"], 1000),
            "home": np.arange(1000) // 2,
            "w": rng.uniform(1, 2, 1000),
        }
    )
    frame.write_csv("survey.csv")
    return frame[400:], {"ill": frame[:200], "well": frame[200:400]}


def test_the_penguins_hold_the_withheld_truth(command, penguins):
    found = command.json(PENGUINS, penguins)
    assert found["shares"]["Gentoo"]["low"] < 43 / 95 < found["shares"]["Gentoo"]["high"]
    assert found["fit"]["pvalue"] > 0.05
    assert [row["rows"] for row in found["rows"]["labels"]] == [99, 80, 95]
    assert found["rows"]["skipped"] == [{"reason": "no value of body_mass_g", "rows": 2}]
    assert f"Gentoo  {found['shares']['Gentoo']['estimate']:.1%}" in command(PENGUINS, penguins)


def test_options_reach_the_library(command, survey):
    mixed, references = survey
    expected = unmix.estimate(
        mixed["x"],
        {
            k: unmix.Sample(r["x"], weights=r["w"], clusters=r["home"])
            for k, r in references.items()
        },
        weights=mixed["w"],
        clusters=mixed["home"],
        strata=mixed["site"],
        totals={"North": 3, "South": 1},
        limits=(-1, None),
        prior={"well": stats.beta(16, 4)},
    ).shares["well"]
    pl.DataFrame({"site": ["north", "south"], "people": [3, 1]}).write_csv("totals.csv")
    for totals in "north=3,SOUTH=1", "totals.csv":
        found = command.json(
            f"{SURVEY} --weight w --cluster home --stratum site --totals {totals} --limits -1: "
            "--positive WELL --prior beta:16,4 --level 0.8"
        )
        assert list(found["shares"]) == ["well", "ill"]
        share = found["shares"]["well"]
        assert (share["low"], share["high"]) == pytest.approx(expected.hpd(0.8))


def test_a_table_for_each_by(command, survey):
    line = f"{SURVEY} --by site --by week --difference 10 9 --output shares.csv"
    found = command.json(line)
    weeks = {
        week: sample["shares"]["ill"]["estimate"] for week, sample in found["by"]["week"].items()
    }
    assert weeks == pytest.approx({"9": 0.2, "10": 0.5}, abs=0.03)
    assert list(weeks) == ["9", "10"]
    assert found["difference"]["shares"]["ill"]["estimate"] == pytest.approx(0.3, abs=0.03)
    assert pl.read_csv("shares.csv")["by"].to_list() == ["site"] * 4 + ["week"] * 4
    text = command(line)
    assert "By site:" in text
    assert "By week:" in text


def test_further_answers(command, survey):
    line = f"{SURVEY} --these-rows --cutoff 2 --error 0.01 --sum ill+well --membership m.parquet"
    found = command.json(line)
    assert found["row_shares"]["ill"]["estimate"] == pytest.approx(0.35, abs=0.02)
    assert found["classical"]["counted"]["ill"] == pytest.approx((survey[0]["x"] >= 2).mean())
    assert found["sums"]["ill+well"]["estimate"] == pytest.approx(1)
    assert found["classification"]["zones"][0]["low"] is None
    rows = pl.read_parquet("m.parquet")
    assert rows["row"].to_list() == list(range(402, 1002))
    assert set(rows.filter(pl.col("x") > 3.5)["assigned"]) == {"ill"}
    assert (rows["p_ill"] + rows["p_well"]).to_numpy() == pytest.approx(1)
    assert "indeterminate" in command(line, "--report", "r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("ill+well", "these very rows", "indeterminate"))


@pytest.mark.parametrize(
    "options",
    [
        "--value x --known ill=normal:4,1 --known well=normal:0,1 --where week=9 --where week=10",
        "--value x --label status --group well --known ill=normal:4,1",
        "--value x --value site --label status --classifier logistic",
        "--value x --label status --batch site --individual home",
    ],
)
def test_other_kinds_of_study(command, survey, options):
    share = command.json(f"estimate survey.csv {options}")["shares"]["ill"]
    assert share["low"] < 0.35 < share["high"] < share["low"] + 0.15


def test_a_random_subset_counts_its_labels_in_each_segment(command):
    rng = np.random.default_rng(0)
    week = np.repeat([9, 10], 500)
    ill = rng.random(1000) < np.where(week == 9, 0.3, 0.7)
    labels = np.where(rng.random(1000) < 0.4, np.where(ill, "ill", "well"), "")
    frame = pl.DataFrame({"status": labels, "x": ill + rng.normal(size=1000), "week": week})
    frame.write_csv("survey.csv")
    found = command.json(f"{SURVEY} --sampling random --by week")
    parts = {label: frame.filter(status=label) for label in ("", "ill", "well")}
    mixed, *known = (unmix.Sample(part["x"], by=part["week"]) for part in parts.values())
    expected = unmix.estimate(mixed, {"ill": known[0], "well": known[1]}, sampling="random")
    for number in (9, 10):
        share = found["by"]["week"][str(number)]["shares"]["ill"]["estimate"]
        assert share == pytest.approx(expected.samples[number].shares["ill"].mean(), abs=1e-3)
        assert share == pytest.approx(ill[week == number].mean(), abs=0.06)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--prior beta:4,16", "--prior needs --positive"),
        ("--positive sick", "--positive: the data have no 'sick'"),
        ("--positive ill --prior beta:4", "--prior must be"),
        ("--positive ill --prior normal:0.1,-1", "does not allow"),
        ("--positive ill --prior uniform:2,3", "unmix: --prior"),
        ("--level 95", "--level must be strictly between 0 and 1"),
        ("--error 5", "unmix: --error must"),
        ("--difference 9 10", "needs --by"),
        ("--totals a=1", "needs --stratum"),
        ("--wide", "--label cannot go with --wide"),
        ("--valeu x", "No such option"),
        ("absent.csv", "There is no file absent.csv"),
    ],
)
def test_refusals(command, survey, options, message):
    assert message in command.refusal(f"{SURVEY} {options}")


def test_an_option_given_twice_is_refused(command, survey):
    assert "--weight is given twice" in command.refusal(f"{SURVEY} --weight w --weight home")


def test_crossed_strata_and_their_totals(command, survey):
    mixed, references = survey
    sizes = {("North", "9"): 50, ("North", "10"): 10, ("South", "9"): 30, ("South", "10"): 10}
    expected = unmix.estimate(
        mixed["x"],
        {label: rows["x"] for label, rows in references.items()},
        strata={"site": mixed["site"], "week": mixed["week"].cast(str)},
        totals=sizes,
    )
    rows = [f"{week},{site.lower()},{size}" for (site, week), size in sizes.items()]
    Path("totals.csv").write_text("\n".join(["Week,Site,n", *rows]))
    typed = ",".join(f"{site}:{week}={size}" for (site, week), size in sizes.items())
    for totals in ("totals.csv", typed):
        found = command.json(f"{SURVEY} --stratum site --stratum week --totals {totals}")
        assert found["shares"]["ill"]["estimate"] == pytest.approx(expected.shares["ill"].mean())


def test_totals_are_added_up_over_a_further_column(command, survey):
    Path("totals.csv").write_text("week,sex,n\n9,male,50\n9,female,30\n10,male,5\n10,female,15\n")
    line = f"{SURVEY} --stratum week --totals"
    assert command.json(line, "totals.csv")["shares"] == command.json(line, "9=80,10=20")["shares"]


def test_identifiers_reach_the_membership(command, survey):
    command(f"{SURVEY} --membership m.csv --id home --id site")
    assert pl.read_csv("m.csv")["home", "site"].equals(survey[0]["home", "site"])
