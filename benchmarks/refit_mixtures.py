"""What the constants of the models without references are worth, on the shapes they were tuned to.

    python benchmarks/refit_mixtures.py [--runs N] [NAME ...]

Each constant is multiplied by 2/3 and by 3/2 in turn. A constant is well placed if neither lowers
the interval score by more than its noise while coverage stays above 90%.
"""

import argparse

from mixture_tasks import age_classes, judge, tuning

import unmix
from unmix.shares.mixtures import constants


def _found(truth, share):
    return truth, share.mean(), *share.hpd(0.95)


def measure(runs):
    """Return the figures of each kind of study."""
    found = {"no references": [], "negatives": [], "drifted": [], "ages": []}
    for seed in range(runs):
        plain, moved = tuning(seed), tuning(seed, drift=0.45)
        for kind, study, negatives, drift in (
            ("no references", plain, None, 0),
            ("negatives", plain, plain.negatives, 0),
            ("drifted", moved, moved.negatives, "usual"),
        ):
            groups = {"negative": negatives, "positive": None}
            result = unmix.estimate(study.mixed, groups, limits=study.limits, drift=drift)
            found[kind].append(_found(study.share, result.shares["positive"]))
        if seed % 4 == 0:
            lengths, truth = age_classes(seed)
            shares = unmix.estimate(lengths, dict.fromkeys(range(len(truth)))).shares
            found["ages"] += map(_found, truth, shares.values())
    return "  ".join("{} {:.0%} {:.3f} {:.3f}".format(k, *judge(v)[:3]) for k, v in found.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    print("Coverage, width and interval score\nas they are:", measure(arguments.runs), flush=True)
    numbers = {k: v for k, v in vars(constants).items() if k.isupper() and isinstance(v, float)}
    for name in arguments.names or numbers:
        for factor in (2 / 3, 3 / 2):
            setattr(constants, name, numbers[name] * factor)
            print(f"{name} {numbers[name] * factor:.3g}:", measure(arguments.runs), flush=True)
        setattr(constants, name, numbers[name])
