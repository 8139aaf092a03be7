import ast
from importlib import import_module
from pathlib import Path

import pytest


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
