"""`unmix.kde` behind scikit-learn's interfaces."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn import neighbors
from sklearn.base import BaseEstimator, ClassifierMixin, DensityMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from unmix._checks import Floats, InputError, as_weights
from unmix.density import kde


class _Smoother(BaseEstimator):
    """The options of `unmix.kde`, and the checks that scikit-learn expects."""

    def __init__(
        self,
        *,
        kernel: Any = None,
        bandwidth: Any = None,
        bounds: Any = None,
        adaptive: bool | None = None,
    ) -> None:
        self.kernel, self.bandwidth = kernel, bandwidth
        self.bounds, self.adaptive = bounds, adaptive

    def _smooth(self, rows: Floats, **options: Any) -> Any:
        names = ("kernel", "bandwidth", "bounds", "adaptive")
        # Named columns say which way round the table is, even with more of them than rows.
        x = (
            _squeezed(rows)
            if len(rows) >= rows.shape[1]
            else {f"x{j}": c for j, c in enumerate(rows.T)}
        )
        return kde(x, **{name: getattr(self, name) for name in names} | options)

    def _points(self, X: Any) -> Floats:
        check_is_fitted(self)
        return _squeezed(validate_data(self, X, reset=False, dtype=np.float64))


def _cosine(u: Floats) -> Floats:
    return np.where(np.abs(u) < 1, np.pi / 4 * np.cos(np.pi / 2 * u), 0.0)


def _exponential(u: Floats) -> Floats:
    return np.exp(-np.abs(u)) / 2


_RADIAL: dict[str, Any] = {
    "tophat": "rectangular",
    "linear": "triangular",
    "cosine": _cosine,
    "exponential": _exponential,
}


def _squeezed(rows: Floats) -> Floats:
    return rows[:, 0] if rows.shape[1] == 1 else rows


class KernelDensity(DensityMixin, _Smoother):
    """A scikit-learn density estimator.

    Parameters
    ----------
    kernel, bandwidth, bounds, adaptive
        As in `unmix.kde`, except for the names that scikit-learn's class has too. The bandwidths
        "scott" and "silverman" are its numbers, which take the columns as standardised. The kernels
        "tophat", "linear", "cosine" and "exponential" are its radial ones.

    Attributes
    ----------
    density_ : Density or JointDensity
        The fitted estimate; for a radial kernel in several dimensions, scikit-learn's own.
    bandwidth_ : float or ndarray
        The bandwidth that was used.

    Examples
    --------
    >>> from unmix.integrations import KernelDensity
    >>> KernelDensity(bandwidth=1).fit([[0.0], [2.0]]).score_samples([[1.0]]).round(3)
    array([-1.419])
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Estimate the density of the rows of X; y is ignored."""
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        size, columns = rows.shape
        if sample_weight is not None and not np.asarray(sample_weight).any():
            raise InputError("sample_weight is zero in every row, so no row counts.")
        bandwidth, kernel = self.bandwidth, self.kernel
        if isinstance(bandwidth, str) and bandwidth in ("scott", "silverman"):
            bandwidth = (size if bandwidth == "scott" else size * (columns + 2) / 4) ** (
                -1 / (columns + 4)
            )
        if isinstance(kernel, str) and kernel in _RADIAL:
            bandwidth = 1.0 if bandwidth is None else bandwidth
            if columns > 1:
                if self.bounds is not None or self.adaptive:
                    raise InputError(f"kernel {kernel!r} takes no bounds and is not adaptive here.")
                self.density_ = neighbors.KernelDensity(kernel=kernel, bandwidth=bandwidth)
                self.bandwidth_ = self.density_.fit(rows, sample_weight=sample_weight).bandwidth_
                return self
            kernel = _RADIAL[kernel]
        self.density_ = self._smooth(
            rows, kernel=kernel, bandwidth=bandwidth, weights=sample_weight
        )
        self.bandwidth_ = self.density_.bandwidth
        return self

    def score_samples(self, X: Any) -> Floats:
        """Return the log density at each row."""
        points = self._points(X)
        if isinstance(self.density_, neighbors.KernelDensity):
            return self.density_.score_samples(points)
        return self.density_.logpdf(points)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the log likelihood of the rows."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Floats:
        """Draw (n_samples, features) rows from the density."""
        check_is_fitted(self)
        if isinstance(self.density_, neighbors.KernelDensity):
            return self.density_.sample(n_samples, random_state)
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
        if not isinstance(self.bandwidth, str | None) or (spanned == columns and count > columns):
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
