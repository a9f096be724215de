import runpy
import sys
from pathlib import Path
from unittest import mock

FOLDER = Path(__file__).parents[1] / "docs" / "examples"


def example(name):
    """The `main` of an example."""
    with mock.patch.object(sys, "path", [str(FOLDER), *sys.path]):
        return runpy.run_path(str(FOLDER / f"{name}.py"))["main"]
