"""The workloads of the benchmark, and each tool's command for each job."""

import shlex
import sys
from pathlib import Path

FILE = "lines.txt"
OTHER = "other.txt"
ANSWER = "answer"
BASELINE = "wc"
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
}


def workloads(size: int, seed: int) -> dict[str, str]:
    """Commands that print `size` bytes of each workload."""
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
    }


def copy_aside(step: int) -> str:
    """A filter that passes all lines on, and writes one in `step` to OTHER too."""
    return f"awk '1; NR % {step} == 0 {{ print > \"{OTHER}\" }}'"


def commands(job: str, mebibytes: int) -> dict[str, str]:
    """Commands that read FILE and leave their rows in ANSWER."""
    ours = f"linemill {SORTS.get(job, job)} --memory {mebibytes}M"
    ours += {"top": f" -n {LIMIT}", "first": " --words"}.get(job, "")
    other = OTHER if job == "subtract" else ""
    return {
        BASELINE: f"wc -l {FILE} > {ANSWER}",
        "linemill": f"{ours} {FILE} {other} > {ANSWER}",
        "linemill-pipe": f"cat {FILE} | {ours} - {other} > {ANSWER}",
        **peers(job, mebibytes),
    }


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
