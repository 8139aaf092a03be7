"""Simulate the error of kernel estimates, and set it beside the theory.

Run: python examples/experiments.py [DENSITY] [REPEATS]
DENSITY is a Marron-Wand name, such as gaussian, bimodal or claw.
"""

import sys

import numpy as np

from unmix import risk


def main(name="gaussian", repeats=100):
    result = risk.experiments(risk.marron_wand(name), repeats=int(repeats))
    print(result)
    gaps = (result["ise"] - result["mise"]) / result["ise_se"]
    print(f"\nSimulation is within {np.abs(gaps).max():.1f} standard errors of the exact risk,")
    print(f"and at most {(result['ise'] / result['bound']).max():.0%} of the Fourier bound.")
    for label, ratios in {
        "The best bandwidth's risk over the oracle floor": result["mise"] / result["floor"],
        "The positive part's error over the signed estimate's": result["positive"] / result["ise"],
        "Cross-validation's error over the best bandwidth's": result["cv"] / result["ise"],
    }.items():
        print(f"{label}: {ratios.min():.2f} to {ratios.max():.2f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
