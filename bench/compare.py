"""Runs a job of linemill beside its peers on generated lines, and prints a Markdown table.

Exits 1 if linemill fails, passes its cap, or disagrees with a peer that finished.
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from jobs import ANSWER, BASELINE, DECODER, FILE, USUAL_WORKLOADS, commands, workloads
from measure import Measurement, measure, shell

MEBIBYTE = 1 << 20
LOOKUPS = 100


def verdict(tool: str, result: Measurement, ours: Measurement, cap: int) -> tuple[str, bool]:
    """What to say about a tool's answer, and whether the benchmark may still pass."""
    is_ours = tool.startswith("linemill")
    if result.digest is None:
        ran_out = "out of memory" in result.complaint.lower()
        if not ran_out:
            print(result.complaint, file=sys.stderr)
        return "out of memory" if ran_out else "failed", not is_ours
    if is_ours and result.peak_bytes > cap:
        return "OVER THE CAP", False
    if tool in (BASELINE, DECODER, "linemill"):
        return "", True
    agrees = result.digest == ours.digest
    return "same" if agrees else "DIFFERENT", agrees


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def compare(workload: str, directory: Path, options: argparse.Namespace) -> bool:
    generate = workloads(options.size * MEBIBYTE, options.seed, options.log)[workload]
    shell(f"{generate} > {FILE}; sync {FILE}", directory)
    results: dict[str, Measurement] = {}
    passed = True
    for tool, command in commands(options.job, workload, options.memory).items():
        if tool in (BASELINE, "linemill", *options.peers):
            result = results[tool] = measure(command, directory)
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
    if options.tally:
        measure_tally(workload, directory, options.memory)
    return passed


def measure_tally(workload: str, directory: Path, mebibytes: int) -> None:
    memory = f"--memory {mebibytes}M"
    for name, command in {
        "save": f"linemill count {FILE} {memory} --save tally; : > {ANSWER}",
        "merge two": f"linemill count tally tally {memory} --save {ANSWER}",
        "top": f"linemill top tally {memory} > {ANSWER}",
        "count": f"linemill count tally {memory} > {ANSWER}",
    }.items():
        result = measure(f"set -e; {command}", directory)
        if result.digest is None:
            sys.exit(result.complaint)
        peak = f"{result.peak_bytes / MEBIBYTE:.0f}"
        print_row(workload, f"tally: {name}", f"{result.seconds:.2f}", "", peak, "", "")

    start = time.perf_counter()
    shell(f"head -n {LOOKUPS} {FILE} | xargs -n 1 linemill lookup tally", directory)
    seconds = (time.perf_counter() - start) / LOOKUPS
    print_row(workload, "tally: one lookup", f"{seconds:.4f}", "", "", "", "")
    for name, command in {
        "tally": "cat tally",
        "the counts under gzip -1": f"gzip -1 < {ANSWER}",
    }.items():
        size = int(shell(f"{command} | wc -c", directory)) / MEBIBYTE
        print_row(workload, f"size of {name}", "", "", "", f"{size:.0f}", "")


def main() -> int:
    cases = [(job, workload) for job, usual in USUAL_WORKLOADS.items() for workload in usual]
    tools = {tool for job, workload in cases for tool in commands(job, workload, 0)}
    peers = sorted(tools - {BASELINE, "linemill"})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=USUAL_WORKLOADS)
    parser.add_argument("--size", type=int, default=4096, help="of each workload in MiB (4096)")
    parser.add_argument("--memory", type=int, default=256, help="the cap in MiB (default: 256)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workloads", nargs="+", choices=workloads(0, 0))
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers)
    parser.add_argument("--log", type=Path, help="a combined log to use for top-field")
    parser.add_argument("--tally", action="store_true", help="also save a tally and use it")
    parser.add_argument("--dir", default="/var/tmp", help="on a disk with room for 4 times --size")
    options = parser.parse_args()
    if not shutil.which("time"):
        parser.error("GNU time is needed; most systems package it as `time`")

    print_row("Workload", "Tool", "Seconds", "× `wc -l`", "Peak MiB", "Written MiB", "Answer")
    print_row("---", "---", *["---:"] * 4, "---")
    passed = True
    for workload in options.workloads or USUAL_WORKLOADS[options.job]:
        with tempfile.TemporaryDirectory(dir=options.dir) as directory:
            passed &= compare(workload, Path(directory).resolve(), options)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
