"""Runs linemill once on inputs of 10 to 100 GB, and checks the answers by other means."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path

import oracle
from jobs import ANSWER, LIMIT, ROW_KEYS
from machine import machine, version
from measure import Usage, measure, shell
from page import MEBIBYTE, decimal_size, duration, listing, publish, size, table

GB = 10**9
LARGE_BYTES = 20 * GB
ROWS_BYTES = 10 * GB
COPIES = 5
# This file must be larger than the machine's memory, so that no pass finds it in the page cache.
UNCACHED_BYTES = 34 * GB
UNCACHED_COPIES = 3
UNCACHED_RUNS = 2
CACHED_BYTES = 10 * GB
VOCABULARY = 50_000_000
CAP = 1024
SORT_CAP = 100
GROWING_JOBS = [f"top -n {LIMIT}", "count", "dedup", "sort"]
LARGE, SMALL = "large.txt", "small.txt"
REPEATED = " ".join([LARGE] * COPIES)
FIGURES = ["Time", "CPU", "Peak memory", "Peak temporary disk", "Read from disk"]

# The free space that each part needs, for its input, temporary data and answer.
PARTS = {"top-100": 35 * GB, "growth": 45 * GB, "first-100": 60 * GB, "sort-10": 32 * GB}


@dataclass
class Bench:
    directory: Path
    pages: Path
    log: Path
    scale: float
    passed: bool = True
    # The command that wrote LARGE, for the log.
    source: str = field(default="", init=False)

    def scaled(self, count: int) -> int:
        return round(count * self.scale)

    def say(self, words: str) -> None:
        print(f"{time.strftime('%T')}  {words}", flush=True)

    def generate(self, kind: str, count: int, flags: str = "") -> int:
        """Generates the file LARGE, and returns its size."""
        self.source = f"linemill generate {kind} {self.scaled(count)} {flags}"
        self.say(self.source)
        shell(f"rm -f {LARGE}; {self.source} > {LARGE}; sync {LARGE}", self.directory)
        return (self.directory / LARGE).stat().st_size

    def shorten(self, count: int) -> int:
        """Cuts the file LARGE off after `count` bytes, and returns its size."""
        os.truncate(self.directory / LARGE, self.scaled(count))
        return self.scaled(count)

    def run(self, arguments: str, cap: int = CAP, output: str = ANSWER) -> list[str]:
        """Measures one run of linemill, and returns the table cells for the columns in FIGURES."""
        command = f"linemill {arguments} --memory {cap}M --stats=json > {output}"
        self.say(command)
        usage = measure(command, self.directory, watch_disk=True)
        stored = json.loads(self.log.read_text()) if self.log.exists() else {}
        stored[f"{self.source.strip()}: {command}"] = asdict(usage)
        self.log.write_text(json.dumps(stored, indent=1))
        return self.cells(usage, cap)

    def cells(self, usage: Usage, cap: int = CAP) -> list[str]:
        if usage.failure:
            self.say(f"{usage.failure}: {usage.stderr}")
            self.passed = False
            return [usage.failure, "", "", "", ""]
        peak = size(usage.peak_bytes)
        if usage.peak_bytes > cap * MEBIBYTE:
            self.passed = False
            peak += " (**over the cap**)"
        disk = (size(usage.peak_temporary_bytes), decimal_size(usage.read_bytes))
        cells = [duration(usage.seconds), duration(usage.cpu_seconds), peak, *disk]
        self.say(", ".join(cells))
        return cells

    def answer(self) -> str:
        return (self.directory / ANSWER).read_text()

    def check(self, holds: bool, good: str, bad: str) -> str:
        self.passed &= holds
        self.say(good if holds else f"CHECK FAILED: {bad}")
        return good if holds else f"**{bad}**"

    def publish(self, name: str, figures: str, findings: str, tools: list[str]) -> None:
        versions = listing(version(tool) for tool in ["linemill", *tools])
        publish(self.pages, name, figures, findings, f"With {versions}, on {machine()}.")


def growth(bench: Bench) -> None:
    rows: dict[str, list[list[str]]] = {job: [] for job in GROWING_JOBS}
    for count in (LARGE_BYTES // 100, LARGE_BYTES // 10, LARGE_BYTES):
        input_bytes = bench.generate("urls", count)
        for job in GROWING_JOBS:
            cells = bench.run(f"{job} {LARGE}", output="/dev/null")
            rows[job].append([f"`{job}`", decimal_size(input_bytes), *cells])
    figures = table(["Job", "Input", *FIGURES], [row for job in rows.values() for row in job])
    bench.publish("growth", figures, "", [])


def top_100(bench: Bench) -> None:
    input_bytes = bench.generate("urls", UNCACHED_BYTES)
    top, files = f"top -n {LIMIT}", " ".join([LARGE] * UNCACHED_COPIES)
    dd = "dd iflag=direct bs=4M of=/dev/null status=none"
    total = decimal_size(UNCACHED_COPIES * input_bytes)
    reads, ranks = [], []
    for _ in range(UNCACHED_RUNS):
        shell(f"dd if={LARGE} iflag=nocache count=0 status=none", bench.directory)
        usage = measure(f"for file in {files}; do {dd} if=$file; done", bench.directory)
        reads.append(["`dd` with direct reads", total, *bench.cells(usage)])
        ranks.append([f"`{top}`, from the disk", total, *bench.run(f"{top} {files}")])
    ours = [(int(n), line) for n, line in map(str.split, bench.answer().splitlines())]

    bench.say("counting in ClickHouse")
    # If linemill's last count is too high, fewer than LIMIT lines come back and the check fails.
    least = ours[-1][0] // UNCACHED_COPIES if ours else input_bytes
    distinct, frequent = oracle.frequent_lines(LARGE, least, bench.directory)
    theirs = [(UNCACHED_COPIES * count, line) for count, line in frequent[:LIMIT]]
    finding = bench.check(
        len(ours) == LIMIT and ours == theirs,
        f"The {LIMIT} lines are ClickHouse's for the one file, with {UNCACHED_COPIES} times its"
        f" counts. ClickHouse estimates {distinct / 1e6:.3g} million distinct URLs.",
        "ClickHouse finds other lines or counts.",
    )

    cached_bytes = bench.shorten(CACHED_BYTES)
    shell(f"cat {LARGE} > /dev/null", bench.directory)
    cached = [f"`{top}`, from the page cache", decimal_size(cached_bytes)]
    rows = [*ranks, *reads, cached + bench.run(f"{top} {LARGE}")]
    bench.publish("top-100", table(["Job", "Input", *FIGURES], rows), finding, ["clickhouse"])


def first_100(bench: Bench) -> None:
    vocabulary = bench.scaled(VOCABULARY)
    input_bytes = bench.generate("words", LARGE_BYTES, f"--skew 1 --distinct {vocabulary}")
    even = "linemill generate words 64K --skew 0"
    # The small file holds words of the large file, new words twice, words of the same vocabulary
    # that the large file may lack, and new words once.
    new = f"{even} --distinct {10**15}"
    parts = f"tail -n 1000 {LARGE}; {new}; {new}; {even} --distinct {vocabulary}; {new} --seed 2"
    shell(f"{{ {parts}; }} > {SMALL}", bench.directory)

    rows, answers = [], []
    for place, files in {"first": f"{SMALL} {REPEATED}", "last": f"{REPEATED} {SMALL}"}.items():
        cells = bench.run(f"first --words {files}")
        rows.append([place, decimal_size(COPIES * input_bytes), *cells])
        answers.append(bench.answer().strip())

    bench.say("grouping the words in ClickHouse")
    distinct, shared = oracle.shared_words(LARGE, SMALL, bench.directory)
    words = (bench.directory / SMALL).read_text().split()
    new_words = Counter(word for word in words if word not in shared)
    singles = [word for word, count in new_words.items() if count == 1]
    findings = [
        f"The large file has {distinct:,} distinct words, by an exact `GROUP BY` in ClickHouse.",
        f"It has {len(shared):,} of the small file's {len(set(words)):,} distinct words;"
        f" of the others, {len(new_words) - len(singles):,} repeat and {len(singles):,} are"
        " single.",
        bench.check(
            answers == [singles[0]] * 2,
            f"Both runs print the first of those, which is word {words.index(singles[0]) + 1:,}"
            " of the small file.",
            f"The first of those is `{singles[0]}`, but the runs print {answers}.",
        ),
    ]
    figures = table(["The small file comes", "Input", *FIGURES], rows)
    bench.publish("first-100", figures, " ".join(findings), ["clickhouse"])


def sort_10(bench: Bench) -> None:
    input_bytes = bench.generate("rows", ROWS_BYTES)
    cells = bench.run(f"sort {ROW_KEYS} {LARGE}", SORT_CAP)
    bench.say("checking with GNU sort and ClickHouse")
    order = subprocess.Popen(["sort", "-c", *ROW_KEYS.split(), ANSWER], cwd=bench.directory)
    with order:
        before, after = (oracle.content_digest(file, bench.directory) for file in (LARGE, ANSWER))
    (bench.directory / ANSWER).unlink()
    findings = [
        bench.check(order.returncode == 0, "GNU `sort -c` accepts the order.", "It is unsorted."),
        bench.check(
            before == after,
            f"In ClickHouse, input and output both have {before[0]:,} lines, and the same sum of"
            " their 64-bit hashes.",
            "The output has other lines than the input.",
        ),
    ]
    row = [f"`sort {ROW_KEYS}`", decimal_size(input_bytes), *cells]
    figures = table(["Job", "Input", *FIGURES], [row])
    bench.publish("sort-10", figures, " ".join(findings), ["gnu", "clickhouse"])


def run(parts: list[str], scale: float, log: Path, work: Path, pages: Path) -> bool:
    """Runs `parts`. Returns False if linemill fails, exceeds its cap or fails a check."""
    needed, free = round(scale * max(PARTS[part] for part in parts)), shutil.disk_usage(work).free
    if free < needed:
        have = f"{work.parent} has {decimal_size(free)} free"
        raise SystemExit(f"{have}, and this needs {decimal_size(needed)}; see --dir")
    steps = {"top-100": top_100, "growth": growth, "first-100": first_100, "sort-10": sort_10}
    with tempfile.TemporaryDirectory(dir=work) as directory:
        bench = Bench(Path(directory), pages, log, scale)
        for part, step in steps.items():
            if part in parts:
                step(bench)
    return bench.passed
