"""The tests run the package in this checkout, with the binary that LINEMILL_BINARY names."""

import os
import subprocess

import pytest


@pytest.fixture(autouse=True)
def in_an_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command():
    """Runs the binary, and returns what it prints."""

    def run(*words):
        return subprocess.run([os.environ["LINEMILL_BINARY"], *words], capture_output=True).stdout

    return run
