"""Runs `linemill top` beside its peers on generated URLs, and prints a Markdown table.

Exits 1 if linemill fails, passes its cap, or disagrees with a peer that finished.
"""

import argparse
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Measurement, measure

FILE = "urls.txt"
LIMIT = 100
MEBIBYTE = 1 << 20
BASELINE = "wc"

# The flags of `linemill generate urls`.
WORKLOADS = {
    "skewed": "--skew 0.8",
    "few": "--skew 0.8 --distinct 100000",
    "even": "--skew 0",
    "unique": f"--skew 0 --distinct {10**18}",
}


def commands(mebibytes: int) -> dict[str, str]:
    top = f"linemill top -n {LIMIT} --memory {mebibytes}M"
    sort = f"sort -S {mebibytes}M"
    script = shlex.join([sys.executable, str(Path(__file__).resolve().with_name("databases.py"))])
    return {
        BASELINE: f"wc -l {FILE}",
        "linemill": f"{top} {FILE}",
        "linemill-pipe": f"cat {FILE} | {top}",
        # Unlike head, sed reads to the end, so that no stage fails on a closed pipe.
        "gnu": f"{sort} {FILE} | uniq -c | {sort} -s -k1,1nr | sed -n 1,{LIMIT}p",
        "duckdb-capped": f"{script} duckdb {LIMIT} {FILE} {mebibytes}",
        **{name: f"{script} {name} {LIMIT} {FILE}" for name in ["duckdb", "clickhouse", "polars"]},
    }


def rows(output: bytes) -> list[tuple[bytes, bytes]]:
    """Counts and lines, in either the layout of linemill or that of `uniq -c`."""
    return re.findall(rb"^ *(\d+)[ \t](.*)$", output, re.MULTILINE)


def verdict(tool: str, result: Measurement, ours: Measurement, cap: int) -> tuple[str, bool]:
    """What to say about a tool's answer, and whether the benchmark may still pass."""
    is_ours = tool.startswith("linemill")
    if result.output is None:
        ran_out = "out of memory" in result.complaint.lower()
        if not ran_out:
            print(result.complaint, file=sys.stderr)
        return "out of memory" if ran_out else "failed", not is_ours
    if is_ours and result.peak_bytes > cap:
        return "OVER THE CAP", False
    if tool in (BASELINE, "linemill"):
        return "", True
    agrees = rows(result.output) == rows(ours.output or b"")
    return "same" if agrees else "DIFFERENT", agrees


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def compare(workload: str, directory: Path, options: argparse.Namespace) -> bool:
    generate = ["linemill", "generate", "urls", options.size, "--seed", str(options.seed)]
    subprocess.run([*generate, *WORKLOADS[workload].split(), "-o", directory / FILE], check=True)
    results: dict[str, Measurement] = {}
    passed = True
    for tool, command in commands(options.memory).items():
        if tool in (BASELINE, "linemill", *options.peers):
            result = results[tool] = measure(command, directory, FILE)
            ours = results.get("linemill", result)
            answer, is_fine = verdict(tool, result, ours, options.memory * MEBIBYTE)
            passed &= is_fine
            print_row(
                workload,
                tool,
                f"{result.seconds:.2f}",
                f"{result.seconds / results[BASELINE].seconds:.1f}",
                f"{result.peak_bytes / MEBIBYTE:.0f}",
                f"{result.written_bytes / MEBIBYTE:.0f}",
                answer,
            )
    return passed


def main() -> int:
    peers = [tool for tool in commands(0) if tool not in (BASELINE, "linemill")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="4G", help="of each workload (default: 4G)")
    parser.add_argument("--memory", type=int, default=256, help="the cap in MiB (default: 256)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers)
    parser.add_argument("--dir", default="/var/tmp", help="on a disk with room for 3 times --size")
    options = parser.parse_args()
    if not shutil.which("time"):
        parser.error("GNU time is needed; most systems package it as `time`")

    print_row("Workload", "Tool", "Seconds", "× `wc -l`", "Peak MiB", "Written MiB", "Answer")
    print_row("---", "---", *["---:"] * 4, "---")
    passed = True
    for workload in options.workloads:
        with tempfile.TemporaryDirectory(dir=options.dir) as directory:
            passed &= compare(workload, Path(directory).resolve(), options)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
