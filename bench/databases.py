"""Writes a database's answer to a job. Each gets a process, so that it can be measured.

Usage: databases.py NAME JOB [MEBIBYTES]
"""

import sys

from jobs import ANSWER, FILE, LIMIT

# No workload holds this byte, so a CSV reader takes each line as one field.
NO_SEPARATOR = "\x1f"
COUNTS = "SELECT count(*) AS lines, line FROM {} GROUP BY line"
DOT = "position('.' IN line)"
QUERIES = {
    "top": f"{COUNTS} ORDER BY lines DESC, line LIMIT {LIMIT}",
    "count": f"{COUNTS} ORDER BY line",
    "sort": "SELECT line FROM {} ORDER BY line",
    "sort-rows": f"SELECT line FROM {{}} ORDER BY substr(line, {DOT} + 1),"
    f" CAST(substr(line, 1, {DOT} - 1) AS BIGINT)",
}


def ask_duckdb(job: str, mebibytes: str | None = None) -> None:
    import duckdb

    connection = duckdb.connect()
    connection.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")
    if mebibytes:
        connection.execute(f"SET memory_limit = '{mebibytes}MiB'")
    job, _, syntax = job.partition("-") if job.startswith("top") else (job, "", "")
    lines = f"""read_csv(
        '{FILE}', columns = {{line: 'TEXT'}}, sep = '{NO_SEPARATOR}', quote = '',
        auto_detect = false
    )"""
    paths = f"(SELECT path AS line FROM read_{syntax}('{FILE}'))"
    query = QUERIES[job].format(paths if syntax else lines)
    connection.execute(f"COPY ({query}) TO '{ANSWER}' (FORMAT csv, HEADER false, DELIMITER '\t')")


def ask_clickhouse(job: str) -> None:
    import chdb

    query = QUERIES[job].format(f"file('{FILE}', LineAsString)")
    chdb.query(f"{query} INTO OUTFILE '{ANSWER}' FORMAT TSVRaw")


def ask_polars(job: str) -> None:
    import polars

    assert job == "top"
    lines = polars.scan_csv(
        FILE,
        schema={"line": polars.String},
        has_header=False,
        separator=NO_SEPARATOR,
        quote_char=None,
    )
    ranked = lines.group_by("line").len().sort("len", "line", descending=[True, False])
    rows = ranked.head(LIMIT).select("len", "line").collect(engine="streaming")
    rows.write_csv(ANSWER, include_header=False, separator="\t")


if __name__ == "__main__":
    globals()[f"ask_{sys.argv[1]}"](*sys.argv[2:])
