"""Who is a reference, who is mixed, and where every row went."""

import numpy as np
import pytest

from unmix import InputError
from unmix.tables.reading import read_groups, read_sample, read_study
from unmix.tables.request import Carried, TableRequest

REFERENCES = "group,x\na,1\na,2\nb,3\nb,4\n"


def roles(data):
    return {row.label: (row.role, row.rows) for row in data.account.labels}


def skipped(data):
    return {row.reason: row.rows for row in data.account.skipped}


def test_every_row_is_accounted_for(study):
    data = study(REFERENCES + "a,\n,\nqc,9\n,5\nNA,6\nTotal,30\n", ignore=["QC"])
    assert roles(data) == {
        "a": ("reference", 2),
        "b": ("reference", 2),
        "(empty)": ("mixed", 1),
        "NA": ("mixed", 1),
        "qc": ("ignored", 1),
    }
    assert skipped(data) == {"no value of x": 2, "totals below the table": 1}
    assert data.locate(data.mixed)["row"].tolist() == [9, 10]


@pytest.mark.parametrize("label", ["unknown", "Unk", "?", "equivocal", "sample 1", "-999"])
def test_a_doubtful_label_never_becomes_a_reference_unnoticed(study, label):
    text = REFERENCES + f"{label},5\n{label},6\n,7\n"
    with pytest.raises(InputError, match=r"--mixed .* --ignore .* --group"):
        study(text)
    assert roles(study(text, mixed=[label]))[label] == ("mixed", 2)
    assert roles(study(text, mixed=[label]))["(empty)"] == ("ignored", 1)
    assert roles(study(text, groups=["a", "b"]))[label] == ("ignored", 2)
    assert roles(study(text, groups=["a", label]))[label] == ("reference", 2)


def test_plus_and_minus_are_groups(study):
    assert set(study("group,x\n+,1\n-,2\n,3\n").groups) == {"+", "-"}


@pytest.mark.parametrize(
    ("rest", "options", "message"),
    [
        ("", {}, "Nothing marks the mixed sample"),
        ("field,5\n", {"mixed": ["feild"]}, "nearest is 'field'"),
        (",5\n", {"ignore": ["a"]}, "gives 1 group"),
        (",5\nc,\n", {}, "No row labelled 'c' has a value"),
        (",5\n", {"mixed": ["a"], "ignore": ["A"]}, "two roles"),
        (",5\n", {"values": ["group"]}, "both --value and --label"),
    ],
)
def test_refusals(study, rest, options, message):
    with pytest.raises(InputError, match=message):
        study(REFERENCES + rest, **options)


def test_design_columns(study):
    text = "group,x,w,who\na,1,,p\na,2,,p\nb,3,,\nb,4,,\n,5,2,q\n,6,,r\n,7,1,\n"
    data = study(text, design={"weights": ["w"], "clusters": ["who"]})
    assert data.mixed.design["weights"].tolist() == [2, 1]
    assert np.isnan(data.mixed.design["clusters"]).tolist() == [False, True]
    assert (list(data.groups["a"].design), data.groups["b"].design) == (["clusters"], {})
    assert skipped(data) == {"no value of w": 1}
    assert roles(data)["(empty)"] == ("mixed", 2)
    with pytest.raises(InputError, match="row 6, column 'w': -2 is negative"):
        study(text.replace("5,2", "5,-2"), design={"weights": ["w"]})


def test_a_column_that_is_empty_at_its_top(study):
    text = "group,x,sex,day\n" + "a,1,,\nb,2,NA,\n" * 600 + ",3,male,2024-01-02\n"
    data = study(text, carried=[Carried("--formula", "sex"), Carried("--formula", "day")])
    assert data.mixed.carried["sex"].tolist() == ["male"]
    assert data.mixed.carried["day"] == np.datetime64("2024-01-02")


def test_rows_with_some_markers(study):
    text = "group,x,y\na,1,1\nb,2,2\n,3,\n,,\n,4,4\n"
    assert study(text, ["x", "y"]).mixed.rows == 2
    assert study(text, ["x", "y"], complete=True).mixed.rows == 1


