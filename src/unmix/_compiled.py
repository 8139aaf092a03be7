"""The one way in which loops are compiled, and the way round the compiler for a first small job."""

from __future__ import annotations

import dis
import functools
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from unmix._checks import Floats

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-adds only: the other fast-math flags let the compiler drop checks for NaN.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
# Seconds that loops may spend in the interpreter: about what it costs to compile a few.
_PATIENCE = 4.0
_spent = 0.0
# Whoever brings so many items to one loop gains from having every loop compiled, once.
_LARGE = 100_000
_ALWAYS_COMPILE = "UNMIX_ALWAYS_COMPILE"


def compiled(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk.

    Numba stores the code beside the source or else in the user's cache folder. Where neither can
    be written it raises, and each process compiles for itself.
    """
    return _jit(function, **_OPTIONS)


def compiled_step(function: Function) -> Function:
    """Like `compiled`, for what a loop calls often. It may not make or return an array.

    Otherwise each call counts the references to its arrays, which can cost more than its work.
    """
    return _jit(function, _nrt=False, forceinline=True, **_OPTIONS)


def _jit(function: Function, **options: Any) -> Function:
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**options)(function))


def compiled_above(size: int) -> Callable[[Function], Function]:
    """Like `compiled`, but leave small jobs to the interpreter until compiling would pay.

    The loop is compiled once an array argument has over `size` items, or such loops together have
    been interpreted for `_PATIENCE`. Machine code that is already on disk is always used.
    The two ways agree to rounding.

    Choose `size` so that one interpreted call takes at most a tenth of a second.
    """

    def decorate(function: Function) -> Function:
        machine = compiled(function)
        waiting = True

        @functools.wraps(function)
        def call(*args: Any) -> Any:
            global _spent
            nonlocal waiting
            if not (waiting := waiting and _must_wait(machine)):
                return machine(*args)
            largest = max((getattr(arg, "size", 0) for arg in args), default=0)
            if largest > max(size, _LARGE):
                _spent = _PATIENCE
            if _spent < _PATIENCE and largest <= size:
                start = time.thread_time()
                try:
                    with np.errstate(all="ignore"):
                        return interpreted(call)(*args)
                except (ArithmeticError, ValueError):
                    pass  # Python's floats raise where machine code gives infinity or NaN
                finally:
                    _spent += time.thread_time() - start
            waiting = False
            return machine(*args)

        # With this type, other compiled loops call the machine code directly.
        vars(call).update(py_func=function, _numba_type_=numba.typeof(machine))
        return cast(Function, call)

    return decorate


def rather_than_compile(loop: Any, seconds: float) -> bool:
    """Tell whether to spend about `seconds` on a plain formula that `loop` would only speed up.

    This is for loops too long to interpret. It draws on the same patience as `compiled_above`.
    """
    global _spent
    if loop.overloads or not _must_wait(loop) or _spent + seconds > _PATIENCE:
        return False
    _spent += seconds
    return True


@functools.cache
def _must_wait(machine: Any) -> bool:
    return not (os.environ.get(_ALWAYS_COMPILE) or _on_disk(machine))


@functools.cache
def interpreted(loop: Any) -> Callable[..., Any]:
    """Return a compiled loop as plain Python, which calls the loops that it uses likewise."""
    function = loop.py_func
    names = dict(function.__globals__)
    for step in dis.get_instructions(function):
        if step.opname == "LOAD_GLOBAL":
            used = function.__globals__.get(step.argval)
            if hasattr(used, "py_func"):
                names[step.argval] = interpreted(used)
    return FunctionType(function.__code__, names, function.__name__, function.__defaults__)


def _on_disk(machine: Any) -> bool:
    """Tell whether Numba has stored code for a loop since its source last changed."""
    folder, source = machine.stats.cache_path, Path(machine.py_func.__code__.co_filename)
    stored = Path(folder).glob(f"{source.stem}.{machine.__name__}-*.nbi") if folder else ()
    return any(index.stat().st_mtime >= source.stat().st_mtime for index in stored)


class _FirstCompile(event.Listener):
    """Numba compiles under a lock, and sends no event for code that it loads from disk."""

    def __init__(self, tell: Callable[[], object]) -> None:
        self._tell, self._told = tell, bool(os.environ.get(_ALWAYS_COMPILE))

    def on_start(self, _: event.Event) -> None:
        if not self._told:
            self._told = True
            self._tell()

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def before_compiling(tell: Callable[[], object]) -> Iterator[None]:
    """Call `tell` once, before the first loop is compiled, unless compiling was asked for."""
    with event.install_listener("numba:compile", _FirstCompile(tell)):
        yield


def read_only(values: NDArray[Any]) -> Floats:
    """View as contiguous, read-only float64, so that a loop is compiled for one type alone."""
    view = np.ascontiguousarray(values, dtype=np.float64).view()
    view.setflags(write=False)
    return view
