"""How often the default density has the true number of modes: python benchmarks/mode_counts.py"""

import numpy as np
from scipy import stats

import unmix

LAWS = {
    "lognormal": stats.lognorm(1),
    "gamma(2)": stats.gamma(2),
    "gamma(0.5)": stats.gamma(0.5),
    "Pareto(1.5)": stats.pareto(1.5),
    "Student(3)": stats.t(3),
    "normal": stats.norm(),
}
RUNS = {200: 200, 2000: 200, 20_000: 50, 100_000: 50}


def main():
    rng, claw = np.random.default_rng(2027), unmix.risk.marron_wand("claw")
    draws = {name: lambda n, law=law: law.rvs(n, random_state=rng) for name, law in LAWS.items()}
    draws["claw"] = lambda n: claw.rvs(n, rng=rng)
    print("| Law | " + " | ".join(f"n = {n:,}" for n in RUNS) + " |\n" + "|---" * 5 + "|")
    for name, draw in draws.items():
        true = 5 if name == "claw" else 1
        right = [
            np.mean([len(unmix.kde(draw(n)).modes()) == true for _ in range(runs)])
            for n, runs in RUNS.items()
        ]
        print(f"| {name} | " + " | ".join(f"{share:.0%}" for share in right) + " |", flush=True)


if __name__ == "__main__":
    main()
