"""Small first jobs skip the compiler, and get the same answer."""

import importlib.util

import numpy as np
import pytest

SOURCE = """
from unmix._compiled import compiled, compiled_above

@compiled
def inverse(x):
    return 1 / x

@compiled_above(10)
def total(values, shift):
    found = inverse(shift)
    for value in values:
        found += inverse(value)
    return found

@compiled
def twice(values):
    return 2 * total(values, 1.0)
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.delenv("UNMIX_ALWAYS_COMPILE")
    (tmp_path / "loops.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    spec = importlib.util.find_spec("loops")

    def fresh():
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return fresh


def is_compiled(loop):
    return bool(loop._numba_type_.dispatcher.signatures)


def test_only_a_large_job_is_compiled_and_then_its_code_is_reused(load):
    loops = load()
    assert loops.total(np.full(10, 2.0), 1.0) == 6
    assert not is_compiled(loops.total)
    assert not loops.inverse.signatures
    assert loops.total(np.full(12, 2.0), 1.0) == 7
    assert is_compiled(loops.total)
    assert loops.twice(np.ones(1)) == 4
    later = load()
    assert later.total(np.ones(1), 1.0) == 2
    assert is_compiled(later.total)


def test_division_by_zero_is_as_in_machine_code(load):
    assert load().total(np.ones(1), 0.0) == np.inf
