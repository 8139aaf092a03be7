import numpy as np
import pandas as pd
import pytest
import study_coverage
from scipy import stats
from share_coverage import least_coverage
from study_coverage import marker, members, pair

import unmix
from unmix import Sample, estimate


def ends(result):
    return np.array([result.table()[key] for key in ("estimate", "low", "high")])


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    return rng, marker(rng, members(rng, 0.3, 600)), pair(rng)


@pytest.mark.parametrize("scenario", study_coverage.SCENARIOS, ids=lambda f: f.__name__)
def test_each_design_covers(scenario, request):
    if scenario is study_coverage.larger_drift_shared_by_samples:
        reason = "Drift is learnt from the pooled rows alone; 0.8 sd is held 83% of the time"
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    rng, runs = np.random.default_rng(0), 100
    found = [study_coverage.held_and_width(*scenario(rng)[:2]) for _ in range(runs)]
    held, widths = np.array(found).T
    assert held.mean() >= least_coverage(runs)
    assert widths.mean() < 0.3


@pytest.mark.parametrize("runs", [100, 200])
def test_the_check_of_coverage_tells_85_from_95_percent(runs):
    passing = stats.binom.sf(np.ceil(least_coverage(runs) * runs - 1e-9) - 1, runs, [0.85, 0.95])
    assert passing[0] < 0.11
    assert passing[1] > 0.98


def test_counts_are_repeated_rows(data):
    _, mixed, references = data
    rounded = {group: x.round(1) for group, x in references.items()}

    def tallied(x):
        values, counts = np.unique(x, return_counts=True)
        return Sample(values, counts=counts)

    short = estimate(tallied(mixed.round(1)), {g: tallied(x) for g, x in rounded.items()})
    long = estimate(mixed.round(1), rounded)
    assert ends(short) == pytest.approx(ends(long), abs=2e-3)
    assert short.rows == long.rows == {None: 600, "yes": 300, "no": 300}


def test_weights_are_relative_and_weightless_rows_are_counted_out(data):
    rng, mixed, references = data
    weights = rng.uniform(1, 3, 600)
    plain = estimate(mixed, references, weights=weights)
    padded = estimate(np.append(mixed, [1e6] * 5), references, weights=[*weights * 1e9, *[0] * 5])
    assert ends(padded) == pytest.approx(ends(plain))
    assert "Left out 5 rows of mixed with weight 0" in str(padded)
    assert np.isnan(padded.membership()[600:]).all()
    assert padded.membership()[:600] == pytest.approx(plain.membership())
    assert plain.effective_size == pytest.approx(weights.sum() ** 2 / (weights**2).sum(), rel=0.1)


def test_copies_within_clusters_add_nothing(data):
    _, mixed, references = data
    person = np.repeat(np.arange(600), 3)
    r = estimate(mixed[person], references, clusters=person)
    assert ends(r) == pytest.approx(ends(estimate(mixed, references)), abs=4e-3)
    assert r.effective_size == pytest.approx(600, rel=0.02)


def test_strata_that_decide_the_group_remove_the_sampling_error(data):
    rng, _, _ = data
    positive, references = np.arange(400) < 200, pair(rng, 3000, 6)
    r = estimate(marker(rng, positive, 6), references, strata=positive, totals={True: 1, False: 3})
    assert r.shares["yes"].mean() == pytest.approx(0.25, abs=0.005)
    assert r.shares["yes"].hpd().width < 0.03


