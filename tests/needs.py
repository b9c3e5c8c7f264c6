"""What some tests need besides Python. They skip without it, unless VITRINE_TESTS_MANDATORY is set, as it is in CI."""

import importlib
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def are_mandatory():
    return bool(os.environ.get("VITRINE_TESTS_MANDATORY"))


def missing(reason):
    if are_mandatory():
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def shared(relative):
    """A path in the data folder beside the checkout."""
    path = ROOT.parent / "shared" / relative
    return path if path.exists() else missing(f"needs ../shared/{relative}")


def program(name):
    return shutil.which(name) or missing(f"needs {name} on PATH")


def module(name):
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        return missing(f"needs the Python package {name}")


def node_packages():
    """The folder whose node_modules holds groq-js and the MCP clients."""
    folder = ROOT / "tests" / "node"
    program("node")
    return folder if (folder / "node_modules").is_dir() else missing("needs `npm install` in tests/node")
