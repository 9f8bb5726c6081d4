"""The tests keep generated code in a folder of their own, which all their processes share, and check its subscripts."""

import os
import tempfile

import pytest


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory()
        config.add_cleanup(folder.cleanup)
        os.environ["XDG_CACHE_HOME"] = folder.name
        os.environ["NUMBA_BOUNDSCHECK"] = "1"
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command that a test runs compiles dirderive anew


@pytest.fixture
def interpreted(monkeypatch):
    """Generated modules that are loaded now run as plain Python, which is quicker than compiling for tiny data."""
    monkeypatch.setattr("numba.config.DISABLE_JIT", True)
