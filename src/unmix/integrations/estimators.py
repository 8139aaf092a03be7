"""`unmix.kde` behind scikit-learn's interfaces."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, DensityMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from unmix._checks import Floats, as_weights
from unmix.density import kde


class _Smoother(BaseEstimator):
    """The options of `unmix.kde`, and the checks that scikit-learn expects."""

    def __init__(
        self,
        *,
        kernel: Any = "gaussian",
        bandwidth: Any = "auto",
        bounds: Any = None,
        adaptive: bool = False,
    ) -> None:
        self.kernel, self.bandwidth, self.bounds, self.adaptive = (
            kernel,
            bandwidth,
            bounds,
            adaptive,
        )

    def _smooth(self, rows: Floats, **options: Any) -> Any:
        names = ("kernel", "bandwidth", "bounds", "adaptive")
        return kde(_squeezed(rows), **{name: getattr(self, name) for name in names} | options)

    def _points(self, X: Any) -> Floats:
        check_is_fitted(self)
        return _squeezed(validate_data(self, X, reset=False, dtype=np.float64))


def _squeezed(rows: Floats) -> Floats:
    return rows[:, 0] if rows.shape[1] == 1 else rows


class KernelDensity(DensityMixin, _Smoother):
    """A scikit-learn density estimator.

    Parameters
    ----------
    kernel, bandwidth, bounds, adaptive
        As in `unmix.kde`.

    Attributes
    ----------
    density_ : Density
        The fitted estimate.

    Examples
    --------
    >>> from unmix.integrations import KernelDensity
    >>> KernelDensity(bandwidth=1).fit([[0.0], [2.0]]).score_samples([[1.0]]).round(3)
    array([-1.419])
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Estimate the density of the rows of X; y is ignored."""
        self.density_ = self._smooth(validate_data(self, X, dtype=np.float64, ensure_min_samples=2))
        return self

    def score_samples(self, X: Any) -> Floats:
        """Return the log density at each row."""
        points = self._points(X)
        return self.density_.logpdf(points)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the log likelihood of the rows."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Floats:
        """Draw (n_samples, features) rows from the density."""
        check_is_fitted(self)
        return np.reshape(self.density_.rvs(n_samples, rng=random_state), (n_samples, -1))


class KernelClassifier(ClassifierMixin, _Smoother):
    """A scikit-learn classifier that applies Bayes' rule to a kernel estimate of each class.

    Parameters
    ----------
    kernel, bandwidth, bounds, adaptive
        As in `unmix.kde`. A class too small or too flat for the bandwidth rule gets a Gaussian
        kernel whose bandwidths are a normal reference for all rows together.
    priors : array_like, optional
        The classes' relative sizes, in the order of ``classes_``. By default, those of y.

    Attributes
    ----------
    classes_, class_prior_, densities_
        The labels in order, with each one's prior and `Density`.

    Examples
    --------
    >>> from unmix.integrations import KernelClassifier
    >>> model = KernelClassifier().fit([[0], [1], [2], [7], [8], [9]], list("aaabbb"))
    >>> model.predict([[1.5], [7.5]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        *,
        kernel: Any = "gaussian",
        bandwidth: Any = "auto",
        bounds: Any = None,
        adaptive: bool = False,
        priors: Any = None,
    ) -> None:
        super().__init__(kernel=kernel, bandwidth=bandwidth, bounds=bounds, adaptive=adaptive)
        self.priors = priors

    def fit(self, X: Any, y: Any) -> Self:
        """Estimate each class' density."""
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        priors = as_weights(sizes if self.priors is None else self.priors, len(sizes), "priors")
        self.class_prior_ = priors / priors.sum()
        self.densities_ = [self._of_class(X[codes == k], X) for k in range(len(sizes))]
        return self

    def _of_class(self, rows: Floats, everyone: Floats) -> Any:
        count, columns = rows.shape
        spread = np.where(np.ptp(everyone, axis=0) > 0, everyone.std(axis=0), 1)
        spanned = np.linalg.matrix_rank((rows - rows.mean(axis=0)) / spread, rtol=1e-5)
        if not isinstance(self.bandwidth, str) or (spanned == columns and count > columns):
            return self._smooth(rows)
        widths = spread * count ** (-1 / (columns + 4))
        return self._smooth(rows, kernel="gaussian", bandwidth=widths.squeeze(), adaptive=False)

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the log probability of each class. Where every density is 0, that is the prior."""
        points = self._points(X)
        logs = np.column_stack([density.logpdf(points) for density in self.densities_])
        with np.errstate(divide="ignore"):
            prior = np.log(self.class_prior_)
        logs += prior
        logs[np.isneginf(logs).all(axis=1)] = prior
        return log_softmax(logs, axis=1)

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> Any:
        """Return the likeliest class."""
        likeliest = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
