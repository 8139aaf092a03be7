import numpy as np
import pytest
from scipy import stats

import unmix
from unmix import Posterior


@pytest.mark.parametrize(
    ("a", "b", "modes"),
    [
        (8, 4, [0.7]),
        (3, 1e6, [2 / (1e6 + 1)]),
        (1, 20, [0]),
        (20, 1, [1]),
        (1, 1, [0.5]),
        (0.5, 3, [0]),
        (0.5, 0.5, [0, 1]),
    ],
)
def test_the_modes_of_a_beta(a, b, modes):
    law = unmix.from_counts(0, 0, prior=stats.beta(a, b))
    assert law.modes() == pytest.approx(modes, abs=1e-4 * law.std())
    assert law.affine(1, -1).modes()[::-1] == pytest.approx(1 - np.array(modes), abs=1e-6)


def test_prominence_leaves_out_the_lower_of_two_peaks():
    law = Posterior.from_log_density(
        lambda p: np.log(stats.norm.pdf(p, 0.2, 0.02) + 0.1 * stats.norm.pdf(p, 0.7, 0.02))
    )
    assert law.modes() == pytest.approx([0.2, 0.7], abs=1e-6)
    assert law.modes(prominence=0.2) == pytest.approx([0.2], abs=1e-6)


def test_the_noise_of_draws_makes_no_modes():
    rng = np.random.default_rng(0)
    for a, b in [(20, 30), (1, 20), (3, 3)] * 10:
        found = Posterior.from_draws(rng.beta(a, b, 2048)).modes()
        assert found == pytest.approx([(a - 1) / (a + b - 2)], abs=stats.beta.std(a, b))
    two = Posterior.from_draws(rng.normal([0.3, 0.7], 0.05, (1024, 2)).ravel())
    assert two.modes() == pytest.approx([0.3, 0.7], abs=0.04)
    assert Posterior.certain(0.9).modes().tolist() == [0.9]


def test_the_closed_form_has_the_mode_and_the_tail_of_its_beta():
    form = unmix.shares.beta_mixture(7, 10)
    assert form.modes() == pytest.approx([0.7], abs=1e-6)
    assert form.sf(0.9999) == pytest.approx(stats.beta.sf(0.9999, 8, 4), rel=1e-9, abs=0)
