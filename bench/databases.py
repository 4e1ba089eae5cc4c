"""Writes a database's answer to a job. Each gets a process, so that it can be measured.

Usage: databases.py NAME JOB [MEBIBYTES]
"""

import sys

from jobs import ANSWER, FILE, LIMIT

# No workload holds this byte, so a CSV reader takes each line as one field.
NO_SEPARATOR = "\x1f"
ORDER = {"top": f"lines DESC, line LIMIT {LIMIT}", "count": "line"}


def ask_duckdb(job: str, mebibytes: str | None = None) -> None:
    import duckdb

    connection = duckdb.connect()
    connection.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")
    if mebibytes:
        connection.execute(f"SET memory_limit = '{mebibytes}MiB'")
    connection.execute(f"""
        COPY (
            SELECT count(*) AS lines, line
            FROM read_csv(
                '{FILE}', columns = {{line: 'TEXT'}}, sep = '{NO_SEPARATOR}', quote = '',
                auto_detect = false
            )
            GROUP BY line ORDER BY {ORDER[job]}
        ) TO '{ANSWER}' (FORMAT csv, HEADER false, DELIMITER '\t')""")


def ask_clickhouse(job: str) -> None:
    import chdb

    chdb.query(f"""
        SELECT count() AS lines, line FROM file('{FILE}', LineAsString)
        GROUP BY line ORDER BY {ORDER[job]} INTO OUTFILE '{ANSWER}' FORMAT TSVRaw""")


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
