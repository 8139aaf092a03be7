"""The regression through the command: JSON, tables, pictures and the report."""

import json

import polars as pl
import pytest

import unmix
from unmix.cli import run as run_command


@pytest.fixture
def run(survey, tmp_path, monkeypatch, capsys):
    x, references, frame, _ = survey(rows=800)
    parts = [pl.DataFrame({"od": v, "status": label}) for label, v in references.items()]
    parts.append(pl.DataFrame({"od": x, **frame}))
    monkeypatch.chdir(tmp_path)
    pl.concat(parts, how="diagonal").write_csv("sera.csv")
    (tmp_path / "census.csv").write_text("Sex;Age;people\nMALE;10;100\nfemale;40;300\n")

    def call(*words):
        common = ["estimate", "sera.csv", "--value", "od", "--label", "status", "--positive", "pos"]
        code = run_command([*common, *words])
        return code, capsys.readouterr()

    return call


def test_json_and_tables_agree_with_the_library(run, survey):
    code, printed = run(
        *("--formula", "sex + s(age)", "--census", "census.csv", "--census-weight", "people"),
        *("--predict", "census.csv", "--margins", "sex", "--contrast", "sex", "Male", "female"),
        *("--force-of-infection", "age", "--coefficients", "c.csv", "--predictions", "p.csv"),
        "--json",
    )
    assert not code, printed.err
    record, (x, references, frame, _) = json.loads(printed.out), survey(rows=800)
    r = unmix.estimate(x, references, covariates=frame, formula="sex + s(age)")
    male = record["regression"]["coefficients"]["pos"]["sex[T.male]"]
    assert male["estimate"] == pytest.approx(r.coefficients["pos"]["sex[T.male]"].mean())
    assert pl.read_csv("c.csv")["odds_ratio"][1] == pytest.approx(male["odds_ratio"]["estimate"])
    census = r.standardise({"sex": ["male", "female"], "age": [10, 40]}, weights=[1, 3])
    assert record["standardised"]["shares"]["pos"]["low"] == pytest.approx(census["pos"].hpd().low)
    women, men = (row["shares"]["pos"]["estimate"] for row in record["margins"]["sex"]["rows"])
    assert record["contrast"]["difference"]["pos"]["estimate"] == pytest.approx(men - women)
    assert pl.read_csv("p.csv").height == 4 and record["force_of_infection"]["group"] == "pos"


def test_the_report_has_the_regression_a_title_and_units(run, tmp_path):
    words = "--report", "r.html", "--title", "Sera <2024>", "--unit", "IU/ml"
    assert not run("--formula", "sex + s(age)", *words)[0]
    html = (tmp_path / "r.html").read_text()
    for text in ("<title>Sera &lt;2024&gt;", "od (IU/ml)", "Shares by age, adjusted for sex"):
        assert text in html
    assert "sex[T.male]" in html and "logistic regression" in html


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--formula", "height"], "height"),
        (["--margins", "age"], "--margins needs --formula"),
        (["--formula", "age", "--margins", "sex"], "--margins"),
        (["--formula", "age", "--census", "census.csv", "--census-weight", "n"], "--census"),
    ],
)
def test_refusals(run, words, message):
    code, printed = run(*words)
    assert code and message in printed.err


def test_a_census_is_read_with_the_given_decimal_mark_and_encoding(run, tmp_path):
    words = "--formula", "sex", "--census", "census.csv", "--census-weight", "počet", "--json"
    census = tmp_path / "census.csv"
    census.write_text("sex;počet\nmale;1000\nfemale;3000\n", encoding="utf-8")
    plain = json.loads(run(*words)[1].out)["standardised"]
    census.write_text("sex;počet\nmale;1,000\nfemale;3,000\n", encoding="cp1250")
    code, printed = run(*words, "--decimal", "point", "--encoding", "cp1250")
    assert not code, printed.err
    assert json.loads(printed.out)["standardised"] == plain
