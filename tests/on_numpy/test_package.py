"""The package as a whole: its imports, its docstrings, and what the table knows of it."""

import ast
import doctest
import graphlib
import operator
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import complexmetrics as cm

from ..table import SUPPORT

ROOT = Path(cm.__file__).parent
LAYERS = {"_arrays": 0, "_engine": 1, "_metrics": 2}
EXTRAS = {"torch", "jax", "keras", "tensorflow", "dask", "cupy", "matplotlib"}
PUBLIC = [
    *[name for name in cm.__all__ if callable(getattr(cm, name))],
    *[f"losses.{name}" for name in cm.losses.__all__],
]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in sorted(ROOT.rglob("*.py"))
}


def imported_by(module):
    """Dotted names, which start with a dot if they are within the package."""
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = ["complexmetrics", *module.split(".")[: -node.level]] if node.level else []
            names = [".".join(filter(None, [*start, node.module, alias.name])) for alias in node.names]
        else:
            continue
        yield from (name.removeprefix("complexmetrics") for name in names)


def layer(module):
    return LAYERS.get(module.lstrip(".").split(".")[0], len(LAYERS))


def test_imports_run_one_way():
    own = [(module, name) for module in MODULES for name in imported_by(module) if name.startswith(".")]
    assert ("_metrics.errors", "._engine.run.metric") in own
    assert not [(module, name) for module, name in own if layer(name) > layer(module)]
    folders = graphlib.TopologicalSorter()
    for module, name in own:
        folders.add(module.split(".")[0], *{name.split(".")[1]} - {module.split(".")[0]})
    folders.prepare()


def test_metrics_name_no_optional_library():
    used = {name.split(".")[0] for module in MODULES if layer(module) == 2 for name in imported_by(module)}
    assert not used & EXTRAS


def test_importing_and_calling_import_no_extra():
    script = "import sys, complexmetrics as cm; cm.mse([1j] * 99_999, [0] * 99_999); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "complexmetrics" in loaded.split()
    assert not set(loaded.split()) & {*EXTRAS, "scipy", "pandas"}


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring_examples(name):
    text = operator.attrgetter(name)(cm).__doc__
    examples = doctest.DocTestParser().get_doctest(text, {"cm": cm, "np": np}, name, None, None)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(examples)
    assert attempted
    assert not failed


def test_every_function_declares_where_it_runs():
    computing = {name for name in PUBLIC if not name.startswith("plot_")} - {"config", "Accumulator"}
    assert set(SUPPORT) == computing


@pytest.mark.parametrize("name", ["mse", "losses.mean_square_error"])
def test_rule_for_a_real_target_is_in_both_docstrings(name):
    assert "y + iy" in operator.attrgetter(name)(cm).__doc__
