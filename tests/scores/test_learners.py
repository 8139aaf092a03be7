"""The learners of scores, against refits without a row and problems with a known answer."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from unmix.data.rows import Rows
from unmix.scores.choice import fit_learner
from unmix.scores.discriminants import Discriminant
from unmix.scores.neighbours import Neighbours
from unmix.scores.nystrom import KernelRidge
from unmix.scores.reading import softmax
from unmix.scores.training import Training


def rows_of(values):
    return Rows(values, np.ones(len(values)), np.ones(len(values)))


def learn(groups, classifier=None, *, categorical=False, pairs=False):
    rows = [rows_of(np.asarray(values, float)) for values in groups]
    if pairs:
        rows = [replace(r, cluster=r.values.sum(axis=1).argsort().argsort() // 2) for r in rows]
    return fit_learner(rows, np.full(rows[0].values.shape[1], categorical), classifier)


def chances(learner, values):
    return softmax(learner.read(values).by_row().logits)


def overlap(learner, first, second):
    return (chances(learner, first)[:, 0] < 0.5).mean() + (
        chances(learner, second)[:, 0] >= 0.5
    ).mean()


@pytest.mark.parametrize(
    ("model", "tolerance"),
    [
        (partial(Discriminant, quadratic=False), 0.06),
        (partial(Discriminant, quadratic=True), 0.06),
        (Neighbours, 0.02),
        (KernelRidge, 0.3),  # a refit picks other landmarks
    ],
)
def test_closed_forms_agree_with_refits(model, tolerance):
    group = np.repeat([0, 1, 2], [40, 60, 50])
    features = np.random.default_rng(0).normal(group, 1 + group / 3, (4, 150))
    train = Training.of(rows_of(features.T), group)
    member, everyone = model(features, train), np.arange(150)
    refits = []
    for row in everyone:
        rest = np.delete(everyone, row)
        refits.append(model(features[:, rest], train.take(rest))(features[:, [row]]))
    truth = np.concatenate(refits, axis=2)
    own = (slice(None), group, everyone)
    optimism = (member(features) - truth)[own].mean()
    assert abs((member.held_out - truth)[own].mean()) < tolerance * optimism


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 3), st.sampled_from([15, 60]), st.integers(0, 3))
def test_no_order_matters(seed, markers, size, kind):
    rng = np.random.default_rng(seed)
    groups = [rng.normal(k, 1 + k, (size + k, markers)) ** 2 for k in range(3)]
    groups = [values.round() for values in groups] if kind == 1 else groups
    fit = partial(learn, classifier=LogisticRegression(tol=1e-10) if kind == 2 else None)
    new = rng.normal(1, 2, (30, markers)) ** 2
    plain = fit(groups, pairs=kind == 3)
    other = fit([rng.permutation(values)[:, ::-1] for values in groups[::-1]], pairs=kind == 3)
    found = chances(other, new[::-1, ::-1])[::-1, ::-1]
    assert found == pytest.approx(chances(plain, new), abs=1e-4 if kind == 2 else 1e-8)


def test_skewed_markers_lose_nothing():
    rng = np.random.default_rng(0)
    first, second = (np.exp(2 * rng.normal(mean, 1, (20_500, 2))) for mean in (0, 1.5))
    found = overlap(learn([first[:500], second[:500]]), first[500:], second[500:])
    assert found == pytest.approx(2 * stats.norm.sf(1.5 / 2**0.5), abs=0.012)


@pytest.mark.parametrize(("squares", "rows", "most"), [(4, 2000, 0.08), (10, 8000, 0.13)])
def test_a_checkerboard_is_seen(squares, rows, most):
    points = np.random.default_rng(0).uniform(0, squares, (2, rows, 2))
    known, new = ([p[p.astype(int).sum(axis=1) % 2 == k] for k in (0, 1)] for p in points)
    assert overlap(learn(known), *new) < most


def test_a_simple_score_keeps_rising_beyond_the_references():
    rng = np.random.default_rng(0)
    learner = learn([rng.normal(mean, 1, (300, 3)) for mean in (0, 1)])
    logits = learner.read(np.linspace(-5, 6, 23)[:, None] * np.ones(3)).logits
    assert (np.diff(logits[:, 1] - logits[:, 0]) > 0).all()


@pytest.mark.parametrize(
    "options",
    [{}, {"classifier": DecisionTreeClassifier()}, {"pairs": True}],
    ids=["built-in", "tree", "clusters"],
)
def test_held_out_and_new_rows_score_alike(options):
    rng, gaps = np.random.default_rng(0), []
    for _ in range(12):
        groups = [rng.normal(0.4 * k, 1, (560, 12)) for k in (0, 1)]
        learner = learn([values[:60] for values in groups], **options)
        held = softmax(learner.held_out.logits).reshape(2, 60, 2)
        gaps += [
            held[k, :, k].mean() - chances(learner, groups[k][60:])[:, k].mean() for k in (0, 1)
        ]
    assert abs(np.mean(gaps)) < 0.025


def test_repeats_within_a_cluster_are_left_out_together():
    rng = np.random.default_rng(0)
    person = np.arange(300) // 5
    groups = [rng.normal(size=(60, 6))[person] + rng.normal(0, 0.01, (300, 6)) for _ in "ab"]
    rows = [replace(rows_of(values), cluster=person) for values in groups]
    held = softmax(fit_learner(rows, np.zeros(6, bool)).held_out.logits)
    assert held[:300, 0].mean() - held[300:, 0].mean() < 0.1


@pytest.mark.parametrize(
    ("markers", "options"),
    [
        (1, {}),
        (1, {"categorical": True}),
        (3, {}),
        (3, {"pairs": True}),
        (3, {"classifier": LogisticRegression()}),
    ],
)
def test_a_group_may_have_one_row(markers, options):
    rng = np.random.default_rng(0)
    many, one = rng.integers(0, 5, (25, markers)), np.full((1, markers), 12.0)
    learner = learn([many, one], **options)
    assert np.isfinite(learner.held_out.logits).all()
    assert chances(learner, one)[0, 1] > chances(learner, 1.0 * many)[:, 1].max()


@pytest.mark.parametrize("options", [{}, {"classifier": LogisticRegression()}, {"pairs": True}])
def test_common_values_score_alike_in_every_sample(options):
    rng = np.random.default_rng(0)
    groups = [1.0 * (rng.random((300, 2)) < rate) for rate in (0.4, 0.6)]
    learner = learn(groups, **options)
    assert learner.held_out.logits == pytest.approx(learner.read(np.vstack(groups)).logits)


def test_very_many_references():
    rng = np.random.default_rng(0)
    groups = [rng.normal(0, spread, (10_000, 2)) for spread in (1, 3)]
    calls = learn(groups).held_out.logits.argmax(axis=1).reshape(2, -1)
    edge = 2 * np.log(9) / (1 - 1 / 9)  # the squared radius at which the densities cross
    truth = np.exp(-edge / 2) + 1 - np.exp(-edge / 18)
    assert calls[0].mean() + 1 - calls[1].mean() == pytest.approx(truth, abs=0.015)
