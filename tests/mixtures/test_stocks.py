"""A group without references among categories or several markers."""

import numpy as np

import unmix
from tests.mixtures.test_one_marker import holds


def test_a_stock_with_haplotypes_of_its_own_is_counted():
    rng, names = np.random.default_rng(0), list("abcdefgh")
    frequencies = np.array(
        [[4, 3, 2, 1, 0, 0, 0, 0], [0, 1, 1, 2, 3, 3, 0, 0], [0, 0, 0, 0, 0, 1, 5, 4]]
    )
    frequencies, shares = frequencies / 10, [0.5, 0.3, 0.2]
    north, south = (rng.choice(names, 500, p=each) for each in frequencies[:2])
    catch = rng.choice(names, 2000, p=shares @ frequencies)
    found = unmix.estimate(catch, {"north": north, "south": south, "other": None}, drift=0)
    assert all(map(holds, found.shares.values(), shares, [0.35] * 3))
    assert found.membership(["g", "a"]).argmax(axis=1).tolist() == [2, 0]


def test_a_binary_marker_gives_a_lower_bound():
    mixed, controls = np.arange(2000) < 600, np.arange(1000) < 10
    found = unmix.estimate(mixed * 1.0, {"negative": controls * 1.0, "positive": None}, drift=0)
    low, high = found.shares["positive"].hpd()
    assert 0.24 < low < 0.35
    assert high > 0.9
    assert "only a lower bound" in str(found)


def test_a_stock_that_differs_where_the_others_do_not():
    rng, means = np.random.default_rng(0), np.array([[0, 0, 0], [4, 0, 0], [2, 0, 4]])
    catch = rng.normal(np.repeat(means, [500, 300, 200], axis=0))
    north, south = (rng.normal(mean, size=(300, 3)) for mean in means[:2])
    found = unmix.estimate(catch, {"other": None, "north": north, "south": south})
    assert all(map(holds, found.shares.values(), [0.2, 0.5, 0.3], [0.25] * 3))


def test_missing_values_are_not_taken_for_a_group():
    rng = np.random.default_rng(0)
    mixed = rng.normal(np.repeat([[0, 0], [4, 4]], [900, 100], axis=0))
    mixed[::2, 1] = np.nan
    found = unmix.estimate(mixed, {"known": rng.normal(size=(300, 2)), "other": None})
    assert holds(found.shares["other"], 0.1, 0.25)
    assert "50.0% of the mixed" in str(found)
