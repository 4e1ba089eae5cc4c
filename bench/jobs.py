"""The workloads of the benchmark, and each tool's command for each job."""

import shlex
import sys
from pathlib import Path

FILE = "lines.txt"
ANSWER = "answer"
BASELINE = "wc"
LIMIT = 100

DATABASES = shlex.join([sys.executable, str(Path(__file__).resolve().with_name("databases.py"))])

USUAL_WORKLOADS = {
    "top": ["skewed", "few", "even", "unique"],
    "count": ["skewed", "few", "even", "short"],
}


def workloads(size: int, seed: int) -> dict[str, str]:
    """Commands that print `size` bytes of each workload."""
    urls = f"linemill generate urls {size} --seed {seed}"
    short_lines = size // 14
    return {
        "skewed": f"{urls} --skew 0.8",
        "few": f"{urls} --skew 0.8 --distinct 100000",
        "even": f"{urls} --skew 0",
        "unique": f"{urls} --skew 0 --distinct {10**18}",
        # The 13 characters that end a URL tell it from all others.
        "short": f"linemill generate urls {size * 8} --seed {seed} --skew 0"
        f" --distinct {short_lines} | cut -d= -f2 | head -n {short_lines}",
    }


def commands(job: str, mebibytes: int) -> dict[str, str]:
    """Commands that read FILE and leave their rows in ANSWER."""
    sort = f"sort -S {mebibytes}M"
    ours, gnu = f"linemill {job} --memory {mebibytes}M", f"{sort} {FILE} | uniq -c"
    databases = ["duckdb", "clickhouse"]
    if job == "top":
        ours += f" -n {LIMIT}"
        # Unlike head, sed reads to the end, so that no stage fails on a closed pipe.
        gnu += f" | {sort} -s -k1,1nr | sed -n 1,{LIMIT}p"
        databases.append("polars")
    return {
        BASELINE: f"wc -l {FILE} > {ANSWER}",
        "linemill": f"{ours} {FILE} > {ANSWER}",
        "linemill-pipe": f"cat {FILE} | {ours} > {ANSWER}",
        "gnu": f"{gnu} > {ANSWER}",
        "duckdb-capped": f"{DATABASES} duckdb {job} {mebibytes}",
        **{name: f"{DATABASES} {name} {job}" for name in databases},
    }
