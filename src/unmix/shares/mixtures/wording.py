"""What is said of groups without references: above all, what identifies the shares."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from unmix._result import printable
from unmix._terms import listed
from unmix.shares.mixtures.fitting import ORDERED, FittedMixture


def _listed(labels: Sequence[Hashable]) -> str:
    return listed(map(printable, labels), len(labels))


def identification(fitted: FittedMixture, unsampled: Sequence[Hashable]) -> str:
    """Say what makes the shares identifiable."""
    names = _listed(unsampled)
    if fitted.kind in ORDERED:
        series = ", at gaps that change gradually" * (fitted.kind == "series")
        return (
            "No group has references. The shares are identified by taking each group to have one "
            f"peak, of any moderate skew and tails, in the order {names} from low to high{series}."
        )
    if fitted.kind == "anchored":
        verbs = ("has", "it") if len(unsampled) == 1 else ("have", "each")
        return (
            f"{names} {verbs[0]} no references. The shares are identified by taking {verbs[1]} to "
            "have one peak, apart from the references; members that look just like another group "
            "are counted with that group."
        )
    return (
        f"{names} has no references, and no shape is assumed for it. Rows that the references "
        "cannot account for give its least share, and the share is near that only as far as the "
        "other rows keep the references' proportions."
    )


def only_a_bound(unsampled: Sequence[Hashable], apart: str | None) -> str:
    """Say that the rows bound a share from below. `apart` is the share if the group is distinct."""
    names = _listed(unsampled)
    return (
        f"The rows do not show that {names} lies apart from the references, so they give only a "
        "lower bound of its share; the upper end of the interval comes from the prior."
        + (f" If it does lie apart, its share is {apart}." if apart else "")
    )


def fit_sentence(fitted: FittedMixture) -> str:
    """Say whether the groups' shapes explain the sample, and what follows."""
    fit = fitted.fit
    if fit.pvalue is None:
        free = "a group of any shape can explain any rows"
        few = "the marker has too few distinct values"
        return f"The fit cannot be checked: {free if fitted.kind == 'frequencies' else few}."
    if fit.ok:
        return repr(fit)
    then = "There may be more groups than are listed"
    if fitted.misfit:
        then += "; the intervals are widened"
    if fitted.kind == "frequencies":
        then = "So no shape is assumed"
    return f"{fit!r} {then}."


def assumption(fitted: FittedMixture, drift: float) -> str:
    """Name what the answer rests on, in a few words."""
    if fitted.kind in ORDERED:
        return "no references; groups listed from lowest to highest"
    size = f"typical drift {drift:g} sd" if drift else "no drift"
    return f"references for only some groups; {size}"


def methods(
    fitted: FittedMixture, unsampled: Sequence[Hashable], markers: Sequence[str], drift: float
) -> list[str]:
    """Describe the model for a paper."""
    names = _listed(unsampled)
    if fitted.kind == "frequencies":
        learnt = (
            "Rows were counted in cells of a cross-fitted score that told the unlabelled rows from "
            f"each group's references by {_listed(markers)}. "
        )
        model = (
            f"There were no references of {names}, whose frequencies were given a logistic-normal "
            "prior of unknown spread."
        )
        model = learnt * bool(fitted.cells and fitted.cells.learnt) + model
    else:
        order = ", in that order from low to high" * (len(unsampled) > 1)
        model = (
            f"There were no references of {names}{order}. A group without references was given a "
            "distribution with one peak and a weight for each tail, on a Box-Cox scale of unknown "
            f"power, and the mixture was fitted to {len(fitted.fit.observed)} bins whose first and "
            "last were open. The likelihood was coarsened to allow for shapes outside that family."
        )
    sentences = [model, "The posterior was sampled by sequential Monte Carlo."]
    if fitted.kind in ORDERED:
        return sentences
    moved = (
        f"and were allowed to have drifted, with a heavy-tailed prior whose typical shift was "
        f"{drift:g} standard deviations"
    )
    return [
        *sentences,
        "The other groups followed their references, up to the sampling error of those, "
        f"{moved if drift else 'without drift'}.",
    ]
