"""Errors, notices, names that look like options, and the end of the child."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import linemill


@pytest.fixture(autouse=True)
def fruit(in_an_empty_directory):
    Path("fruit").write_text("fig 1\npear\nfig 2\n")


def has_a_reader(fifo):
    try:
        os.close(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: linemill.top("absent"), "^cannot read 'absent': No such file.*check the path$"),
        (lambda: linemill.top("fruit", memory="1M"), "^invalid value '1M'.*use 16M or more$"),
        (lambda: linemill.top("fruit", n=-1), "write a whole number"),
        (lambda: linemill.count("fruit", fields=2, strict=True), "^cannot use line 2 of 'fruit'"),
        (lambda: linemill.sort("fruit", check=True), "fruit:3: disorder: fig 2"),
        (lambda: linemill.dedup("fruit", output="absent/out"), "^cannot write to 'absent/out'"),
        (lambda: linemill.lookup("fruit", "fig"), "it is not a tally"),
    ],
)
def test_the_call_raises_the_message_of_the_command(job, message):
    with pytest.raises(linemill.Error, match=message):
        job()


@pytest.mark.parametrize(
    ("job", "kind", "message"),
    [
        (lambda: linemill.top("fruit", limit=3), TypeError, "no option 'limit'"),
        (lambda: linemill.top("fruit", 3), TypeError, "not a int"),
        (lambda: linemill.top("fruit", regex=["a", "b"]), TypeError, "regex cannot be a list"),
        (lambda: linemill.top("fruit", format="csv"), TypeError, "give output too"),
        (lambda: linemill.top(sys.stdin), TypeError, "an input is a path"),
        (lambda: linemill.join(["fruit", "fruit"], "fruit"), TypeError, "not list"),
        (lambda: linemill.top(Path().glob("*.log")), ValueError, "there is no input"),
        (lambda: linemill.top("fruit\0fruit"), ValueError, "not the name of a file"),
    ],
)
def test_a_wrong_call_is_refused(job, kind, message):
    with pytest.raises(kind, match=message):
        job()


def test_to_find_nothing_is_no_error():
    assert list(linemill.first("fruit", "fruit")) == []


def test_notices_are_warnings_and_reports_go_to_standard_error(capsys):
    with pytest.warns(linemill.Notice, match="left out 1 record without a key, at line 2"):
        linemill.top("fruit", fields=2)
    linemill.top("fruit", stats="json")
    assert '"records":3' in capsys.readouterr().err
    linemill.top("fruit", progress=True)
    assert "linemill: count: " in capsys.readouterr().err


@pytest.mark.parametrize("name", ["-", "--help", "-o", "--output=fruit", "+1", "a\tb\n$(c)"])
def test_no_name_or_value_is_read_as_an_option(name):
    Path(name).write_text("--b\n--a\n--b\n")
    assert list(linemill.top(name, match="--b")) == [(2, "--b")]
    assert list(linemill.sort(name, unique=True)) == [("--a",), ("--b",)]
    assert Path(next(linemill.first(name, position=True)).file) == Path(name)
    linemill.count(name, save=name)
    assert list(linemill.lookup(name, "--b", "--help")) == [(2, "--b"), (0, "--help")]


def test_a_missing_or_different_binary_is_named(monkeypatch):
    monkeypatch.setattr("linemill._child.VERSION", "0.0.1")
    with pytest.raises(linemill.Error, match="version '0.0.1': this binary is"):
        linemill.top("fruit")
    monkeypatch.setenv("LINEMILL_BINARY", "/absent")
    with pytest.raises(linemill.Error, match="cannot run the linemill binary '/absent'"):
        linemill.top("fruit")


@pytest.mark.parametrize("stop", [lambda rows: rows.close(), lambda rows: None])
def test_rows_that_are_closed_or_dropped_stop_the_child(stop):
    os.mkfifo("pipe")
    writer = subprocess.Popen(["sh", "-c", "exec > pipe; echo first line; exec sleep 60"])
    try:
        rows = linemill.dedup("pipe")
        assert (next(rows), has_a_reader("pipe")) == (("first line",), True)
        stop(rows)
        del rows
        assert not has_a_reader("pipe")
    finally:
        writer.kill()
        writer.wait()


def test_an_interrupt_stops_the_child_and_leaves_no_output():
    os.mkfifo("pipe")
    script = (
        "import linemill, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "linemill.count('pipe', output='out')"
    )
    python = subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE)
    with open("pipe", "wb") as pipe:
        # This is more than a pipe holds, so the job is under way when the write returns.
        pipe.write(b"line\n" * 1_000_000)
        pipe.flush()
        python.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in python.communicate(timeout=30)[1]
        assert not has_a_reader("pipe")
    assert sorted(os.listdir()) == ["fruit", "pipe"]


@pytest.mark.parametrize(
    "setting",
    [
        "signal.signal(signal.SIGCHLD, signal.SIG_IGN)",
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])",
        "signal.signal(signal.SIGTERM, signal.SIG_IGN)",
        "os.close(0); os.close(1); os.close(2)",
        "sys.stderr = None",
    ],
)
def test_the_state_of_the_program_hides_no_failure_and_causes_no_wait(setting):
    os.mkfifo("endless")
    program = f"""
import os, signal, sys, linemill
writer = os.open("endless", os.O_RDWR)
{setting}
assert len(list(linemill.count("fruit", stats=True, progress=True))) == 3
os.write(writer, b"fig\\n")
linemill.dedup("endless").close()
try:
    linemill.count("absent")
except linemill.Error as error:
    os._exit(7 if "absent" in str(error) else 1)
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 7


def test_strictness_can_make_every_notice_an_error():
    Path("table").write_text("a,b\n1,2,3\n")
    with pytest.warns(linemill.Notice, match="more cells"):
        linemill.count("table", csv=True, fields="a", strict=True)
    with pytest.raises(linemill.Error, match="more cells"):
        linemill.count("table", csv=True, fields="a", strict="all")
