"""Each tool's command for each job. A command reads FILE and leaves its rows in ANSWER."""

import os
import shutil
from dataclasses import dataclass

from workloads import FILE, OTHER

ANSWER = "answer"
LIMIT = 100
ROW_KEYS = "-t. -k2 -k1,1n"
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

CAP = 64
GNU_BUFFER = 1024

DATABASES = {"duckdb": "DuckDB", "clickhouse": "ClickHouse", "polars": "Polars"}
DECODERS = {"gz": "gzip", "zst": "zstd", "lz4": "lz4", "xz": "xz", "bz2": "bzip2"}
PEERS = ["wc", "gnu", "awk", "rg", "xan", *DECODERS.values(), *DATABASES]

# The words of linemill for each job. For a job that is missing here, they are its name.
WORDS = {
    "top": f"top -n {LIMIT}",
    "top-field": f"top -n {LIMIT} -f path",
    "top-sum": f"top -n {LIMIT} -f path --sum bytes",
    "means": "summarize -f status -a count,mean:bytes",
    "percentiles": "summarize -f status -a median:bytes,p95:bytes",
    "distinct": f"summarize -f path -a distinct:ip -n {LIMIT}",
    "ngrams": f"top -n {LIMIT} --tokens blanks --ngram 3",
    "first": "first --words",
    "shuffle": "shuffle --seed 1",
    "sort-rows": f"sort {ROW_KEYS}",
}
SYNTAXES = ("csv", "json", "log")
JOBS_OF_TWO_FILES = ("subtract", "join")


@dataclass(frozen=True)
class Case:
    workload: str
    # All cases of one job and workload must give the same answer. A case with None is not compared.
    job: str | None
    tool: str
    label: str
    command: str
    # The memory that the tool is told to use.
    mebibytes: int | None = None

    @property
    def key(self) -> str:
        """The key of this case's result. Contests that need the same command share its runs."""
        return f"{self.workload}: {self.command}"


def linemill(workload: str, job: str | None, label: str, words: str, cap: int = CAP) -> Case:
    command = f"linemill {words} --memory {cap}M > {ANSWER}"
    return Case(workload, job, "linemill", label, command, cap)


def peer(workload: str, job: str | None, tool: str, label: str, command: str) -> Case:
    return Case(workload, job, tool, label, f"{command} > {ANSWER}")


def words_of(job: str, workload: str) -> str:
    return WORDS.get(job, job) + (f" --{workload}" if workload in SYNTAXES else "")


def inputs_of(words: str) -> str:
    return f"{FILE} {OTHER}" if words.startswith(JOBS_OF_TWO_FILES) else FILE


def ours(job: str, workload: str, label: str = "linemill", flags: str = "", cap: int = CAP) -> Case:
    words = f"{words_of(job, workload)} {inputs_of(job)} {flags}".strip()
    return linemill(workload, job, label, words, cap)


def piped_top(workload: str) -> Case:
    command = f"cat {FILE} | linemill {WORDS['top']} --memory {CAP}M > {ANSWER}"
    return Case(workload, "top", "linemill", "linemill, from a pipe", command, CAP)


def reading(workload: str) -> Case:
    return peer(workload, None, "wc", "`wc -l`, which only reads", f"wc -l {FILE}")


def unix_tools(job: str, workload: str) -> list[Case]:
    def gnu(label: str, command: str) -> Case:
        return peer(workload, job, "gnu", label, command)

    def awk(program: str, files: str) -> Case:
        return peer(workload, job, "awk", "`awk`", f"$AWK '{program}' {files}")

    sort = f"sort -S {GNU_BUFFER}M"
    # Unlike head, sed reads to the end, so that no stage fails on a closed pipe.
    rank = f"uniq -c | {sort} -s -k1,1nr | sed -n 1,{LIMIT}p"
    number = "awk '{ print NR, $0 }'"
    match job, workload:
        case "top", _:
            return [gnu("GNU `sort` and `uniq`", f"{sort} {FILE} | {rank}")]
        case "top-field", "log":
            return [gnu("GNU pipeline", f"awk '{{ print $7 }}' {FILE} | {sort} | {rank}")]
        case "top-field", "csv" if shutil.which("xan"):
            counts = f"xan frequency --select path --limit {LIMIT} --no-extra {FILE}"
            command = f"{counts} | awk -F, 'NR > 1 {{ print $3, $2 }}'"
            return [peer(workload, job, "xan", "xan", command)]
        case "count", _:
            return [gnu("GNU `sort` and `uniq`", f"{sort} {FILE} | uniq -c")]
        case "first", _:
            lone = f"tr -s ' ' '\\n' < {FILE} | {number} | {sort} -s -k2,2 | uniq -u -f1"
            return [gnu("GNU pipeline", f"{lone} | {sort} -n | sed -n '1s/.* //p'")]
        case "dedup", _:
            kept = f"{number} {FILE} | {sort} -t' ' -u -k2"
            pipeline = gnu("GNU pipeline", f"{kept} | {sort} -n | cut -d' ' -f2-")
            return [pipeline, awk("!seen[$0]++", FILE)]
        case "subtract", _:
            return [awk("NR == FNR { known[$0]; next } !($0 in known)", f"{OTHER} {FILE}")]
        case "join", _:
            other = f'{sort} {OTHER} > "$TMPDIR/sorted"'
            both = f'{other} && {sort} {FILE} | join - "$TMPDIR/sorted"'
            return [gnu("GNU `sort` and `join`", both)]
        case "shuffle", _:
            return [gnu("GNU `shuf`", f"shuf {FILE}")]
        case "sort", _:
            # A larger buffer can make GNU sort slower, so it also runs with one of linemill's cap.
            small = gnu(f"GNU `sort -S {CAP}M`", f"sort -S {CAP}M {FILE}")
            return [gnu("GNU `sort`", f"{sort} {FILE}"), small]
        case "sort-rows", _:
            return [gnu("GNU `sort`", f"{sort} {ROW_KEYS} {FILE}")]
    return []


def database(tool: str, job: str, workload: str, file: str = FILE) -> Case:
    command = f'"$PYTHON" "$BENCH/databases.py" {tool} {job} {workload} {file}'
    return Case(workload, job, tool, DATABASES[tool], command)


def peers(job: str, workload: str) -> list[Case]:
    """Returns the case of every other tool that can do the job."""
    databases = [] if workload == "log" else [database(tool, job, workload) for tool in DATABASES]
    return unix_tools(job, workload) + databases
