"""`unmix.estimate` behind the interface of QuaPy's quantifiers."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from unmix._checks import Floats
from unmix.scores.untouched import needs_classifier
from unmix.shares import Estimate, estimate

# Several markers may have missing values; `estimate` refuses those that it cannot use.
_CHECKS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class Quantifier(BaseEstimator):
    """A quantifier that QuaPy's evaluation protocols and model selection accept.

    Parameters
    ----------
    classifier, prior, drift
        As in `unmix.estimate`. Sparse matrices, and text or frames for a pipeline, are accepted.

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
        y = column_or_1d(y)
        check_consistent_length(X, y)
        X, self.classes_ = self._checked(X, reset=True), np.unique(y)
        self.references_ = {
            label: _safe_indexing(X, np.flatnonzero(y == label)) for label in self.classes_.tolist()
        }
        return self

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """Return an array of markers, or else what only the classifier can read, untouched."""
        if needs_classifier(X, self.classifier):
            return X.tocsr() if hasattr(X, "tocsr") else X
        return validate_data(self, X, reset=reset, **_CHECKS)

    def estimate(self, X: Any) -> Estimate:
        """Return the whole answer for an unlabelled sample, with its intervals and fit."""
        check_is_fitted(self)
        mixed = self._checked(X, reset=False)
        return estimate(
            mixed, self.references_, prior=self.prior, drift=self.drift, classifier=self.classifier
        )

    def predict(self, X: Any) -> Floats:
        """Return each class' estimated share of an unlabelled sample."""
        return self.estimate(X).shares.mean()

    # QuaPy calls either name.
    quantify = predict
