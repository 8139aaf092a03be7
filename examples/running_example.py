"""Every table of the running example of Pham-Gia, Turkkan and Bekker.

Two groups, H1 = N(5, sd 9) and H2 = N(18, sd 6), are mixed, with a Beta(4, 16) prior on the share
of H1. Each of 20 rows is labelled by the larger density, and 5 of them come out as H1.
"""

import math

from scipy.stats import beta, norm, truncnorm

import unmix
from unmix.separation import l1_law
from unmix.shares import beta_mixture, predictive, truncated_exponential, truncated_normal

H1, H2, PRIOR, TOTAL, POSITIVES = norm(5, 9), norm(18, 6), beta(4, 16), 20, 5
RANDOM_ERRORS = beta(5, 22), beta(3, 18)
# One minus a Beta(a, b) variable is Beta(b, a).
UNCERTAIN = {"sensitivity": beta(22, 5), "specificity": beta(18, 3)}


def cell(value):
    if isinstance(value, tuple):
        return f"[{', '.join(map(cell, value))}]"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def show(title, header, rows):
    lines = [header, *([cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(f"\n{title}")
    for line in lines:
        print("  " + "  ".join(map(str.ljust, line, widths)).rstrip())


def rates(comparison):
    missed, false_alarms = comparison.error_rates
    return {"sensitivity": 1 - missed, "specificity": 1 - false_alarms}


def show_laws(title, laws, level=0.95):
    header = ["", "mean", "variance", "shortest", "equal-tailed", "normal"]
    rows = [
        [name, p.mean(), p.var(), p.hpd(level), p.interval(level), p.normal_interval(level)]
        for name, p in laws.items()
    ]
    show(f"{title}, with {level:.0%} intervals", header, rows)


def separation(groups):
    form = beta_mixture(POSITIVES, TOTAL, prior=PRIOR, **rates(groups))
    values = {
        "crossings; H2 lies between": tuple(groups.crossings),
        "error rates of H1 and H2": groups.error_rates,
        "overlap": groups.overlap,
        "L1 distance": groups.l1,
        "M, which is 1 less both error rates": 1 - groups.overlap,
        "Bhattacharyya coefficient": groups.bhattacharyya,
        "Hellinger distance": groups.hellinger,
        "share above which all is H1": groups.crossing_shares.high,
        "Appell arguments A and B": form.arguments,
        "Appell polynomial P0": form.appell(0),
    }
    show("The two groups", ["quantity", "value"], values.items())


def posteriors(groups):
    def posterior(positives=POSITIVES, prior=PRIOR, test=None):
        test = rates(groups) if test is None else test
        return unmix.from_counts(positives, TOTAL, prior=prior, **test)

    laws = {f"{j} of {TOTAL}": posterior(j) for j in (4, 5, 6)}
    laws["4 of 20, no errors"] = posterior(4, test={})
    laws["5 of 20, uncertain rates"] = posterior(test=UNCERTAIN)
    show_laws("The posterior of the share", laws)
    priors = {
        "exponential, rate 5": truncated_exponential(5),
        "normal, 0.2 and 0.1": truncated_normal(0.2, 0.1),
        "Beta(4, 16) on [0.1285, 0.7545]": beta(4, 16, loc=0.1285, scale=0.626),
    }
    show_laws("Under other priors", {name: posterior(prior=p) for name, p in priors.items()})
    return laws


def before_sampling(groups):
    laws = [predictive(TOTAL, prior=PRIOR, **test) for test in (rates(groups), UNCERTAIN)]
    rows = [[j, *(float(law.pmf(j)) for law in laws)] for j in range(TOTAL + 1)]
    rows.append(["expected mean", *(law.expected_mean for law in laws)])
    rows.append(["Bayes risk", *(law.bayes_risk for law in laws)])
    show("The predictive law of the count", ["count", "known rates", "uncertain rates"], rows)

    rows = []
    for mean in (18, 20, 25, 30, 40):
        pair = unmix.compare(H1, norm(mean, 6))
        law = predictive(TOTAL, prior=PRIOR, **rates(pair))
        shortest, normal = (law.expected_interval(kind=kind) for kind in ("shortest", "normal"))
        rows.append([mean, pair.error_rates, shortest, shortest.width, normal, normal.width])
    header = ["mean of H2", "error rates", "shortest", "length", "normal", "length"]
    show("Expected 95% intervals as the groups move apart", header, rows)


def bounds(groups, laws):
    rows = [[f"Lissack-Fu, r = {r}", groups.lissack_fu_bounds(0.2, r)] for r in (0.5, 2, 3)]
    rows.append(["Bhattacharyya", groups.bhattacharyya_bounds(0.2)])
    rows.append(["nearest-neighbour error", groups.nearest_neighbour_error(0.2)])
    rows.append(["Bayes error", groups.bayes_error(0.2)])
    show("The Bayes error at a share of 0.2", ["quantity", "value"], rows)

    shares = groups.compare_priors(
        {"Beta(4, 16)": PRIOR, "Beta(2, 18)": beta(2, 18)}
        | {f"after {name}": laws[name] for name in ("5 of 20", "6 of 20")}
    )
    quantities = {
        "mean of W": lambda s: s.imbalance.mean(),
        "variance of W": lambda s: s.imbalance.var(),
        "mean of J2": lambda s: s.lissack_fu(2),
        "Bayes error": lambda s: s.bayes_error,
        "Lissack-Fu": lambda s: s.lissack_fu_bounds(2),
        "Bhattacharyya": lambda s: s.bhattacharyya_bounds(),
        "lambda": lambda s: s.lambda_index(2),
        "its ceiling": lambda s: s.lambda_ceiling(2),
        "theta": lambda s: s.theta_index,
        "and its ceiling": lambda s: s.theta_ceiling,
    }
    rows = [[name, *map(measure, shares.values())] for name, measure in quantities.items()]
    show("Averages over a random share", ["", *shares], rows)


def constants(groups, uncertain, distance):
    """Print the constants of the published formulas, which no result needs."""
    mass = uncertain.better_than_chance
    joint = math.exp(uncertain.log_probability) * mass
    halves = [truncnorm(-law.mean() / law.std(), math.inf, *law.args) for law in (H1, H2)]
    half_line = unmix.compare(*halves).bhattacharyya * math.sqrt(H1.sf(0) * H2.sf(0))
    # At z = 2(1 - y), the density of Z is C y^7 (1 - y)^21 F1(3; -21, -17; 8; y/(y-1), y) / 2c.
    y = 0.25
    appell = beta(3, 5).expect(lambda u: (1 - u * y / (y - 1)) ** 21 * (1 - u * y) ** 17)
    constant = 2 * mass * distance.pdf(2 * (1 - y)) / (y**7 * (1 - y) ** 21 * appell)
    values = {
        "1 - c, the probability of d1 + d2 > 1": 1 - mass,
        "D, without the binomial coefficient": joint / math.comb(TOTAL, POSITIVES),
        "C, in the density of Z": constant,
        "divisor in the density of W": 2 / groups.random_share(PRIOR).imbalance.pdf(0),
        "Bhattacharyya integral over x >= 0 only": half_line,
    }
    show("Constants of the published formulas", ["quantity", "value"], values.items())


def main():
    groups = unmix.compare(H1, H2, labels=("H1", "H2"))
    separation(groups)
    laws = posteriors(groups)
    before_sampling(groups)
    distances = {"plain": l1_law(*RANDOM_ERRORS), "weighted": l1_law(*RANDOM_ERRORS, weighted=True)}
    show_laws("The L1 distance under random error rates", distances, level=0.9)
    bounds(groups, laws)
    constants(groups, laws["5 of 20, uncertain rates"], distances["plain"])


if __name__ == "__main__":
    main()
