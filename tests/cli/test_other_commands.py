import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

import unmix


def test_counts_of_a_perfect_test_give_a_beta(command):
    found = command.json("counts 7/10 --sensitivity 1 --specificity 100% --prior beta:2,3")
    assert found["share"]["estimate"] == pytest.approx(9 / 15)
    ends = found["share"]["equal_tailed"]
    assert (ends["low"], ends["high"]) == pytest.approx(stats.beta(9, 6).interval(0.95))


def test_the_forms_of_a_rate(command):
    line = "counts 50/3,330 --specificity 0.995 --sensitivity"
    counted, law = (command.json(line, rate)["share"] for rate in ("103/122", "beta:104,20"))
    assert counted["estimate"] == pytest.approx(law["estimate"])
    assert f"Share: {law['estimate']:.1%}" in command(line, "103/122")


def test_a_stated_prior(command):
    found = command.json("counts 0/0 --sensitivity 0.9 --specificity 0.9 --prior mean=0.2,std=0.1")
    assert (found["share"]["estimate"], found["share"]["std"]) == pytest.approx((0.2, 0.1))
    assert not found["informative"]


def test_counts_of_several_groups(command):
    Path("calls.csv").write_text("call,a,b,c,field\nA,900,0,0,500\nB,0,900,0,300\nC,0,0,900,200\n")
    shares = command.json("counts --confusion calls.csv --mixed field")["shares"]
    assert [s["estimate"] for s in shares.values()] == pytest.approx([0.5, 0.3, 0.2], abs=0.005)


def test_compare_known_groups(command):
    line = "compare --known a=normal:0,1 --known b=normal:2,1 --positive b --share 0.2"
    (pair,) = command.json(line)["pairs"]
    cut = 1 + np.log(4) / 2
    error = 0.2 * stats.norm.cdf(cut - 2) + 0.8 * stats.norm.sf(cut)
    assert pair["groups"] == ["b", "a"]
    assert pair["overlap"]["estimate"] == pytest.approx(2 * stats.norm.sf(1))
    assert pair["bayes_error"]["estimate"] == pytest.approx(error)
    assert pair["bayes_error"]["crossings"] == pytest.approx([cut])
    assert f"the Bayes error is {error:.1%}" in command(line)
    averaged = command.json(f"{line} --prior beta:20000,80000")["random_share"]
    assert averaged["bayes_error"] == pytest.approx(error, rel=1e-3)


def test_compare_files(command):
    rows = np.random.default_rng(0).normal([0, 1, 3], size=(200, 3))
    frame = pl.DataFrame(rows, ["a", "b", "c"])
    frame.write_csv("wide.csv")
    for name in frame.columns:
        frame.select(x=name).write_csv(f"{name}.csv")
    pairs = command.json("compare wide.csv --wide --output pairs.csv")["pairs"]
    assert pairs == command.json("compare a.csv b.csv c.csv")["pairs"]
    assert pairs[0]["overlap"]["estimate"] == unmix.compare(rows[:, 0], rows[:, 1]).overlap
    assert pl.read_csv("pairs.csv")["second"].to_list() == ["b", "c", "c"]
    assert "80% interval" in command("compare a.csv b.csv --level 0.8")


def test_density_is_the_direct_sum(command):
    Path("x.csv").write_text("x,n\n1,1\n2,3\n4,1\n")
    line = "density x.csv --value x --count n --bandwidth 0.5 --at 1.5,-1 --points 50"
    found = command.json(line, "--output", "grid.tsv")
    grid = pl.read_csv("grid.tsv", separator="\t")

    def truth(t):
        return stats.norm.pdf(np.reshape(t, (-1, 1)), [1, 2, 2, 2, 4], 0.5).mean(axis=1)

    assert [at["density"] for at in found["at"]] == pytest.approx(truth([1.5, -1]), abs=1e-7)
    assert grid["density"].to_numpy() == pytest.approx(truth(grid["value"]), abs=1e-7)
    assert (found["size"], grid.height) == (5, 50)
    assert "At 1.5: density" in command(line)


def test_density_options(command, penguins):
    line = "density --value body_mass_g --kernel legendre:4 --bandwidth 500 --bounds 2700:"
    assert command.json(line, penguins)["quantiles"]["0.025"] >= 2700
    command("density --value 4 --value 5 --points 20 --output grid.csv", penguins)
    grid = pl.read_csv("grid.csv")
    assert (grid.height, grid.columns) == (400, ["body_mass_g", "flipper_length_mm", "density"])


def test_plan(command):
    found = command.json("plan --width 0.1 --share 0.5 --sensitivity 1 --specificity 1")
    assert found["total"] == pytest.approx(1.96**2 / 0.1**2, rel=0.02)
    line = "plan --width 0.01 --share 0.1 --sensitivity 45/50 --specificity 45/50"
    assert "No number of mixed rows" in command(line)
    forecast = command.json("plan --total 20 --sensitivity 1 --specificity 1")
    assert (forecast["expected_positives"], forecast["bayes_risk"]) == pytest.approx((10, 1 / 132))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("counts 5/3 --sensitivity 1 --specificity 1", "5 of 3"),
        ("counts 5/30 --sensitivity 85 --specificity 1", "unmix: --sensitivity must"),
        ("counts 5/30 --sensitivity 0.9", "Pass --specificity"),
        ("plan --sensitivity 1 --specificity 1", "Pass --width"),
        ("plan --width 5 --sensitivity 1 --specificity 1", "unmix: --width must"),
        ("compare", "Pass a FILE"),
        ("compare --known a=normal:0,1 --known b=t:3 --share 0.1", "Pass --positive"),
        ("density x.csv", "Pass --value with a column of x.csv; it has 'x', 'y'"),
        ("density x.csv --value x --bandwidth 0", "unmix: --bandwidth must"),
        ("density x.csv --value x --kernel box", "unmix: --kernel must"),
        ("density x.csv --value x --bounds 2:", "unmix: The sample holds 1 value outside"),
        ("density x.csv --value id", "row 2, column 'id': 'a' is not a number"),
        ("densty", "No such command"),
    ],
)
def test_refusals(command, line, message):
    Path("x.csv").write_text("id,x,y\na,1,2\nb,2,4\nc,4,3\n")
    assert message in command.refusal(line)


@pytest.mark.parametrize("name", ["estimate", "counts", "compare", "density", "plan"])
def test_help_has_an_example(command, name):
    assert f"unmix {name} " in command(f"{name} --help").split("Examples:")[1]


def imported_by(*words):
    script = "import sys, unmix.cli; unmix.cli.run(sys.argv[1:]); print(*sys.modules)"
    out = subprocess.check_output([sys.executable, "-c", script, *words], text=True)
    return set(out.splitlines()[-1].split())


def test_start_up_imports_only_what_it_needs(penguins):
    assert not imported_by("--help") & {"numpy", "polars", "rich"}
    main_job = imported_by("estimate", penguins, "--value", "body_mass_g", "--label", "species")
    assert "polars" in main_job
    assert not main_job & {"scipy.stats", "matplotlib", "rich", "sklearn", "pandas", "pyarrow"}
