"""The generated inputs."""

import shlex

FILE = "lines.txt"
OTHER = "other.txt"
MEMBER = "member"
SEED = 1
TEST_SET_BYTES = 5_000_000
# Two workloads are a fifth of the usual size: the databases' tables of all trigrams take many
# times the size of the text, and xz takes minutes to compress.
PARTS_PER_SMALL = 5

# The CSV, JSON and logfmt workloads hold the records of a web log, with these columns.
COLUMNS = ["ip", "user", "time", "method", "path", "status", "bytes", "referer", "agent"]
CSV_RECORD = '%s,%s,%s,%s,%s,%s,%s,%s,"%s"'
JSON_MEMBERS = [
    f'"{name}":%s' if name in ("status", "bytes") else f'"{name}":"%s"' for name in COLUMNS
]
LOGFMT_PAIRS = [f'{name}="%s"' if name in ("time", "agent") else f"{name}=%s" for name in COLUMNS]


def workloads(size: int, seed: int = SEED) -> dict[str, str]:
    """Returns the shell command that prints `size` bytes of each workload.

    The CSV, JSON, logfmt and Parquet workloads instead have the records of a log of that size, and
    `text` and `compressed` are smaller. A command may write further files beside FILE.
    """
    log = f"linemill generate log {size} --seed {seed}"
    urls = f"linemill generate urls {size} --seed {seed}"
    words = f"linemill generate words {size // 2} --seed {seed} --skew 0 --distinct {10**9}"
    # The other file is a test set: 5 MB of other text, and some lines of this one.
    quoting = f"awk '1; NR % 10000 == 0 {{ print > \"{OTHER}\" }}'"
    quote_some = f"{quoting}; {text(TEST_SET_BYTES, seed + 1)} >> {OTHER}"
    csv = f"{{ echo {','.join(COLUMNS)}; {log} | {rewrite_log(CSV_RECORD)}; }}"
    json = f"{log} | {rewrite_log('{' + ','.join(JSON_MEMBERS) + '}')}"
    convert = f'{csv} > {MEMBER} && "$PYTHON" "$BENCH/databases.py" duckdb to-parquet csv {MEMBER}'
    small = size // PARTS_PER_SMALL
    packing = [
        f"linemill generate urls {small} --seed {seed} --skew 0.8 > {MEMBER}",
        # With several threads, xz writes blocks that can be decoded apart.
        f"gzip -k {MEMBER}; zstd -q {MEMBER}; xz -1 -T0 -k {MEMBER}; bzip2 -k {MEMBER}",
        f"lz4 -q {MEMBER} {MEMBER}.lz4; tar -czf {MEMBER}.tar.gz {MEMBER}",
        f'"$PYTHON" -m zipfile -c {MEMBER}.zip {MEMBER}',
    ]
    return {
        "skewed": f"{urls} --skew 0.8",
        "few": f"{urls} --skew 0.8 --distinct 100000",
        "even": f"{urls} --skew 0",
        "unique": f"{urls} --skew 0 --distinct {10**18}",
        # Every word except "lone" comes again in the second half.
        "late": f"{{ {words}; echo lone; {words}; }}",
        "half": f"{urls} --skew 0 | awk '1; NR % 2 == 0 {{ print > \"{OTHER}\" }}'",
        "text": f"{{ {text(small, seed)} | {quote_some}; }}",
        "rows": f"linemill generate rows {size} --seed {seed}",
        "log": log,
        "csv": csv,
        "json": json,
        "logfmt": f"{json} > {OTHER}; {log} | {rewrite_log(' '.join(LOGFMT_PAIRS))}",
        "parquet": f"{convert} && rm {MEMBER} && cat table.parquet",
        "compressed": f"{'; '.join(packing)}; cat {MEMBER}",
    }


def text(size: int, seed: int) -> str:
    """Returns a command that prints documents, whose words are about as skewed as in prose."""
    words = f"linemill generate words {size} --seed {seed} --skew 1 --distinct 1000000"
    return f"{words} | paste -d' ' {' '.join('-' * 32)} | sed 's/ *$//'"


def rewrite_log(record: str) -> str:
    """Returns a command that prints each combined log line's COLUMNS in the format `record`."""
    parts = 'split($1, a, " "); split($2, r, " "); split($3, s, " ")'
    values = 'a[1], a[3], substr(a[4], 2) " " substr(a[5], 1, 5), r[1], r[2], s[1], s[2], $4, $6'
    program = f'{{ {parts}; printf record "\\n", {values} }}'
    return shlex.join(["awk", '-F"', "-v", f"record={record}", program])