def test_where(save):
    file = save("site,x\nA,1\nB,2\n,3\nC,4\n")
    data = read_sample(TableRequest([file], where=[("site", "a"), ("site", "")]))
    assert (data.mixed.values["x"].tolist(), skipped(data)) == (
        [1, 3],
        {"another value of site": 2},
    )


def test_one_column_a_group(save):
    file = save(",ill,well,Unknown,note\n0,5,1,2,\n1,6,,<0.5,odd\n2,,2,3,\n")
    data = read_study(TableRequest([file], wide=True, mixed=["unknown"], ignore=["note"]))
    assert {k: g.values["value"].tolist() for k, g in data.groups.items()} == {
        "ill": [5, 6],
        "well": [1, 2],
    }
    assert (data.mixed.rows, data.limits) == (3, {"value": (0.5, None)})
    assert "'well' has 1 cell without a value." in data.account.notes
    with pytest.raises(InputError, match="'Sample ID', which does not sound like"):
        read_groups(TableRequest([save("Sample ID,a,b\n1,2,3\n2,3,4\n")], wide=True))


def test_groups_named_by_numbers(save):
    file = save("2019,2020\n1.5,2.5\n3.5,4.5\n")
    with pytest.raises(InputError, match="--header-row 1 if they name the groups"):
        read_groups(TableRequest([file], wide=True))
    assert (
        read_groups(TableRequest([file], wide=True, groups=["2019", "2020"])).groups["2020"].rows
        == 2
    )


def test_table_of_counts(save):
    file = save("  north south bay\nA 3 0 2\nB 1 4 0\nC 0 2 5\nTotal 4 6 7\n")
    data = read_study(TableRequest([file], tally=True, mixed=["bay"]))
    assert data.mixed.values["value"].tolist() == ["A", "C"]
    assert data.mixed.design["counts"].tolist() == [2, 5]
    assert roles(data) == {
        "north": ("reference", 4),
        "south": ("reference", 6),
        "bay": ("mixed", 7),
    }


def test_separate_files(save):
    mixed = save("X;week\n1,5;1\n2,5;2\n", "field.csv")
    request = {"files": [mixed], "values": ["x"], "by": ["week"]}
    one = read_study(TableRequest(**request, label="group", references=[save(REFERENCES)]))
    each = [save("x\n1\n2\n", "a.csv"), save("x\n3\n4\n", "b.csv")]
    for data in one, read_study(TableRequest(**request, references=each)):
        assert {k: g.values["x"].tolist() for k, g in data.groups.items()} == {
            "a": [1, 2],
            "b": [3, 4],
        }
        assert data.mixed.values["x"].tolist() == [1.5, 2.5]
        assert data.mixed.by["week"].tolist() == [1, 2]


def test_patterns(save, tmp_path):
    save("x,y\n1,0\n2,0\n", "part1.csv")
    odd = save("title\ny,x\n0,3\n", "part[2].csv")
    data = read_sample(TableRequest([str(tmp_path / "part*.csv")], ["x"]))
    assert data.mixed.values["x"].tolist() == [1, 2, 3]
    assert data.locate(data.mixed)["row"].tolist() == [2, 3, 3]
    assert read_sample(TableRequest([odd], ["x"])).mixed.rows == 1
    with pytest.raises(InputError, match="named twice"):
        read_sample(TableRequest([odd, odd], ["x"]))


def test_long_columns_are_summarised(study, monkeypatch):
    monkeypatch.setattr("unmix.tables.text.PIECE_BYTES", 5000)
    monkeypatch.setattr("unmix.tables.pile._LARGE_GROUP", 100)
    x = np.random.default_rng(0).integers(50, size=5000)
    text = REFERENCES + "".join(f",{value}\n" for value in x) + ",\na,9\n"
    data = study(text, exact_rows=1000)
    assert data.mixed.summary.rows == 5000
    assert data.mixed.design["counts"].tolist() == np.bincount(x).tolist()
    assert data.groups["a"].values["x"].tolist() == [1, 2, 9]
    assert (roles(data)["(empty)"], skipped(data)) == (("mixed", 5000), {"no value of x": 1})
    assert study(text, exact_rows=None).mixed.values["x"].tolist() == x.tolist()
