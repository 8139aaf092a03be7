"""First calls with an empty Numba cache, over the time of `import scipy.stats`.

python benchmarks/first_densities.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PENGUINS = str(Path(__file__).parents[1] / "examples" / "penguins.csv")
COMMAND = ["-m", "unmix", "density", PENGUINS, "--value", "body_mass_g"]
ROWS = "import numpy, unmix; x = numpy.random.default_rng(0).lognormal(size=(1000, 2)); "
CALLS = {
    "unmix density": COMMAND,
    "with a report": [*COMMAND, "--report", "report.html"],
    "of two columns": [*COMMAND, "--value", "bill_depth_mm"],
    "kde and grid, 1,000 rows": ["-c", ROWS + "unmix.kde(x[:, 0]).grid()"],
    "with one bandwidth": ["-c", ROWS + "unmix.kde(x[:, 0], adaptive=False).grid()"],
    "kde and pdf, 1,000 pairs": ["-c", ROWS + "unmix.kde(x).pdf(x)"],
}


def seconds(arguments):
    with tempfile.TemporaryDirectory() as folder:
        settings = os.environ | {"NUMBA_CACHE_DIR": folder, "UNMIX_ALWAYS_COMPILE": ""}
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, *arguments], cwd=folder, env=settings, capture_output=True, check=True
        )
        return time.perf_counter() - start


if __name__ == "__main__":
    unit = min(seconds(["-c", "import scipy.stats"]) for _ in range(3))
    print("| First call | Times the import |\n|---|---|")
    for name, arguments in CALLS.items():
        print(f"| {name} | {seconds(arguments) / unit:.1f} |", flush=True)
