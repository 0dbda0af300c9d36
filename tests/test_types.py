"""The public names load lazily, and type checkers see the same names."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import heartjax as hj

STUB = ast.parse(Path(hj.__file__).with_suffix(".pyi").read_text(encoding="utf-8"))
IMPORTS = [name for line in STUB.body if isinstance(line, ast.ImportFrom) for name in line.names]


def test_type_checkers_see_exactly_the_public_names():
    exported = [each.name for each in IMPORTS if each.asname == each.name]
    assert sorted(exported) == sorted(hj.__all__)


def test_every_listed_name_loads():
    for name in hj.__all__:
        assert getattr(hj, name).__name__.rpartition(".")[2] == name
    assert hj.__version__[0].isdigit()
    assert set(dir(hj)) == {*hj.__all__, "__version__"}


def test_a_misspelt_name_is_refused():
    with pytest.raises(AttributeError, match="serch"):
        _ = hj.serch
    # With a `__getattr__` in the stub, type checkers would accept any name.
    assert not any(isinstance(line, ast.FunctionDef) for line in STUB.body)


def test_importing_the_package_imports_no_heavy_library():
    script = "import sys, heartjax, heartjax.report; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"jax", "matplotlib", "numpy", "pandas", "sklearn"} & set(loaded)
