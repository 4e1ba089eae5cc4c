"""The workloads of the benchmark, and each tool's command for each job."""

import shlex
import sys
from pathlib import Path

FILE = "lines.txt"
OTHER = "other.txt"
ANSWER = "answer"
BASELINE = "wc"
DECODER = "decoder"
LIMIT = 100
LIST_BYTES = 10**7
SORTS = {"sort": "sort", "sort-rows": "sort -t. -k2 -k1,1n"}

DATABASES = shlex.join([sys.executable, str(Path(__file__).resolve().with_name("databases.py"))])

USUAL_WORKLOADS = {
    "top": ["skewed", "few", "even", "unique"],
    "count": ["skewed", "few", "even", "short"],
    "first": ["early", "late"],
    "dedup": ["skewed", "few", "even", "unique"],
    "subtract": ["list", "half"],
    "sort": ["skewed", "short", "ascending", "descending", "equal", "prefixed"],
    "sort-rows": ["rows"],
    "top-field": ["log", "csv", "json", "gzip", "zstd"],
}

# The records of a web log, in other syntaxes.
COLUMNS = ["ip", "user", "time", "method", "path", "status", "bytes", "referer", "agent"]
CSV_RECORD = '%s,%s,%s,%s,%s,%s,%s,%s,"%s"'
JSON_MEMBERS = [
    f'"{name}":%s' if name in ("status", "bytes") else f'"{name}":"%s"' for name in COLUMNS
]


def workloads(size: int, seed: int, own_log: Path | None = None) -> dict[str, str]:
    """Commands that print `size` bytes of each workload, or the records of a log of that size."""
    log = f"linemill generate log {size} --seed {seed}"
    if own_log:
        log = shlex.join(["cat", str(own_log.resolve())])
    urls = f"linemill generate urls {size} --seed {seed}"
    short_lines = size // 14
    words = f"linemill generate words {size // 2} --seed {seed} --skew 0 --distinct {10**9}"
    return {
        "skewed": f"{urls} --skew 0.8",
        "few": f"{urls} --skew 0.8 --distinct 100000",
        "even": f"{urls} --skew 0",
        "unique": f"{urls} --skew 0 --distinct {10**18}",
        # The 13 characters that end a URL tell it from all others.
        "short": f"linemill generate urls {size * 8} --seed {seed} --skew 0"
        f" --distinct {short_lines} | cut -d= -f2 | head -n {short_lines}",
        # Every word comes again in the second half, but for one.
        "early": f"{{ {words} | sed '10000s/$/ lone/'; {words}; }}",
        "late": f"{{ {words}; echo lone; {words}; }}",
        "list": f"{urls} --skew 0.8 | {copy_aside(max(1, size // LIST_BYTES))}",
        "half": f"{urls} --skew 0 | {copy_aside(2)}",
        "rows": f"linemill generate rows {size} --seed {seed}",
        "ascending": f"{urls} --skew 0 | linemill sort",
        "descending": f"{urls} --skew 0 | linemill sort -r",
        "equal": f"{urls} --distinct 1",
        "prefixed": f"linemill generate urls {size // 14} --seed {seed} --skew 0"
        f" | sed 's/^/{'x' * 1000}/'",
        "log": log,
        "csv": f"{{ echo {','.join(COLUMNS)}; {log} | {rewrite_log(CSV_RECORD)}; }}",
        "json": f"{log} | {rewrite_log('{' + ','.join(JSON_MEMBERS) + '}')}",
        "gzip": f"{log} | gzip",
        "zstd": f"{log} | zstd",
    }


def rewrite_log(record: str) -> str:
    """A filter that prints the COLUMNS of each line of a combined log in the format `record`."""
    parts = 'split($1, a, " "); split($2, r, " "); split($3, s, " ")'
    values = 'a[1], a[3], substr(a[4], 2) " " substr(a[5], 1, 5), r[1], r[2], s[1], s[2], $4, $6'
    program = f'{{ {parts}; printf record "\\n", {values} }}'
    return shlex.join(["awk", '-F"', "-v", f"record={record}", program])


