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
LOOKUPS = 100
COMBINED = """'%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i"'"""

DATABASES = {"duckdb": "DuckDB", "clickhouse": "ClickHouse", "polars": "Polars"}
PEERS = ["wc", "gnu", "awk", "rg", "xan", *DATABASES]

# The workloads of each job. The chart and the section on threads use the first.
JOBS = {
    "top": ["skewed", "few", "even", "unique"],
    "top-field": ["csv", "json", "log"],
    "count": ["skewed"],
    "first": ["late"],
    "dedup": ["skewed"],
    "subtract": ["half"],
    "sort": ["skewed"],
    "sort-rows": ["rows"],
}
# These jobs have a table of peers too, but no place in the chart or the section on threads.
FURTHER_JOBS = {"ngrams": ["text"]}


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
        """The key of this case's result. Sections that need the same command share one result."""
        return f"{self.workload}: {self.command}"


def arguments(job: str, workload: str, file: str = FILE) -> str:
    return {
        "top": f"top -n {LIMIT} {file}",
        "top-field": f"top -n {LIMIT} --{workload} -f path {file}",
        "ngrams": f"top -n {LIMIT} --tokens blanks --ngram 3 {file}",
        "first": f"first --words {file}",
        "subtract": f"subtract {file} {OTHER}",
        "sort-rows": f"sort {ROW_KEYS} {file}",
    }.get(job, f"{job} {file}")


def ours(job: str, workload: str, cap: int = CAP, threads: int = CORES, flags: str = "") -> Case:
    command = f"linemill {arguments(job, workload)} --memory {cap}M --threads {threads}{flags}"
    return Case(workload, job, "linemill", "linemill", f"{command} > {ANSWER}", cap)


def contest(job: str, workload: str) -> list[Case]:
    """Returns the cases of linemill and of every peer that can do the job."""
    cases = [ours(job, workload), *peers(job, workload)]
    if job == "top":
        piped = f"cat {FILE} | linemill {arguments(job, workload, '-')} --memory {CAP}M > {ANSWER}"
        cases.insert(1, Case(workload, job, "linemill", "linemill, from a pipe", piped, CAP))
    if job.startswith("top"):
        cases.insert(0, Case(workload, None, "wc", "`wc -l`", f"wc -l {FILE} > {ANSWER}"))
    return cases


def peers(job: str, workload: str) -> list[Case]:
    def peer(tool: str, label: str, command: str, mebibytes: int | None = None) -> Case:
        return Case(workload, job, tool, label, f"{command} > {ANSWER}", mebibytes)

    def gnu(label: str, command: str) -> Case:
        return peer("gnu", label, command, GNU_BUFFER)

    sort = f"sort -S {GNU_BUFFER}M"
    # Unlike head, sed reads to the end, so that no stage fails on a closed pipe.
    rank = f"uniq -c | {sort} -s -k1,1nr | sed -n 1,{LIMIT}p"
    number = "awk '{ print NR, $0 }'"
    cases = []
    match job, workload:
        case "top", _:
            cases = [gnu("GNU `sort` and `uniq`", f"{sort} {FILE} | {rank}")]
        case "top-field", "log":
            return [gnu("GNU pipeline", f"awk '{{ print $7 }}' {FILE} | {sort} | {rank}")]
        case "top-field", "csv" if shutil.which("xan"):
            counts = f"xan frequency --select path --limit {LIMIT} --no-extra {FILE}"
            cases = [peer("xan", "xan", f"{counts} | awk -F, 'NR > 1 {{ print $3, $2 }}'")]
        case "count", _:
            cases = [gnu("GNU `sort` and `uniq`", f"{sort} {FILE} | uniq -c")]
        case "first", _:
            lone = f"tr -s ' ' '\\n' < {FILE} | {number} | {sort} -s -k2,2 | uniq -u -f1"
            cases = [gnu("GNU pipeline", f"{lone} | {sort} -n | sed -n '1s/.* //p'")]
        case "dedup", _:
            kept = f"{number} {FILE} | {sort} -t' ' -u -k2"
            cases = [
                gnu("GNU pipeline", f"{kept} | {sort} -n | cut -d' ' -f2-"),
                peer("awk", "`awk`", f"$AWK '!seen[$0]++' {FILE}"),
            ]
        case "subtract", _:
            program = "NR == FNR { known[$0]; next } !($0 in known)"
            cases = [peer("awk", "`awk`", f"$AWK '{program}' {OTHER} {FILE}")]
        case "sort", _:
            # A larger buffer can make GNU sort slower, so it also runs with one of linemill's cap.
            small = peer("gnu", "GNU `sort`, small buffer", f"sort -S {CAP}M {FILE}", CAP)
            cases = [gnu("GNU `sort`", f"{sort} {FILE}"), small]
        case "sort-rows", _:
            cases = [gnu("GNU `sort`", f"{sort} {ROW_KEYS} {FILE}")]
    query = f"top-{workload}" if job == "top-field" else job
    return cases + databases(workload, job, query)


def databases(workload: str, job: str | None, query: str) -> list[Case]:
    return [
        Case(workload, job, tool, label, f'"$PYTHON" "$BENCH/databases.py" {tool} {query}')
        for tool, label in DATABASES.items()
    ]


