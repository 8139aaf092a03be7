"""Rows that are not data are set aside and counted, or refused, wherever they stand."""

import numpy as np
import pytest

from unmix import InputError
from unmix.tables.reading import read_groups, read_sample, read_study
from unmix.tables.request import Format, TableRequest

X = np.random.default_rng(0).normal(10, 2, 900).round(2) + np.repeat([0, 6, 1], 300)
X = X.round(2).tolist()
LABELS = ["neg"] * 300 + ["pos"] * 300 + [""] * 300
LINES = [f"S{i},{label},{x}" for i, (label, x) in enumerate(zip(LABELS, X, strict=True))]


def table(*inserted, at=700, header="id,group,x", lines=LINES):
    return "\n".join([header, *lines[:at], *inserted, *lines[at:]]) + "\n"


def values(data):
    return [x for group in (*data.groups.values(), data.mixed) for x in group.values["x"].tolist()]


def skipped(data):
    return {row.reason: row.rows for row in data.account.skipped}


@pytest.fixture(params=[1 << 22, 2000], ids=["whole", "in pieces"])
def pieces(request, monkeypatch):
    monkeypatch.setattr("unmix.tables.text.PIECE_BYTES", request.param)


@pytest.mark.usefixtures("pieces")
@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (["Total,,2524.7"], "totals within the table"),
        (["N,,300", "MEAN,neg,10.0", "SD,neg,2.0"], "totals within the table"),
        (['# paused, "twice', "# 0.5,1,2"], "comments"),
        (["id,group,x"], "a repeated header"),
        (["\ufeffID,Group,X"], "a repeated header"),
        (["Plate 2"], "remarks within the table"),
    ],
)
def test_rows_far_down_are_set_aside(study, rows, reason):
    data = study(table(*rows))
    assert (values(data), skipped(data)) == (X, {reason: len(rows)})
    assert (data.account.total, data.account.used) == (901 + len(rows), 900)
    assert data.locate(data.mixed)["row"][99:101].tolist() == [701, 702 + len(rows)]


@pytest.mark.usefixtures("pieces")
@pytest.mark.parametrize("name", ["Total (all plates)", "Yhteensä", ""])
def test_a_closing_total_is_known_by_its_sum(study, name):
    data = study(table(f"{name},,{sum(X):.2f}", at=900))
    assert (values(data), skipped(data)) == (X, {"totals below the table": 1})


@pytest.mark.parametrize(
    "rows",
    [
        ["n,,900"],
        [f"Min,,{min(X)}", f"Max,,{max(X)}"],
        [f",,{np.mean(X):.2f}", f",,{np.std(X, ddof=1):.2f}"],
        ["count,,900", "mean,,12", "std,,3", "min,,2", "25%,,9", "50%,,11", "75%,,14", "max,,22"],
        ["Temperature:,,37.0"],
        ["// paused, 5, 10"],
    ],
)
def test_closing_rows_without_a_telling_name(study, rows):
    assert values(study(table(*rows, at=900))) == X


def test_a_bare_mean_is_known_by_its_digits(numbers):
    text = "x\n" + "".join(f"{x}\n" for x in X)
    assert numbers(f"{text}{np.mean(X):.5f}\n") == X
    assert len(numbers(f"{text}{np.mean(X):.2f}\n")) == 901
    assert len(numbers(f"{text}{np.mean(X):.5f}\n", keep=[f"{np.mean(X):.5f}"])) == 901


def test_means_of_replicates_are_known_by_their_value(numbers):
    blocks = np.reshape(X[:60], (20, 3))
    lines = [f"1,{a}\n2,{b}\n3,{c}\nmean,{(a + b + c) / 3:.2f}\n" for a, b, c in blocks]
    assert numbers("run,x\n" + "".join(lines).replace("\n1,", "\nfirst,"), "x") == X[:60]


