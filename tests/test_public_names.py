import ast
import inspect
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import unmix


@pytest.mark.parametrize("name", ["unmix", "unmix.shares"])
def test_type_checkers_see_the_names_that_load_on_use(name):
    package = import_module(name)
    stub = Path(package.__file__).with_suffix(".pyi").read_text(encoding="utf-8")
    *statements, exports = ast.parse(stub).body
    imports = [node for node in statements if isinstance(node, ast.ImportFrom)]
    declared = {alias.name: node.module for node in imports for alias in node.names}
    assert sorted(declared) == ast.literal_eval(exports.value) == package.__all__
    assert set(declared) <= set(dir(package))
    for item, home in declared.items():
        assert package.__getattr__(item) is getattr(import_module(f".{home or ''}", name), item)
    with pytest.raises(AttributeError, match="estimat"):
        package.__getattr__("estimat")


def test_results_call_one_thing_by_one_name():
    x = np.random.default_rng(0).normal(size=120)
    a, b = x[:50], x[50:] + 2
    density, closed_form = unmix.kde(a, bandwidth=0.3), unmix.shares.beta_mixture(7, 10)
    for law in (density, unmix.from_counts(7, 10), closed_form):
        for name in ("pdf", "cdf", "sf", "mean", "var", "std", "modes"):
            usual = inspect.signature(getattr(density, name)).parameters
            assert inspect.signature(getattr(law, name)).parameters == usual
        assert law.sf([0.4, 0.8]) + law.cdf([0.4, 0.8]) == pytest.approx(1)
        assert law.modes().ndim == 1
    assert density.rows == unmix.kde(x.reshape(60, 2)[:50], bandwidth=1).rows == 50

    rows, model = {"a": 50, "b": 70}, stats.norm(9)
    estimate = unmix.estimate(np.append(a, b), {"a": a, "b": b}, drift=0)
    pairs = unmix.compare({"a": a, "model": model, "b": b})
    assert estimate.rows == {None: 120, **rows}
    assert pairs.rows == pairs["b", "a"].rows == rows
    assert unmix.kde(x, by=["a"] * 50 + ["b"] * 70, bandwidth=1).rows == rows
    assert pairs.overlap == pairs["a", "b"].overlap == pytest.approx(estimate.overlap, abs=0.1)
    repeated = unmix.Sample(b, counts=np.full(70, 2), weights=np.arange(70))
    assert unmix.compare(density, repeated).rows == {"a": 50, "b": 138}
    summary = unmix.Summary().add(a, weights=np.arange(1, 51))
    assert unmix.compare(summary, model).rows == {"a": 50}

    for package in (unmix, unmix.shares, unmix.separation, unmix.density):
        for kind in filter(inspect.isclass, (getattr(package, name) for name in package.__all__)):
            for name, method in inspect.getmembers(kind, inspect.isfunction):
                for parameter in inspect.signature(method).parameters.values():
                    if isinstance(parameter.default, float) and parameter.default == 0.95:
                        assert parameter.name == "level", (kind, name)
    assert estimate.shares["a"].table(level=0.5)["low"] == estimate.shares.table(0.5)["low"][:1]
