"""The report's words, and how it behaves in a browser."""

import html
import os
import re
import shutil

import numpy as np
import pytest

import unmix
from unmix.report.page import build, page
from unmix.tables.account import Account, LabelRows, Skipped

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def words(monkeypatch):
    """Return a function that gives a report's text, skipping the slow drawing."""
    monkeypatch.setattr(build, "render", lambda *_, **__: (b"", ""))

    def read(result, **options):
        body = page(result, command="unmix it", **options).partition("<body>")[2]
        return " ".join(html.unescape(re.sub("<.*?>", " ", body)).split())

    return read


def test_every_result_has_a_report_with_the_version_and_command(words, example, example_name):
    text = words(example(example_name))
    assert text.endswith(f"unmix {unmix.__version__}. unmix it")
    assert not re.search(r"\b(nan|None)\b", text)


def test_an_estimate_reads_answer_fit_rows_methods(words, example):
    result = example("estimate")
    rows = Account(
        ("a.csv",),
        ("spike",),
        (LabelRows("(empty)", "mixed", 400), LabelRows("x", "ignored", 1200)),
        (Skipped("no value of spike", 3),),
        ("Decimal commas.",),
    )
    text = words(result, rows=rows)
    parts = [
        f"The share of ill is estimated at {result.shares['ill'].describe()}.",
        "The references fit the mixed sample",
        "Read from a.csv. Decimal commas.",
        "x Ignored 1,200 no value of spike Skipped 3",
        "400 unlabelled rows were estimated from spike, using 400 reference rows of ill",
        "Rows were assumed independent. The prior was uniform.",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_a_misfit_follows_the_answer_and_is_located(words, example):
    text = words(example("misfit"), xlabel="spike")
    assert text.index("do not fit") < text.index("Group Share")
    assert "of the mixed rows have spike below" in text


def test_the_methods_state_the_design(words):
    z = np.random.default_rng(0).normal(size=(3, 100))
    result = unmix.estimate(
        z[0], {"a": z[1], "b": z[2] + 3}, clusters=np.arange(100) // 2, weights=np.exp(z[1])
    )
    text = words(result, level=0.8)
    assert "Rows were weighted. Variances allowed for the clustering" in text
    assert "assumed independent" not in text and "shortest 80% credible" in text


def test_further_results_get_sections(words, example):
    text = words(
        example("weeks"), more=[example("weeks"), example("classical")], by=["week", "day"]
    )
    assert (
        text.index("Share of ill by week")
        < text.index("Share of ill by day")
        < text.index("With a cut-off")
    )
    result = example("estimate")
    total = result.shares.sum(["ill"])
    text = words(result, more=[("These rows", result.row_shares), total], level=0.8)
    assert "These rows" in text and f"Share of ill: {total.describe(0.8)}." in text


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("counts", "The share is estimated at 1.0% (95% interval 0.1% to 1.8%)."),
        ("comparison", "a and b overlap by 37.4%."),
        ("pairs", "The closest groups, x and y, overlap by"),
        ("density", "The density of the values has 1 peak, at"),
        ("joint", "The joint density of column 0 and column 1 has"),
        ("plan", "mixed rows give a 95% interval 5 points wide"),
    ],
)
def test_reports_lead_with_the_answer_and_hold_their_pictures(example, name, answer):
    text = page(example(name), command="unmix")
    assert answer in re.search("<h1>(.*)</h1>", text)[1]
    sources = re.findall(r'(?:src|href)="(.{5})', text)
    assert len(sources) > 1 and set(sources) == {"data:"}


@pytest.fixture
def tab():
    def missing(what):
        (pytest.fail if os.environ.get("UNMIX_REQUIRE_BROWSER") else pytest.skip)(f"needs {what}")

    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("playwright")
    if not (chromium := shutil.which("chromium")):
        missing("chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        yield browser.new_page(viewport={"width": 360, "height": 740})
        browser.close()


def test_in_a_browser(tab, tmp_path, example, awkward_labels):
    names = [*awkward_labels, '"><img src=x>', "{{ 1 + 1 }}", "x" * 200]
    labels = tuple(LabelRows(name, "reference", 60) for name in [*names, "a\u202eb"])
    rows = Account(("<b>.csv",), ("</title><i>",), labels, (), ("<!-- a note",))
    command = "unmix estimate '</code><b>.csv' --value " + "y" * 120
    path = tmp_path / "report.html"
    path.write_text(page(example("awkward"), command=command, rows=rows), encoding="utf-8")

    events, requests = [], []
    for event in ("console", "pageerror", "dialog", "requestfailed"):
        tab.on(event, lambda happening: events.append(happening))
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(path.as_uri())

    assert not events
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert tab.locator("script, b, i").count() == 0
    assert {*names, "a\\u202eb"} <= set(tab.locator("tbody th").all_inner_texts())
    assert tab.inner_text("code") == command and "<!-- a note" in tab.inner_text("main")
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert max(table.bounding_box()["width"] for table in tab.locator("table").all()) < 360
    assert tab.locator("h1").bounding_box()["y"] < 150
    images = tab.evaluate("[...document.images].map(i => [i.naturalWidth, i.width, i.alt])")
    assert len(images) == 3
    assert all(natural > 0 and 320 < width <= 360 and alt for natural, width, alt in images)
    assert 1 <= len(re.findall(rb"/Type /Page\b", tab.pdf(format="A4"))) <= 5


def test_a_group_is_called_largest_only_if_it_surely_is():
    from unmix.report.page.measured import shares_answer

    def answer(*counts):
        draws = np.random.default_rng(0).dirichlet(counts, 2000)
        return shares_answer(unmix.shares.Shares.from_draws([3, 4, 5], draws), 0.95)

    assert "the largest is group 4" in answer(10, 80, 10)
    assert "group 4 has the highest" in answer(10, 45, 42)
    assert "group 5 may be larger" in answer(10, 45, 42)


def test_results_are_listed_under_the_names_of_their_classes(every_example):
    names = {type(result).__name__ for result in every_example}
    assert {*build._COUNTED, *build._SHAPES, *build._TITLES} <= names