@pytest.mark.parametrize(
    "column",
    [
        ["free", "total"] * 30,
        ["Total IgG", "IgG1", "IgG2"] * 20,
        [f"Film {'abcdefgh'[i % 8]}{'xyzuvwst'[i // 8]}" for i in range(58)]
        + ["Total Recall", "Up"],
        ["SD", "ND", "MN", "Max"] * 15,
        [f"#{i}" for i in range(60)],
    ],
)
def test_words_that_only_look_like_statistics(numbers, column):
    lines = [f"{word},{x}" for word, x in zip(column, X, strict=False)]
    assert numbers("\n".join(["kind,x", *lines]), "x") == X[:60]


def test_a_small_table_at_the_side_takes_no_row(study):
    lines = [f"{line},,," for line in LINES]
    lines[1], lines[2] = f"{LINES[1]},,Mean,12.3", f"{LINES[2]},,Total,900"
    assert values(study(table(header="id,group,x,,,", lines=lines))) == X


@pytest.mark.usefixtures("pieces")
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["S,12.5"], "row 702 has 2 fields where the table has 3"),
        (["S,neg,1,258"], "row 702 has more fields"),
        (["S,neg,1,258", "S,12.5"], "row 702 has more fields"),
        (['",,1.5', "S,,2.5", '",,3.5'], "row 702 has a quote that swallows"),
        (["S,#REF!,1.5"], "row 702, column 'group': '#REF!' is a spreadsheet's error"),
        (["S,#N/A,1.5"], "row 702, column 'group': '#N/A' is a spreadsheet's error"),
        (["S,unknown,1.5"], "'unknown', first in row 702"),
        (["#S7,neg,1.5"], "row 702: '#S7' could be data, or open a comment"),
        (["Total RNA 1,neg,1.5"], "row 702: 'Total RNA 1' looks like a total.*--keep 'total'"),
    ],
)
def test_doubtful_rows_are_refused_by_number(study, rows, message):
    with pytest.raises(InputError, match=message):
        study(table(*rows))


@pytest.mark.parametrize(
    ("row", "options"),
    [
        ("#S7,,1.5", {"format": Format(keep=["#"])}),
        ("Total RNA 1,,1.5", {"format": Format(keep=["total"])}),
        ("S,#N/A,1.5", {"mixed": ["#N/A", ""]}),
    ],
)
def test_each_way_out_reads_the_row(study, row, options):
    assert values(study(table(row), **options)) == [*X[:700], 1.5, *X[700:]]


def test_empty_last_cells_may_be_left_off_throughout(study):
    lines = [f"{x},{label}".rstrip(",") for label, x in zip(LABELS, X, strict=True)]
    assert values(study(table(header="x,group", lines=lines))) == X


def test_a_cut_cell_cannot_hide_in_an_empty_last_column(study):
    with pytest.raises(InputError, match="row 702 has more fields"):
        study(table("S,neg,1,258,", header="id,group,x,note", lines=[f"{x}," for x in LINES]))


def test_labels_written_once_a_block(study):
    once = [label or "field" if i % 50 == 0 else "" for i, label in enumerate(LABELS)]
    text = table(header="group,x", lines=[f"{a},{x}" for a, x in zip(once, X, strict=True)])
    with pytest.raises(InputError, match=r"only on the first row of each block.*--fill-down"):
        study(text, mixed=["field"])
    assert values(study(text, mixed=["field"], format=Format(fill_down=["group"]))) == X


@pytest.mark.parametrize("order", [np.random.default_rng(1).permutation(600), np.argsort(X[:600])])
def test_every_tenth_row_may_have_a_label(study, order):
    lines = [f"{'' if n % 10 else LABELS[i]},{X[i]}" for n, i in enumerate(order)]
    assert study(table(header="group,x", lines=lines)).mixed.rows == 540


def test_clusters_written_once_a_block(study):
    lines = [f"{'' if i % 4 else i},{line}" for i, line in enumerate(LINES)]
    with pytest.raises(InputError, match="--fill-down 'home'"):
        study(table(header="home,id,group,x", lines=lines), design={"clusters": ["home"]})


