"""Tests the command's tables on a terminal, which Python can open without another package."""

import contextlib
import os
import pty
import subprocess
import termios
from pathlib import Path


def on_a_terminal(width, words):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, width))
    child = subprocess.Popen([os.environ["LINEMILL_BINARY"], *words.split()], stdout=theirs)
    os.close(theirs)
    shown = b""
    # Linux reports the end of a terminal's output as an error.
    with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while chunk := screen.read(1 << 16):
            shown += chunk
    assert child.wait() == 0
    return shown.decode().splitlines()


def test_tables_are_aligned_fit_the_width_and_end_with_totals():
    Path("in").write_text(f"GET /{'long/' * 20} 1200.5\nDELETE /\x1b[2J 2\nDELETE /\x1b[2J 1\n")
    assert on_a_terminal(40, "summarize -f 1,2 -a mean:3,count in") == [
        " mean:3  count  key1    key2",
        "    1.5      2  DELETE  /\\x1b[2J",
        "1,200.5      1  GET     /long/long/long…",
        "total: 2 keys in 3 records",
    ]
    assert on_a_terminal(56, "top -f 1,2 --sum 3 in") == [
        "    sum   share                        key1    key2",
        "1,200.5  99.75%  ████████████████████  GET     /long/lo…",
        "    3     0.25%  ▏                     DELETE  /\\x1b[2J",
        "total: 1,203.5 in 3 records",
    ]


def test_a_terminal_of_unknown_width_cuts_nothing_and_an_empty_answer_has_no_totals():
    Path("in").write_text("x" * 300)
    assert on_a_terminal(0, "top in")[1].endswith("x" * 300)
    assert on_a_terminal(80, "summarize -f 1 -a count /dev/null") == []
