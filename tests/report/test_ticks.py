"""Long tick labels are thinned until they do not touch."""

from itertools import pairwise

import numpy as np
import pytest
from matplotlib.figure import Figure

import unmix

Z = np.random.default_rng(0).normal(size=(3, 600))


@pytest.mark.parametrize("kind", ["mixture", "residuals", "margins", "odds_ratios", "shares"])
def test_labels_do_not_collide(kind):
    x, yes, no = 3e5 + 5e4 * (Z + np.array([3 * (np.arange(600) % 4 == 0), [3] * 600, [0] * 600]))
    covariates = {"income": 1e5 + 3e4 * Z[1]}
    r = unmix.estimate(x, {"yes": yes, "no": no}, covariates=covariates, drift=0)
    ax = r.plot(Figure((3.6, 3), layout="constrained").subplots(), kind=kind)
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert boxes and all(left.x1 + 2 < right.x0 for left, right in pairwise(boxes))