@pytest.mark.parametrize(
    "text",
    [
        "# a b\n1.5 7\n2.5 8\n",
        "# a,b\n1.5,7\n2.5,8\n",
        "# a b\n1.5\t7\n2.5\t8\n",
        "# run 1\na,b\n# warm-up\n# 0.5, 0.4\n1.5,7\n2.5,8\n# done\n",
        "x^2,a\n7,1.5\n8,2.5\n",
    ],
)
def test_headers_that_programs_write(numbers, text):
    assert numbers(text, "a") == [1.5, 2.5]


def test_no_header_loses_no_row(numbers):
    assert numbers("1.5\n\n2.5\n3.5\n4.5\n") == [1.5, 2.5, 3.5, 4.5]
    rest = "111,8.1,1\n109,6.7,1\n116,12.5,2\n"
    assert numbers("107,ND,1\n" + rest, "1") == [107, 111, 109, 116]
    with pytest.raises(InputError, match="row 1 could be the header, or data"):
        numbers("107,lost,1\n" + rest, "1")


def test_stacked_plates(numbers):
    rows = np.reshape(X[:24], (2, 3, 4))
    text = "".join(
        f"Plate:\tp{n}\t1.3\tEndpoint\tAbsorbance\n\t1\t2\t3\t4\n"
        + "".join("\t".join(["A", *map(str, row)]) + "\n" for row in plate)
        + "~End\n"
        for n, plate in enumerate(rows)
    )
    assert numbers(text, "1") == rows[..., 0].ravel().tolist()


def test_margins_and_classes_in_a_table_of_counts(save):
    text = "len,north,south,bay,All\n0-10,34,2,20,56\n>10,4,24,15,43\nAll,38,26,35,99\n"
    data = read_study(TableRequest([save(text)], tally=True, mixed=["bay"]))
    assert {label: group.rows for label, group in data.groups.items()} == {"north": 38, "south": 26}
    assert data.mixed.values["len"].tolist() == ["0-10", ">10"]


def test_missing_words_and_codes(save):
    file = save("x\n120.5\nND\n-999\nlost\n91\n")
    with pytest.raises(InputError, match=r"row 3.*--missing 'ND'.*--limits"):
        read_sample(TableRequest([file]))
    data = read_sample(TableRequest([file], format=Format(missing=["nd", "Lost", "-999"])))
    assert (data.mixed.values["x"].tolist(), skipped(data)) == ([120.5, 91], {"no value of x": 3})


def test_exclude_is_a_group_beside_include(save):
    file = save("group,x\nInclude,1\nExclude,2\n")
    assert list(read_groups(TableRequest([file], label="group")).groups) == ["Exclude", "Include"]


@pytest.mark.parametrize("cohort", ["", "controls"])
def test_where_spares_references_that_it_says_nothing_about(study, cohort):
    text = f"group,x,cohort\na,1,{cohort}\nb,2,{cohort}\n,3,donors\n,4,staff\n"
    data = study(text, where=[("cohort", "donors")])
    assert values(data) == [1, 2, 3]
    assert "does not apply to 'a', 'b'" in data.account.notes[0]


@pytest.mark.usefixtures("pieces")
@pytest.mark.parametrize("late", ["987", "1,5"])
def test_cells_far_down_can_cast_doubt_on_the_decimal_mark(numbers, late):
    text = "".join(f"a\t{1 + n / 1000:.3f}\n" for n in range(1000))
    assert numbers("id\tx\n" + text, "x")[-1] == 1.999
    with pytest.raises(InputError, match="--decimal"):
        numbers("id\tx\n" + text + f"a\t{late}\n" * 200, "x")


def test_one_slip_does_not_settle_the_decimal_mark(numbers):
    with pytest.raises(InputError, match="--decimal"):
        numbers("id\tx\n" + "a\t1,258\n" * 30 + "a\t1,02\n", "x")
