"""What a new user runs, with loops in the interpreter, against the machine code."""

import json
import os
import subprocess
import sys

import numpy as np
from numpy.testing import assert_allclose

import unmix


def answers():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 150)) + np.array([[0], [3], [6]])
    x, t = rng.normal(3 * (rng.random(200) < 0.3)), np.array([-9.0, -4.5, 0.3, 2.0, 40.0])
    far = np.append(rng.lognormal(size=600), 1e9)
    plain, tied = unmix.kde(x, adaptive=False), unmix.compare(a.round(1), b.round())
    pairs = unmix.kde(np.c_[a, b + a], weights=c)
    found = {
        "kernel sum": [*plain.logpdf(t), *plain.pdf(t), *plain.ppf([0.1, 0.9]), *plain.grid(9)[1]],
        "outlier": unmix.kde(far, bandwidth=0.3, weights=far**-0.1).pdf(t),
        "huge": unmix.kde(np.r_[a, -1.7e308, 1.7e308], bandwidth=1e9).pdf(t),
        "bounded": unmix.kde(far[:50], bandwidth=0.3, bounds=(0, None)).pdf(t),
        "default": unmix.kde(far).pdf(t),
        "summary": unmix.Summary(x, max_cells=256).add(a).density(bandwidth=0.5).pdf(t),
        "pairs": [*pairs.logpdf(np.c_[t, t]), pairs.grid(16)[-1].max()],
        "compare": [tied.overlap, tied.auc],
        "two groups": unmix.estimate(x, {"a": a, "b": b}).table()["high"],
        "three groups": unmix.estimate(x, {"a": a, "b": b, "c": c}).table()["high"],
        "by": unmix.estimate(x, {"a": a, "b": b}, by=np.arange(200) % 3).table()["high"],
        "counts": unmix.from_counts(50, 1000, sensitivity=unmix.Validation(90, 100)).hpd(),
    }
    return {name: list(map(float, values)) for name, values in found.items()}


def test_interpreted_loops_give_the_answers_of_compiled_ones(tmp_path):
    code = (
        "import json, runpy, sys; from unmix import _compiled; _compiled._PATIENCE = 1e9; "
        "print(json.dumps(runpy.run_path(sys.argv[1])['answers']()))"
    )
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(tmp_path),
        "UNMIX_ALWAYS_COMPILE": "",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = [sys.executable, "-W", "error", "-c", code, __file__]
    plain = json.loads(subprocess.check_output(command, env=environment))
    assert list(tmp_path.rglob("*.nbi")) == []
    for name, values in answers().items():
        assert_allclose(plain[name], values, rtol=1e-6, err_msg=name)