def copy_aside(step: int) -> str:
    """A filter that passes all lines on, and writes one in `step` to OTHER too."""
    return f"awk '1; NR % {step} == 0 {{ print > \"{OTHER}\" }}'"


def commands(job: str, workload: str, mebibytes: int) -> dict[str, str]:
    """Commands that read FILE and leave their rows in ANSWER."""
    if job == "top-field":
        return field_commands(workload, mebibytes)
    ours = f"linemill {SORTS.get(job, job)} --memory {mebibytes}M"
    ours += {"top": f" -n {LIMIT}", "first": " --words"}.get(job, "")
    other = OTHER if job == "subtract" else ""
    resumable = {"linemill-checkpoint": f"{ours} {FILE} --checkpoint kept > {ANSWER}"}
    return {
        BASELINE: f"wc -l {FILE} > {ANSWER}",
        "linemill": f"{ours} {FILE} {other} > {ANSWER}",
        **({} if job in ("dedup", "subtract") else resumable),
        "linemill-pipe": f"cat {FILE} | {ours} - {other} > {ANSWER}",
        **peers(job, mebibytes),
    }


def field_commands(workload: str, mebibytes: int) -> dict[str, str]:
    syntax = workload if workload in ("csv", "json") else "log"
    ours = f"linemill top -n {LIMIT} --{syntax} -f path --memory {mebibytes}M"
    tools = {BASELINE: f"wc -l {FILE} > {ANSWER}", "linemill": f"{ours} {FILE} > {ANSWER}"}
    if workload == "log":
        sort = f"sort -S {mebibytes}M"
        counts = f"awk '{{ print $7 }}' {FILE} | {sort} | uniq -c"
        tools["gnu"] = f"{counts} | {sort} -s -k1,1nr | sed -n 1,{LIMIT}p > {ANSWER}"
    elif syntax == "log":
        tools[DECODER] = f"{workload} -dc < {FILE} > /dev/null; : > {ANSWER}"
    else:
        tools["duckdb"] = f"{DATABASES} duckdb top-{syntax}"
    if workload == "csv":
        counts = f"xan frequency --select path --limit {LIMIT} --no-extra {FILE}"
        tools["xan"] = f"{counts} | awk -F, 'NR > 1 {{ print $3, $2 }}' > {ANSWER}"
    return tools


def peers(job: str, mebibytes: int) -> dict[str, str]:
    """Unlike head, sed reads to the end, so that no stage fails on a closed pipe."""
    sort = f"sort -S {mebibytes}M"
    if job == "first":
        numbered = f"tr -s ' ' '\\n' < {FILE} | awk '{{ print NR, $0 }}'"
        lone = f"{numbered} | {sort} -s -k2,2 | uniq -u -f1"
        return {"gnu": f"{lone} | {sort} -n | sed -n '1s/.* //p' > {ANSWER}"}
    if job == "dedup":
        numbered = f"awk '{{ print NR, $0 }}' {FILE}"
        return {
            "gnu": f"{numbered} | {sort} -t' ' -u -k2 | {sort} -n | cut -d' ' -f2- > {ANSWER}",
            "awk": f"awk '!seen[$0]++' {FILE} > {ANSWER}",
        }
    if job == "subtract":
        program = "NR == FNR { known[$0]; next } !($0 in known)"
        return {"awk": f"awk '{program}' {OTHER} {FILE} > {ANSWER}"}
    gnu, databases = f"{sort} {FILE} | uniq -c", ["duckdb", "clickhouse"]
    if job in SORTS:
        gnu = f"{SORTS[job]} -S {mebibytes}M {FILE}"
    if job == "top":
        gnu += f" | {sort} -s -k1,1nr | sed -n 1,{LIMIT}p"
        databases.append("polars")
    return {
        "gnu": f"{gnu} > {ANSWER}",
        "duckdb-capped": f"{DATABASES} duckdb {job} {mebibytes}",
        **{name: f"{DATABASES} {name} {job}" for name in databases},
    }
