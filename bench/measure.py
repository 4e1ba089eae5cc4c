"""Times a shell command, and takes its memory and disk traffic from the kernel."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

BYTES_PER_BLOCK = 512
SAMPLE_SECONDS = 0.02
BASH = ["bash", "-e", "-o", "pipefail", "-c"]


@dataclass
class Usage:
    seconds: float
    # A short description of the failure, or None if the command succeeded.
    failure: str | None = None
    cpu_seconds: float = 0
    peak_bytes: int = 0
    read_bytes: int = 0
    written_bytes: int = 0
    peak_temporary_bytes: int = 0
    stderr: str = ""


def shell(command: str, directory: Path) -> str:
    return subprocess.check_output([*BASH, command], cwd=directory, text=True)


def kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def temporary_bytes(pid: int, scratch: str) -> int:
    """Returns the bytes on disk of a process's open files in `scratch`, unnamed files included."""
    blocks = {}
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        if os.readlink(descriptor).startswith(scratch):
            status = descriptor.stat()
            blocks[status.st_ino] = status.st_blocks
    return sum(blocks.values()) * BYTES_PER_BLOCK


def measure(
    command: str, directory: Path, limit: float | None = None, watch_disk: bool = False
) -> Usage:
    """Runs `command` once, and kills it after `limit` seconds.

    With `watch_disk`, the command must be a single process.
    """
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        report, pid = Path(scratch, "usage"), Path(scratch, "pid")
        if watch_disk:
            command = f'echo $$ > "$TMPDIR/pid"; exec {command}'
        ended, timed_out, samples = threading.Event(), threading.Event(), [0]

        def watch() -> None:
            while watch_disk and not ended.wait(SAMPLE_SECONDS):
                # The process may not have started, or may close a file while it is looked at.
                with contextlib.suppress(OSError, ValueError):
                    samples.append(temporary_bytes(int(pid.read_text()), scratch))

        def expire() -> None:
            if not ended.wait(limit):
                timed_out.set()
                kill_group(process.pid)

        start = time.perf_counter()
        # A child of this process would inherit Python's peak; a child of GNU time starts small.
        process = subprocess.Popen(
            ["time", "--quiet", "--format=%U %S %M %I %O", f"--output={report}", *BASH, command],
            cwd=directory,
            env=os.environ | {"TMPDIR": scratch},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            process_group=0,
        )
        try:
            threading.Thread(target=watch).start()
            threading.Thread(target=expire).start()
            # This call returns only when every stage of a pipeline has ended.
            stderr = process.communicate()[1].decode(errors="replace")
        except BaseException:
            kill_group(process.pid)
            process.wait()
            raise
        finally:
            ended.set()
        seconds = time.perf_counter() - start
        if timed_out.is_set():
            return Usage(seconds, f"over {limit:g} s")
        user, system, *counts = report.read_text().split()
    kibibytes, read, written = map(int, counts)
    failure = None
    if process.returncode != 0:
        ran_out = any(words in stderr.lower() for words in ("out of memory", "memory limit"))
        killed = process.returncode == 128 + signal.SIGKILL
        failure = "out of memory" if ran_out else "killed" if killed else "failed"
    read, written = read * BYTES_PER_BLOCK, written * BYTES_PER_BLOCK
    cpu = float(user) + float(system)
    return Usage(seconds, failure, cpu, kibibytes * 1024, read, written, max(samples), stderr)