def log_pairs() -> list[tuple[Case, Case]]:
    """Returns each way to read a log with the case that it is measured against."""

    def case(job: str | None, label: str, words: str, workload: str = "log") -> Case:
        command = f"linemill {words} {FILE} --memory {CAP}M > {ANSWER}"
        return Case(workload, job, "linemill", label, command, CAP)

    def peer(job: str | None, tool: str, label: str, command: str) -> Case:
        return Case("log", job, tool, label, f"{command} {FILE} > {ANSWER}")

    def formats(field: str) -> tuple[Case, Case]:
        words, job = f"top -f {field}", f"top-{field}"
        label = f"`{words}`, with the combined format as a `--log-format`"
        return (
            case(job, label, f"{words} --log-format {COMBINED}"),
            case(job, "with `--log`", f"{words} --log"),
        )

    def counts(fields: str) -> Case:
        return case(None, f"`count --log -f {fields}`", f"count --log -f {fields}")

    errors = "select --log --where status=500"
    select = case("select", f"`{errors}`", errors)
    return [
        formats("ip"),
        formats("path"),
        formats("agent"),
        (counts("time:5m"), counts("status")),
        (counts("time:5m,status"), counts("method,status")),
        # ripgrep also prints the lines that have 500 as their size.
        (select, peer(None, "rg", "`rg ' 500 '`", "rg ' 500 '")),
        (select, peer("select", "awk", "`awk '$9 == 500'`", "$AWK '$9 == 500'")),
        (
            case(None, "`top --logfmt -f path`", "top --logfmt -f path", "logfmt"),
            case(None, "`top --json -f path`", "top --json -f path", "json"),
        ),
    ]


def unchecked(workload: str, words: str, inputs: str = FILE) -> Case:
    """Returns a case of linemill whose answer is compared with no other."""
    command = f"linemill {words} {inputs} --memory {CAP}M > {ANSWER}"
    return Case(workload, None, "linemill", f"`{words}`", command, CAP)


def record_pairs() -> list[tuple[Case, Case]]:
    """Returns each job that joins, shuffles or samples with the case that it is set against."""

    def peer(workload: str, tool: str, label: str, command: str) -> Case:
        return Case(workload, None, tool, label, f"{command} > {ANSWER}")

    sort = f"sort -S {GNU_BUFFER}M"
    sorts_and_join = f"{sort} {OTHER} > sorted && {sort} {FILE} | join - sorted"
    reading = peer("skewed", "wc", "`wc -l`", f"wc -l {FILE}")
    return [
        (
            unchecked("half", "join", f"{FILE} {OTHER}"),
            peer("half", "gnu", "GNU `sort` twice and `join`", sorts_and_join),
        ),
        (
            unchecked("skewed", "shuffle --seed 1"),
            peer("skewed", "gnu", "GNU `shuf`", f"shuf {FILE}"),
        ),
        (unchecked("skewed", "shuffle --seed 1 -n 1000"), reading),
        (unchecked("skewed", "sort --limit 1000"), reading),
    ]


def token_pairs() -> list[tuple[Case, Case]]:
    """Returns each job on tokens with the job on plain words that it is set against."""

    jobs = [
        unchecked("text", "top --tokens words -i"),
        unchecked("text", "subtract --tokens words -i --ngram 13", f"{FILE} {OTHER}"),
    ]
    return [(job, unchecked("text", "top --words")) for job in jobs]


def container_pairs() -> list[tuple[Case, Case]]:
    """Returns each job on Parquet with each database, and each archive with its member alone."""

    def case(workload: str, job: str, label: str, words: str) -> Case:
        command = f"linemill top -n {LIMIT} {words} --memory {CAP}M > {ANSWER}"
        return Case(workload, job, "linemill", label, command, CAP)

    def archive(kind: str, label: str) -> tuple[Case, Case]:
        alone = case(kind, "top", "its member in gzip", OTHER)
        return case(kind, "top", f"`top` of {label}", FILE), alone

    top = case("parquet", "top-field", "`top -f path`", f"-f path {FILE}")
    # The tools round a mean differently.
    means = unchecked("parquet", "summarize -f status -a count,mean:bytes")
    return [
        *((top, peer) for peer in databases("parquet", "top-field", "top-parquet")),
        *((means, peer) for peer in databases("parquet", None, "means")),
        archive("tar", "a `.tar.gz`"),
        archive("zip", "a `.zip`"),
    ]


def tally_cases() -> list[Case]:
    """Returns the cases that use a tally. The first case saves the tally that the others read."""
    memory = f"--memory {CAP}M"
    keys = f"head -n {LOOKUPS} {FILE}"
    steps = [
        ("Count and save", None, f"count {FILE} {memory} --save {ANSWER} && ln -f {ANSWER} tally"),
        ("Merge two such tallies", None, f"count tally tally {memory} --save {ANSWER}"),
        ("`count` of the tally", "count", f"count tally {memory} > {ANSWER}"),
        ("`top` of the tally", "top", f"top -n {LIMIT} tally {memory} > {ANSWER}"),
    ]
    lookups = f"{keys} | xargs -n 1 linemill lookup tally > {ANSWER}"
    return [
        *(
            Case("skewed", job, "linemill", label, f"linemill {command}", CAP)
            for label, job, command in steps
        ),
        Case("skewed", None, "linemill", f"{LOOKUPS} runs of `lookup`", lookups, CAP),
    ]
