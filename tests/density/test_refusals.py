import numpy as np
import pytest

import unmix

X = [1.0, 2.0, 4.0]


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([], {}, "x is empty"),
        (3.0, {}, "x must have shape"),
        (np.zeros((2, 2, 2)), {}, "x must have shape"),
        (["a", "b"], {}, "x holds text"),
        ([1, None, 2], {}, "1 NaN value"),
        ([0, 1e308], {"bandwidth": 1e-9}, "bandwidths from 0"),
        (np.arange(200.0).reshape(2, 100), {}, r"(?i)transpos|\.T"),
        (X, {"bandwidth": 0}, "bandwidth must be above 0"),
        (X, {"bandwidth": np.nan}, "bandwidth must be a finite number"),
        (X, {"bandwidth": 1e-320}, "bandwidth must be between"),
        (X, {"bandwidth": [1, 2]}, "bandwidth must be a finite number"),
        (X, {"bandwidth": "best"}, "bandwidth.* must be one of auto"),
        (X, {"kernel": "round"}, "kernel must be"),
        (X, {"weights": [1, -1, 1]}, "weights holds 1 negative value"),
        (X, {"weights": [1, 1]}, "one entry for each of 3 rows"),
        (X, {"weights": [0, 0, 0]}, "weights are all 0"),
        (X, {"weights": [1, 0, 0], "counts": [0, 1, 1]}, "no row counts"),
        (X, {"counts": [1, 0.5, 1]}, "counts must be whole"),
        (X, {"bounds": (1.5, None)}, "x holds 1 value outside bounds"),
        (X, {"bounds": (5, 0)}, "low below high"),
        (X, {"bounds": 0}, r"bounds must be \(low, high\)"),
        (X, {"bounds": (np.nan, 9)}, "bounds must be a finite number"),
        (X, {"periodic": True}, "periodic needs both bounds"),
        (X, {"periodic": 360}, "periodic must be True or False"),
        (X, {"adaptive": True, "kernel": "sinc"}, "adaptive needs the Gaussian"),
        (unmix.Summary(), {}, "summary is empty"),
        (unmix.Summary(X), {"weights": X}, "cannot be put on a Summary"),
    ],
)
def test_kde_names_the_cause(x, options, message):
    with pytest.raises(unmix.InputError, match=message):
        unmix.kde(x, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.grid(10**10), "too large for memory"),
        (lambda d: d.grid(1), "size must be"),
        (lambda d: d.grid(low=3, high=1), "low must be below high"),
        (lambda d: d.pdf([0, np.nan]), "t holds 1 NaN value"),
        (lambda d: d.pdf("a"), "t holds text"),
        (lambda d: d.ppf(95), "q must hold numbers between 0 and 1"),
        (lambda d: d.rvs(-1), "size must be"),
        (lambda d: d.derivative(0, 9), "order must be at most"),
        (lambda d: d.hdr(95), "pass 0.95"),
        (lambda d: d.band(1), "level must be"),
    ],
)
def test_methods_name_the_cause(call, message):
    with pytest.raises(unmix.InputError, match=message):
        call(unmix.kde(X, bandwidth=1))
