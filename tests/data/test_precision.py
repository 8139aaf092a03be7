"""How a value was recorded tells no samples apart, and what was measured still does."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unmix
from unmix import Sample
from unmix.data.reading import read_samples


def digits(count):
    return lambda x: np.array([float(f"{value:.{count}g}") for value in x])


def to_step(step):
    return lambda x: np.round(np.rint(x / step) * step, 8)


ROUND_OFF = {
    "none": lambda x: x,
    "float32": lambda x: x.astype(np.float32),
    "float32 as text": lambda x: x.astype(np.float32).astype(str).astype(float),
    "15 digits": digits(15),
    "arithmetic": lambda x: (x + 0.1) * 3 / 3 - 0.1,
}
round_offs = st.sampled_from(sorted(ROUND_OFF)).map(ROUND_OFF.get)


def common(*samples):
    return [each.values for each in read_samples(samples, "abcd"[: len(samples)])]


def total_variation(a, b):
    _, codes = np.unique(np.concatenate([a, b]), return_inverse=True)
    signs = np.repeat([1 / len(a), -1 / len(b)], [len(a), len(b)])
    return np.abs(np.bincount(codes, signs)).sum() / 2


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 999),
    st.sampled_from([3, 7, 10, 100]),
    st.sampled_from([12, 300, 5000]),
    round_offs,
    round_offs,
)
def test_round_off_is_undone(seed, parts, rows, first, second):
    x = np.random.default_rng(seed).integers(-3, 9, max(rows, 100)) / parts
    a, b = common(first(x), second(x[:rows]))
    np.testing.assert_array_equal(a[:rows], b)
    np.testing.assert_allclose(a, x, rtol=1e-6, atol=1e-15)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sampled_from([3, 10]), round_offs, round_offs, round_offs)
def test_shares_do_not_change_with_round_off(parts, mixed, good, bad):
    rng = np.random.default_rng(1)
    a, b, x = (
        rng.binomial(9, p) / parts for p in ([0.7] * 99, [0.3] * 99, [0.7] * 60 + [0.3] * 240)
    )
    right = unmix.estimate(x, {"good": a, "bad": b}).shares["good"]
    found = unmix.estimate(mixed(x), {"good": good(a), "bad": bad(b)}).shares["good"]
    assert found.interval() == pytest.approx(right.interval(), abs=1e-4)


@pytest.mark.parametrize(
    ("coarse", "fine"),
    [
        (to_step(0.1), to_step(0.01)),
        (to_step(1), to_step(0.5)),
        (to_step(0.5), to_step(0.2)),
        (to_step(5), to_step(1)),
        (to_step(1), ROUND_OFF["none"]),
        (digits(2), digits(4)),
        (digits(2), to_step(0.01)),
    ],
)
@pytest.mark.parametrize("width", [np.float32, np.float64])
def test_one_law_rounded_in_two_ways_is_one_law(coarse, fine, width):
    # Rounding twice, with ties to even, would leave 0.05 or more.
    x = np.random.default_rng(2).gamma(16, 1, 20_000) - 3
    a, b = common(coarse(x).astype(width), fine(x))
    assert total_variation(a, b) < 0.025
    np.testing.assert_allclose(a, coarse(x), rtol=1e-6)


@pytest.mark.parametrize("fine", [to_step(0.1), ROUND_OFF["none"]])
@pytest.mark.parametrize("part", [0.2, 0.5, 0.95])
def test_a_sample_of_which_a_part_is_rounded(fine, part):
    rng = np.random.default_rng(9)
    x = rng.normal(20, 2.5, 3000)
    a, b = common(np.where(rng.random(3000) < part, x.round(), fine(x)), fine(x))
    bulk = abs(x - 20) < 4
    assert total_variation(a[bulk], b[bulk]) < 0.02


@pytest.mark.parametrize("markers", [1, 2])
def test_streams_are_rounded_as_rows_in_memory_are(markers):
    rng = np.random.default_rng(10)

    def rows(members, step):
        x = rng.normal(10 + 2 * members[:, None], 1.5, (len(members), markers))
        return pl.DataFrame(to_step(step)(x))

    mixed = rows(rng.random(80_000) < 0.25, 0.1)
    groups = {"pos": rows(np.ones(3000), 1), "neg": rows(np.zeros(3000), 0.01)}
    held, lazy = (unmix.estimate(x, groups, drift=0).shares["pos"] for x in (mixed, mixed.lazy()))
    assert lazy.mean() == pytest.approx(held.mean(), abs=0.1 * held.std())
    assert lazy.mean() == pytest.approx(0.25, abs=3 * held.std())


def test_rounding_does_not_depend_on_the_order_of_rows_or_on_counts():
    rng = np.random.default_rng(3)
    a, b, w = rng.normal(size=500).round(), rng.normal(size=500).round(1), rng.random(500)
    order = rng.permutation(500)
    straight = common(a, Sample(b, weights=w))[1]
    np.testing.assert_array_equal(common(a, Sample(b[order], weights=w[order]))[1], straight[order])
    values, counts = np.unique(b, return_counts=True)
    tallied = read_samples([a, Sample(values, counts=counts)], "ab")[1]
    assert total_variation(tallied.values.repeat(tallied.counts.astype(int)), straight) < 1e-12
    assert "nearest 1" in tallied.notes[0]


@pytest.mark.parametrize(
    "atoms",
    [[0.0], [0.0, 1.0], [0.05], [20.0, 40.0, 80.0, 160.0]],
    ids=["zero", "0/1", "floor", "titres"],
)
def test_real_atoms_stay(atoms):
    rng = np.random.default_rng(4)
    other = rng.choice([5.0, 10, 20, 40], 300) if len(atoms) > 2 else rng.random(300).round(2)
    first = rng.choice(atoms, 300)
    np.testing.assert_array_equal(common(first, other), [first, other])


def test_a_floor_off_the_grid_is_kept_while_the_rest_is_rounded():
    x = np.random.default_rng(5).exponential(4, 2000)
    a, b = common(np.where(x < 1, 0.35, x.round()), np.where(x < 1, 0.35, x.round(2)))
    assert (a == 0.35).sum() == (b == 0.35).sum() == (x < 1).sum()
    assert total_variation(a, b) < 0.01


@pytest.mark.parametrize("offset", [0, 1e3, 1.7e9, 1.7e12, 1.7e15])
@pytest.mark.parametrize("record", [ROUND_OFF["none"], np.rint])
def test_samples_recorded_alike_are_left_alone(offset, record):
    rng = np.random.default_rng(6)
    samples = [record(rng.normal(mean, 3, 900)) + offset for mean in (0, 4)]
    np.testing.assert_array_equal(common(*samples), samples)


def test_a_limit_takes_in_its_own_float32():
    x = np.random.default_rng(7).normal(0.3, 0.3, (3, 200)).clip(0.1).astype(np.float32)
    r = unmix.estimate(x[0], {"a": x[1], "b": x[2]}, limits=(0.1, None))
    assert f"Pooled {(x == x.min()).sum()} values" in str(r)


def test_one_value_but_for_round_off():
    (sample,) = read_samples([np.array([0.3, 0.1 + 0.2] * 5)], ["x"])
    assert set(sample.values) == {0.3}


def test_coverage_holds_when_each_sample_has_its_own_rounding():
    rng, held, runs = np.random.default_rng(8), 0, 150
    for _ in range(runs):
        first, second, third = map(to_step, rng.permutation([1, 0.1, rng.choice([0.5, 0.01])]))
        mixed = first(rng.normal(10 + 3 * (rng.random(1500) < 0.25), 1.5))
        groups = {"pos": second(rng.normal(13, 1.5, 600)), "neg": third(rng.normal(10, 1.5, 600))}
        r = unmix.estimate(mixed, groups)
        low, high = r.without_drift.shares["pos"].interval()
        held += low < 0.25 < high
    assert held / runs >= 0.9
