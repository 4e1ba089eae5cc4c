"""Times a shell command, and takes its memory and disk writes from the kernel."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from jobs import ANSWER, FILE

MOST_RUNS = 3
# A tool that has used this long is not run again: noise no longer decides its place.
ENOUGH_SECONDS = 20
BYTES_PER_BLOCK = 512


@dataclass
class Measurement:
    seconds: float
    peak_bytes: int
    written_bytes: int
    # Of the answer without its blanks, in which layouts differ; None if the command failed.
    digest: str | None
    complaint: str


def shell(command: str, directory: Path) -> str:
    return subprocess.check_output(command, shell=True, cwd=directory, text=True)


def measure_once(command: str, directory: Path) -> Measurement:
    usage = directory / "usage"
    (directory / ANSWER).unlink(missing_ok=True)
    # A child of this process would inherit Python's peak; a child of GNU time starts small.
    timer = ["time", "--quiet", "--format=%M %O", f"--output={usage}"]
    start = time.perf_counter()
    process = subprocess.run(
        [*timer, "bash", "-o", "pipefail", "-c", command],
        cwd=directory,
        env=os.environ | {"LC_ALL": "C", "TMPDIR": str(directory)},
        capture_output=True,
    )
    seconds = time.perf_counter() - start
    kibibytes, blocks = map(int, usage.read_text().split())
    digest = (
        shell(f"tr -d ' \t' < {ANSWER} | cksum", directory) if process.returncode == 0 else None
    )
    complaint = process.stderr.decode(errors="replace")
    return Measurement(seconds, kibibytes * 1024, blocks * BYTES_PER_BLOCK, digest, complaint)


def measure(command: str, directory: Path) -> Measurement:
    """The fastest run, with the input in the page cache; or the first run that fails."""
    runs: list[Measurement] = []
    while len(runs) < MOST_RUNS and sum(run.seconds for run in runs) < ENOUGH_SECONDS:
        shell(f"cat {FILE} > /dev/null", directory)
        runs.append(measure_once(command, directory))
        if runs[-1].digest is None:
            return runs[-1]
    return min(runs, key=lambda run: run.seconds)
