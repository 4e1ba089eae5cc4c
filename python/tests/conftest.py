"""The tests run the package in this checkout, with the binary that LINEMILL_BINARY names."""

import doctest
import os
import re
import subprocess
from pathlib import Path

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


@pytest.fixture
def run_examples():
    """Runs the Python examples of a page of the manual, on the input files that the guide shows."""
    root = Path(__file__).parents[2]
    guide = (root / "docs/guide.md").read_text()
    for name, text in re.findall(r"^\$ cat (\S+)\n(.*?)^(?=\$ |```)", guide, re.M | re.S):
        Path(name).write_text(text)

    def run(page):
        blocks = re.findall(
            r"^```(python|pycon)\n(.*?)^```", (root / page).read_text(), re.M | re.S
        )
        assert blocks, f"{page} has no Python examples"
        names = {}
        for kind, text in blocks:
            if kind == "python":
                exec(text, names)
            else:
                # A `pycon` block shows a session, so doctest checks its output too.
                session = doctest.DocTestParser().get_doctest(text, names, page, page, 0)
                failed, attempted = doctest.DocTestRunner(verbose=False).run(
                    session, clear_globs=False
                )
                assert attempted and not failed
                names = session.globs

    return run
