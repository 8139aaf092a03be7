"""Sheets as people lay them out by hand give the answer of the plain table, or a clear refusal."""

import csv
from pathlib import Path

import numpy as np
import openpyxl
import pytest

ESTIMATE = "estimate --value od --label status"
_rng = np.random.default_rng(0)
LOW, HIGH, MIXED = (_rng.normal(mean, 1, 20).round(2).tolist() for mean in (5, 8, 6))


def table(first="neg", second="pos"):
    labels = [first] * 20 + [second] * 20 + [None] * 20
    return [["status", "od"], *map(list, zip(labels, LOW + HIGH + MIXED, strict=True))]


def saved(rows):
    with open("lab.csv", "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows(rows)
    return "lab.csv"


def counts(found):
    return [row["rows"] for row in found["rows"]["labels"]]


@pytest.fixture
def book():
    """Return a workbook whose second sheet has the table, from C2 on."""
    book = openpyxl.Workbook()
    book.active.merge_cells("C1:C70")
    sheet = book.create_sheet("Run & repeat")
    for row in [[], *table()]:
        sheet.append([None, None, *row])
    return book


@pytest.mark.parametrize("height", [2, 20])
def test_a_merged_label_belongs_to_each_of_its_rows(command, book, height):
    for top in range(3, 43, height):
        book.worksheets[1].merge_cells(f"C{top}:C{top + height - 1}")
    book.save("lab.xlsx")
    found = command.json(ESTIMATE, "lab.xlsx")
    assert counts(found) == [20, 20, 20]
    assert found["shares"] == command.json(ESTIMATE, saved(table()))["shares"]


def test_a_merged_measurement_counts_once(command, book):
    book.worksheets[1].merge_cells("D3:D4")
    book.save("lab.xlsx")
    assert counts(command.json(ESTIMATE, "lab.xlsx")) == [19, 20, 20]


@pytest.mark.parametrize(
    "names",
    [
        ["Mean OD450", "Standard deviation", "CV (%)", "Cut-off"],
        ["Average", "Std", "Variance", "% RSD"],
    ],
)
def test_statistics_below_the_table_do_not_join_the_mixed_sample(command, names):
    rows = [[f"S{index}", *row] for index, row in enumerate(table())]
    found = command.json(ESTIMATE, saved(rows + [[name, None, 1.5] for name in names]))
    assert counts(found) == [20, 20, 20]
    assert found["rows"]["skipped"] == [{"reason": "totals below the table", "rows": len(names)}]


@pytest.mark.parametrize(
    "label", ["Unknown sample", "status_unknown", "unkown", "No label", "not run", "-"]
)
def test_a_phrase_for_not_knowing_is_no_group(command, label):
    file = saved(table() + [[label, value] for value in MIXED])
    assert "does not sound like a known group" in command.refusal(ESTIMATE, file)
    assert counts(command.json(ESTIMATE, file, f"--ignore={label}")) == [20] * 4


def test_minus_is_a_group_beside_plus(command):
    assert set(command.json(ESTIMATE, saved(table("-", "+")))["shares"]) == {"-", "+"}


def test_a_running_number_is_no_group(command):
    rows = zip(range(1, 21), LOW, HIGH, MIXED, strict=True)
    wide = f"estimate {saved([['Well', 'neg', 'pos', 'donors'], *rows])} --wide --mixed donors"
    assert "--ignore 'Well'" in command.refusal(wide)
    assert list(command.json(wide, "--ignore", "well")["shares"]) == ["neg", "pos"]


@pytest.mark.parametrize("text", ["CD4++CD8+", "cd4+ + cd8+"])
def test_labels_with_a_plus_can_be_summed(command, text):
    file = saved(table("CD4+", "CD8+") + [["CD4", value + 9] for value in LOW])
    found = command.json(ESTIMATE, file, "--sum", text)
    expected = 1 - found["shares"]["CD4"]["estimate"]
    assert found["sums"][text]["estimate"] == pytest.approx(expected, abs=2e-3)


def test_a_mistyped_label_gets_advice_for_the_file(command):
    message = command.refusal(ESTIMATE, saved([*table(), ["psoitive", 8]]))
    assert "'psoitive'" in message
    assert message.endswith("Check its spelling, or --ignore it.\n")


def test_crossed_detection_limits_name_the_column(command):
    file = saved([*table(), [None, "<7"], [None, ">6"]])
    assert "Column 'od' has a lower detection limit of 7" in command.refusal(ESTIMATE, file)


def test_the_report_warns_of_codes_before_its_first_table(command):
    command(ESTIMATE, saved(table() + [[None, 999]] * 4), "--report", "lab.html")
    page = Path("lab.html").read_text(encoding="utf-8")
    assert page.index("codes such as 999") < page.index("<table")


@pytest.mark.parametrize(
    ("bandwidth", "words"), [("sj", "chosen by the rule of Sheather"), ("0.5", "bandwidth 0.5.")]
)
def test_the_density_report_names_the_rule(command, bandwidth, words):
    command("density --value od --report lab.html --bandwidth", bandwidth, saved(table()))
    assert words in Path("lab.html").read_text(encoding="utf-8")


def test_a_mean_within_the_table_is_left_out_but_a_grade_is_not(command):
    rows = [[f"A{i}" if i else "well", *row] for i, row in enumerate(table())]
    rows.insert(21, ["Mean", None, 5.1])
    found = command.json(ESTIMATE, saved(rows))
    assert (counts(found), "row 22" in found["rows"]["notes"][0]) == ([20, 20, 20], True)
    graded = [[("good", "average")[i % 2] if i else "grade", *row] for i, row in enumerate(table())]
    assert counts(command.json(ESTIMATE, saved(graded))) == [20, 20, 20]
