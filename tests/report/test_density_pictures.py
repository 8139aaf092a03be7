"""What the pictures of densities draw: log axes, times, groups and corners."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from scipy import stats

import unmix
from unmix.report.plots import kinds

Z = np.random.default_rng(0).normal(size=(3, 600))


def drawn(result, **options):
    return result.plot(Figure().subplots(), **options)


def test_a_log_axis_keeps_areas_as_shares():
    ax = drawn(unmix.kde(pd.Series(10 ** (2 * Z[0]), name="gross")))
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "gross")
    x, y = ax.lines[0].get_data()
    assert y == pytest.approx(stats.norm(0, 2).pdf(np.log10(x)), abs=0.02)
    with pytest.raises(unmix.InputError, match="above 0"):
        drawn(unmix.kde(Z[0]), log=True)


def test_axes_are_in_the_terms_of_times():
    def ticks(x):
        ax = drawn(unmix.kde(x))
        return ax.xaxis.get_major_formatter().format_ticks(ax.get_xticks())

    assert "2020" in ticks(np.datetime64("2020-01-01") + (400 * Z[0]).astype("m8[D]"))
    assert "2:00:00" in ticks((3000 * Z[0] ** 2).astype("m8[s]"))
    assert "12:00" in ticks([dt.time(int(hour) % 24, 30) for hour in 3 * Z[0]])


def test_groups_are_overlaid_or_stacked_in_their_colours():
    few, many = (unmix.kde(Z[0], by=np.arange(600) % count) for count in (2, 9))
    assert (kinds(few)[0], kinds(many)[0]) == ("overlay", "ridges")
    ax = drawn(few, colors={1: "red"})
    assert same_color(ax.lines[1].get_color(), "red")
    assert ax.lines[1].get_ydata() == pytest.approx(few[1].pdf(ax.lines[1].get_xdata()))
    assert [label.get_text() for label in drawn(many).get_yticklabels()] == list("012345678")


def test_a_corner_has_every_pair_of_every_group():
    frame = pd.DataFrame(Z.T[:120], columns=list("abc")).assign(g=["x", "y"] * 60)
    panels = drawn(unmix.kde(frame, by="g")).child_axes
    assert [panel.get_xlabel() for panel in panels] == ["", "", "", "a", "b", "c"]
    assert [len(panel.lines) for panel in panels] == [2, 0, 2, 0, 0, 2]


def test_a_ridge_does_not_send_needles_across_the_picture():
    first = np.random.default_rng(1).uniform(0, 10, 1500)
    x = np.column_stack([first, first + 5 * np.abs(np.resize(Z[0], 1500)) * (np.arange(1500) % 2)])
    draws = unmix.kde(x).rvs(5000, rng=0)
    assert np.mean(draws[:, 0] > 15) < 0.005
