"""First calls: each runs in a new process with an empty Numba cache, and is timed whole."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import Case
from speed_commands import BIRDS, RATES

SAMPLES = """
import numpy as np, unmix
rng = np.random.default_rng(0)
a, b, c = rng.normal(size=(3, 1000)) + [[0], [3], [6]]
x = rng.normal(3 * (rng.random(1000) < 0.3))
"""
CALLS = {
    "estimate": "print(unmix.estimate(x, {'a': a, 'b': b}))",
    "estimate, three groups": "print(unmix.estimate(x, {'a': a, 'b': b, 'c': c}))",
    "estimate, by": "print(unmix.estimate(x, {'a': a, 'b': b}, by=np.arange(1000) % 4))",
    "estimate, covariates": "print(unmix.estimate(x, {'a': a, 'b': b}, covariates={'age': c}))",
    "estimate, no references": "print(unmix.estimate(x, {'a': None, 'b': None}))",
    "compare": "print(unmix.compare(a, b))",
    "kde": "d = unmix.kde(x); d.grid(); print(d)",
    "kde, one bandwidth": "unmix.kde(x, adaptive=False).grid()",
    "kde, two columns": "unmix.kde(np.c_[x, a]).pdf(np.c_[x, b])",
    "kde, two columns and a grid": "unmix.kde(np.c_[x, a]).grid()",
    "kde, Epanechnikov": "unmix.kde(x, kernel='epanechnikov').grid()",
    "compare, two columns": "print(unmix.compare(np.c_[a, b], np.c_[x, c - 4]))",
    "from_counts": "print(unmix.from_counts(50, 1000, sensitivity=unmix.Validation(90, 100)))",
}


# Python's own bytecode is kept, as pip leaves it. Without it, imports would swamp every ratio.
BYTECODE = tempfile.TemporaryDirectory()
SETTINGS = {
    "PYTHONPYCACHEPREFIX": BYTECODE.name,
    "PYTHONDONTWRITEBYTECODE": "",
    "UNMIX_ALWAYS_COMPILE": "",
}


def fresh(*words):
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | SETTINGS | {"NUMBA_CACHE_DIR": cache}
        command = [sys.executable, *map(str, words)]
        subprocess.run(command, check=True, capture_output=True, env=environment)


def cases():
    scale = {"import scipy.stats": partial(fresh, "-c", "import scipy.stats")}

    def case(name, most, *words):
        return Case(name, partial(fresh, *words), scale, target=1 / most, yardstick=True)

    with tempfile.TemporaryDirectory() as folder:
        report = ["--report", Path(folder) / "report.html"]
        commands = {
            "estimate": ["estimate", *BIRDS],
            "estimate, two markers": ["estimate", *BIRDS, "--value", "bill_depth_mm"],
            "compare": ["compare", *BIRDS],
            "density": ["density", *BIRDS[:3]],
            "density, two columns": ["density", *BIRDS[:3], "--value", "bill_depth_mm"],
            "counts": ["counts", "50/3330", *RATES],
            "plan": ["plan", "--width", "0.05", "--share", "0.1", *RATES],
        }
        for name, words in commands.items():
            yield case(f"unmix {name}", 3, "-m", "unmix", *words)
            yield case(f"unmix {name}, with a report", 6, "-m", "unmix", *words, *report)
    for name, code in CALLS.items():
        yield case(f"{name}, 1,000 rows", 3, "-c", SAMPLES + code)
