"""`Fit`, the outcome of a test of fit."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from scipy.special import chdtrc

from unmix._checks import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """Whether the references can explain the mixed sample.

    Attributes
    ----------
    pvalue : float or None
        Of a minimum chi-square test that counts the references' own noise. None where the shares
        use up every degree of freedom, as with a binary marker.
    statistic : float
        The chi-square: of the cells, of the other directions of several markers, and of the label
        counts of a random subset.
    dof : int
        Its degrees of freedom.
    drift_probability : float
        The posterior probability that a group has drifted by more than is usual, or than
        ``drift`` says. It is a little over one half where the data are silent, and 0 without drift.
    observed, expected : ndarray
        The mixed sample's proportion in each cell of the test, and the fitted mixture's.
    residuals : ndarray
        Their differences, in standard errors.
    edges : ndarray or None
        With one numeric marker and no batches, the values that part the cells.
    subject : str
        What was tested, in words.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> z = np.random.default_rng(0).normal(size=(3, 500))
    >>> unmix.estimate(z[0] + 2, {"a": z[1], "b": z[2] + 4}).fit.ok
    False
    """

    statistic: float = 0.0
    dof: int = 0
    drift_probability: float = 0.0
    observed: Floats = field(default_factory=lambda: np.zeros(0))
    expected: Floats = field(default_factory=lambda: np.zeros(0))
    residuals: Floats = field(default_factory=lambda: np.zeros(0))
    edges: Floats | None = None
    subject: str = "The references"

    @property
    def pvalue(self) -> float | None:
        """The chance of a chi-square at least as large, if the references are exact."""
        return float(chdtrc(self.dof, self.statistic)) if self.dof else None

    @property
    def ok(self) -> bool:
        """Whether the test passes at the 5% level, or cannot be made."""
        return self.pvalue is None or self.pvalue >= 0.05

    def pvalue_text(self) -> str:
        """Write the p-value as a journal would."""
        if self.pvalue is None:
            return "no test"
        return "p < 0.001" if self.pvalue < 0.001 else f"p = {self.pvalue:.2g}"

    def __repr__(self) -> str:
        if self.pvalue is None:
            return "The fit cannot be checked."
        verdict = "fit" if self.ok else "do not fit"
        return f"{self.subject} {verdict} the mixed sample ({self.pvalue_text()})."
