"""`unmix.estimate` behind the interface of QuaPy's quantifiers."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from unmix._checks import Floats
from unmix.shares import Estimate, estimate

# Several markers may have missing values; `estimate` refuses those that it cannot use.
_CHECKS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class Quantifier(BaseEstimator):
    """A quantifier that QuaPy's evaluation protocols and model selection accept.

    Parameters
    ----------
    classifier, prior, drift
        As in `unmix.estimate`.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the predicted shares.

    Examples
    --------
    >>> import numpy as np
    >>> from unmix.integrations import Quantifier
    >>> y = np.arange(1000) % 2
    >>> X = np.random.default_rng(0).normal(5.0 * y)[:, None]
    >>> Quantifier().fit(X[:600], y[:600]).predict(X[600:]).round(1)
    array([0.5, 0.5])
    """

    def __init__(self, classifier: Any = None, *, prior: Any = None, drift: Any = "usual") -> None:
        self.classifier, self.prior, self.drift = classifier, prior, drift

    def fit(self, X: Any, y: Any) -> Self:
        """Keep the labelled rows as references."""
        X, y = validate_data(self, X, y, **_CHECKS)
        self.classes_ = np.unique(y)
        self.references_ = {label: X[y == label] for label in self.classes_.tolist()}
        return self

    def estimate(self, X: Any) -> Estimate:
        """Return the whole answer for an unlabelled sample, with its intervals and fit."""
        check_is_fitted(self)
        mixed = validate_data(self, X, reset=False, **_CHECKS)
        return estimate(
            mixed, self.references_, prior=self.prior, drift=self.drift, classifier=self.classifier
        )

    def predict(self, X: Any) -> Floats:
        """Return each class' estimated share of an unlabelled sample."""
        return self.estimate(X).shares.mean()

    # QuaPy calls either name.
    quantify = predict
