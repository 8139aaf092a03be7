import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from unmix import InputError
from unmix.tables.request import Format

REFERENCES = "group,x\na,1\na,2\nb,3\nb,4\n"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=8),
    st.sampled_from([(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", " ")]),
    st.sampled_from(",;\t"),
)
def test_amounts_in_any_convention(numbers, cents, marks, separator):
    style = str.maketrans({".": marks[0], ",": marks[1]})
    lines = [f'a{separator}"{f"{n / 100:,.2f}".translate(style)}"' for n in cents]
    assert numbers("\n".join([f"id{separator}x", *lines]), "x") == [n / 100 for n in cents]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x\n1,5\n2,25\n3\n", [1.5, 2.25, 3]),
        ('"x"\n"1,5"\n"2"\n', [1.5, 2]),
        ("x\n1.500\n2.250\n", [1.5, 2.25]),
        ("id;x\na;1,500\nb;0,250\n", [1.5, 0.25]),
        ("x;y\n1.500;2\n225,5;3\n", [1500, 225.5]),
        ('x,y\n"1,500",2\n"2,250.5",3\n', [1500, 2250.5]),
        ("id\tx\na\t1.5\nb\t2,5\n", [1.5, 2.5]),
        ("x\n< 0.5\n< 0.5\n2\n", [0.5, 0.5, 2]),
    ],
)
def test_the_column_settles_its_decimal_mark(numbers, text, values):
    assert numbers(text, "x") == values


@pytest.mark.parametrize(
    "text",
    [
        "x;y\n1.500;2,5\n",
        'x,y\n"1,500",2.5\n',
        "x\n1.500\n987\n",
        "id;x\na;1.500\n",
        "wells\tx\n1,2\t1.500\n",
        "id\tx\na\t1,500\n",
        'x\n"1,500"\n',
    ],
)
def test_a_doubtful_mark_is_never_guessed(numbers, text):
    with pytest.raises(InputError, match=r"row 2, column 'x'.*--decimal"):
        numbers(text, "x")
    assert sorted(numbers(text, "x", decimal=mark)[0] for mark in ".,") == [1.5, 1500]


def test_one_column_or_two(numbers):
    text = "".join(f"{n},{n + 10}\n" for n in range(1, 10))
    with pytest.raises(InputError, match="one number or two"):
        numbers(text, "1")
    assert numbers(text, "1", decimal=",")[0] == 1.11
    assert numbers(text, "2", separator=",")[0] == 11


@pytest.mark.parametrize("cell", ["12 g", "1.2.3", "inf", "1e999", "12%", "<", "2024-01-02", "ND"])
def test_bad_cells_are_located(numbers, cell):
    with pytest.raises(InputError, match="row 6, column 'x'"):
        numbers(f"A title\nid,x\na,1\n\nb,2\nc,{cell}\nd,3\n", "x")


def test_text_far_down_a_file_loses_no_row(numbers, monkeypatch):
    monkeypatch.setattr("unmix.tables.text.PIECE_BYTES", 5000)
    count = 400_000
    text = "x\n" + "".join(f"{n}\n" for n in range(count))
    assert numbers(text + f"{count} \n\nTotal\n", "x") == list(range(count + 1))
    with pytest.raises(InputError, match=f"row {count + 2}, column 'x': 'oops'"):
        numbers(text + "oops\n1\n", "x")


def test_detection_limits(study):
    data = study(REFERENCES + ",<0.05\n,<= 0.1\n,>9\n,>=8\n,5\n")
    assert data.mixed.values["x"].tolist() == [0.05, 0.1, 9, 8, 5]
    assert data.limits == {"x": (0.1, 8)}
    assert "2 cells below a detection limit of 0.1" in data.account.notes[0]


def test_not_detected_needs_a_limit(study):
    data = study(REFERENCES + ",ND\n,<LOD\n", limits={"X": (0.5, None)})
    assert (data.mixed.values["x"].tolist(), data.limits) == ([0.5, 0.5], {"x": (0.5, None)})


def test_spellings_are_joined_and_reported(study):
    text = "group,x\nAA,1\nAA,2\nAa,3\naa ,4\n1.0,5\n1,6\n,7\n"
    data = study(text)
    assert {label: group.rows for label, group in data.groups.items()} == {"1": 2, "AA": 4}
    assert "--match-case" in data.account.notes[0]
    assert list(study(text, format=Format(match_case=True)).groups) == ["1", "AA", "Aa", "aa"]


def test_words_are_categories_but_numbers_never_become_words_unasked(study):
    data = study("group,x\na,red\na,blue\nb,red\nb,NA\n,Red\n")
    assert (data.categorical, data.mixed.values["x"].tolist()) == (["x"], ["red"])
    with pytest.raises(InputError, match="--categorical"):
        study("group,x\n" + "a,low\nb,low\n" * 300 + ",1.5\n")
    assert study(REFERENCES + ",2\n", categorical=["x"]).categorical == ["x"]


def test_samples_sort_as_people_count(study):
    text = "group,x,when\na,1,\nb,2,\n,1,week 10\n,2,\n,3,week 9\n"
    assert sorted(study(text, by=["when"]).mixed.by["when"]) == ["week 9", "week 10", "(empty)"]


@pytest.mark.parametrize(
    "dates",
    [
        ["5/9/2020", "15/9/2020", "5/10/2020", "2/1/2021"],
        ["9/5/20", "9/15/20", "10/5/20", "1/2/21"],
        ["5-Sep-2020", "15-Sep-2020", "5-Oct-2020", "2-Jan-2021"],
        ["2020-09-05", "2020-09-15", "2020-10-05", "2021-01-02"],
    ],
)
def test_dates_sort_in_order_of_time(study, dates):
    text = "group,x,when\na,1,\nb,2,\n" + "".join(f",1,{date}\n" for date in dates[::-1])
    assert sorted(study(text, by=["when"]).mixed.by["when"]) == dates
