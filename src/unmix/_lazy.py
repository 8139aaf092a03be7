"""Import a package's public names when they are first used."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any


def load_on_use(
    namespace: dict[str, Any], contents: dict[str, list[str]]
) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """Return a package's ``__getattr__``, ``__dir__`` and ``__all__``, given each module's names.

    A module that lists its own name is itself public. Type checkers and the reference manual do not
    run this, so the package's ``__init__.pyi`` imports the same names, which a test checks.
    """
    package = namespace["__name__"]
    homes = {name: home for home, names in contents.items() for name in names}

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f"{package}.{homes[name]}")
        namespace[name] = value = module if homes[name] == name else getattr(module, name)
        return value

    def listing() -> list[str]:
        return [*homes, *(name for name in namespace if name.startswith("__"))]

    return load, listing, sorted(homes)