def test_options_may_name_columns(data):
    rng, mixed, references = data
    frame = pd.DataFrame({"x": mixed, "w": rng.uniform(1, 2, 600), "id": np.arange(600) // 2})
    frames = {g: pd.DataFrame({"id": np.arange(300) // 3, "x": x}) for g, x in references.items()}
    named = estimate(frame, frames, weights="w", clusters="id")
    samples = {g: Sample(f["x"], clusters=f["id"]) for g, f in frames.items()}
    assert (ends(named) == ends(estimate(mixed, samples, weights=frame.w, clusters=frame.id))).all()
    assert named.markers == ("x",)


@pytest.mark.parametrize("prior", [None, {"yes": stats.beta(2, 3)}])
def test_table_of_samples_agrees_with_each_sample(data, prior):
    _, mixed, references = data
    week = np.repeat(["b", "a", "c"], 200)
    r = estimate(mixed, references, by=week, prior=prior)
    table = r.to_frame()
    assert table["sample"].to_list() == list("aabbcc")
    assert table["rows"].to_list() == [200] * 6
    each = np.hstack([ends(sample) for sample in r.samples.values()])
    assert ends(r) == pytest.approx(each, abs=3e-4)
    assert r.membership()[week == "a"] == pytest.approx(r.samples["a"].membership(), abs=1e-3)
    whole = estimate(mixed, references, prior=prior)
    assert r.shares["yes"].hpd() == pytest.approx(whole.shares["yes"].hpd())
    gap = r.samples["a"].shares["yes"].mean() - r.samples["b"].shares["yes"].mean()
    assert r.difference("a", "b")["yes"].mean() == pytest.approx(gap, abs=1e-4)
    assert "By sample" in str(r)
    assert "a less share in b" in str(r.difference("a", "b"))
    with pytest.raises(unmix.InputError, match="no sample 'z'"):
        r.difference("a", "z")


def test_shared_references_cancel_in_a_difference():
    _, shared, apart = study_coverage.difference_of_samples(np.random.default_rng(0))
    assert shared.std() < apart().std() / 2


def test_batches_need_their_controls_and_spare_controls_are_counted(data):
    _, mixed, references = data
    controls = {g: Sample(x, batches=np.arange(300) % 3) for g, x in references.items()}
    with pytest.raises(unmix.InputError, match="0 reference rows in batch 3"):
        estimate(mixed, controls, batches=np.arange(600) % 4)
    assert "100 reference rows of 'no'" in str(
        estimate(mixed, controls, batches=np.arange(600) % 2)
    )


def test_a_useless_score_leaves_the_labels_alone():
    references = {"yes": np.zeros(30), "no": np.zeros(170)}
    share = estimate(np.zeros(5000), references, sampling="random").shares["yes"]
    assert share.interval() == pytest.approx(stats.beta(31, 171).interval(0.95), abs=1e-5)


def test_rows_unlike_any_labelled_row_widen_the_interval():
    rng = np.random.default_rng(0)
    _, mixed, references = study_coverage.labelled(rng, lambda score: 0.1 * (score > 0.5))
    low, high = estimate(mixed, references, sampling="by_score").shares["yes"].hpd()
    assert low < 0.15 < high
    assert high - low > 0.4


def test_the_rule_keeps_its_error_rate():
    rng = np.random.default_rng(0)
    positive = members(rng, 0.3, 20_000)
    mixed = marker(rng, positive, 2)
    rule = estimate(mixed, pair(rng, 3000, 2)).classify(0.03)
    assigned = np.not_equal(rule.labels, None)
    assert 0.015 < ((rule.labels == "yes") != positive)[assigned].mean() < 0.04
    assert rule.indeterminate == pytest.approx(1 - assigned.mean())
    for low, high, group in rule.zones:
        assert set(rule.labels[(low < mixed) & (mixed <= high)]) <= {group}
    assert "indeterminate" in str(rule)


def test_the_classical_answer_is_the_corrected_count(data):
    _, mixed, references = data
    r = estimate(mixed, references)
    answer = r.classical(cutoff=2.5)
    expected = unmix.from_counts(
        (mixed >= 2.5).sum(),
        600,
        sensitivity=unmix.Validation((references["yes"] >= 2.5).sum(), 300),
        specificity=unmix.Validation((references["no"] < 2.5).sum(), 300),
    )
    assert answer.shares["yes"].hpd() == pytest.approx(expected.hpd())
    assert answer.width_ratio["yes"] > r.classical().width_ratio["yes"] > 1
    assert r.classical().cutoffs == pytest.approx([1.25], abs=0.3)
    assert "times as wide" in str(answer)


def test_table_agrees_with_each_sample_under_drift():
    week, mixed, references = study_coverage.weeks(
        np.random.default_rng(0), [0, 0.1, 0.5, 1], 1500, 300, weaker=1
    )
    r = estimate(mixed, references, by=week)
    assert not r.fit.ok
    each = np.hstack([ends(sample) for sample in r.samples.values()])
    assert ends(r) == pytest.approx(each, abs=2e-3)


def test_a_sample_that_drifts_alone_is_named_and_allowed_for():
    rng = np.random.default_rng(0)
    week = np.repeat(np.arange(8), 2000)
    mixed = rng.normal(members(rng, 0.4, len(week)) * np.where(week == 5, 3, 4), 1)
    r = estimate(mixed, pair(rng, 2000, 4), by=week)
    assert r.notes[-1].endswith("own allowance for drift: 5.")
    widths = np.diff(ends(r)[1:], axis=0)[0, ::2]
    assert widths[5] > 1.5 * np.median(widths)
    low, high = r.difference(5, 4)["yes"].hpd()
    assert low < 0 < high


def test_many_small_plates_raise_no_false_alarm():
    rng, plate, control = np.random.default_rng(0), np.arange(3000) % 40, np.arange(320) % 40
    controls = {g: Sample(x, batches=control) for g, x in pair(rng, 320).items()}
    r = estimate(marker(rng, members(rng, 0.1, 3000)), controls, batches=plate)
    low, high = r.without_drift.shares["yes"].hpd()
    assert r.fit.ok
    assert low < 0.1 < high < low + 0.12


@pytest.mark.parametrize("sampling", ["random", "by_score"])
def test_naming_each_labelled_row_or_rescaling_weights_changes_little(sampling):
    _, mixed, references = study_coverage.labelled(np.random.default_rng(0), lambda score: 0.02)
    plain = ends(estimate(mixed, references, sampling=sampling))
    named = {g: Sample(x, individuals=np.arange(len(x))) for g, x in references.items()}
    assert ends(estimate(mixed, named, sampling=sampling)) == pytest.approx(plain, abs=2e-3)
    heavy = {g: Sample(x, weights=np.full(len(x), 1e200)) for g, x in references.items()}
    r = estimate(mixed, heavy, sampling=sampling, weights=np.ones(len(mixed)))
    assert ends(r) == pytest.approx(plain, abs=2e-3)
    with pytest.raises(unmix.InputError, match="same weighting"):
        estimate(mixed, heavy, sampling=sampling)


def test_rows_far_beyond_the_references_are_reported(data):
    _, mixed, references = data
    r = estimate(np.append(mixed, [999] * 60), references)
    low, high = r.shares["yes"].hpd()
    assert low < 0.3 < high
    assert not r.fit.ok
    assert "9.1% of the mixed rows lie far beyond" in str(r)


def test_labels_of_samples_may_be_pairs_or_ordered_categories(data):
    _, mixed, references = data
    months = pd.Categorical(["Jan", "Feb", "Mar"] * 200, ["Jan", "Feb", "Mar"])
    assert list(estimate(mixed, references, by=months).samples) == ["Jan", "Feb", "Mar"]
    pairs = [("north", 1), ("south", 2)] * 300
    assert list(estimate(mixed, references, by=pairs).samples) == pairs[:2]
    with pytest.raises(unmix.InputError, match="same index in another order"):
        estimate(pd.Series(mixed), references, weights=pd.Series(np.ones(600))[::-1])


def test_known_laws_leave_no_trace_of_their_stand_ins(data):
    _, mixed, _ = data
    r = estimate(mixed, {"yes": stats.Normal(mu=2.5), "no": stats.norm()}, limits=(0, None))
    assert f"Pooled {(mixed <= 0).sum()} values" in str(r)
    assert r.classical().shares["yes"].mean() == pytest.approx(0.3, abs=0.08)
