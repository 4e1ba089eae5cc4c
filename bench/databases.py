"""Prints a database's answer to `linemill top`. Each gets a process, so that it can be measured.

Usage: databases.py NAME LIMIT FILE [MEBIBYTES]
"""

import sys
from collections.abc import Iterable

Rows = Iterable[tuple[int, str]]

# No workload holds this byte, so a CSV reader takes each line as one field.
NO_SEPARATOR = "\x1f"


def ask_duckdb(limit: int, file: str, mebibytes: str | None = None) -> Rows:
    import duckdb

    connection = duckdb.connect()
    connection.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")
    if mebibytes:
        connection.execute(f"SET memory_limit = '{mebibytes}MiB'")
    query = """
        SELECT count(*) AS lines, line
        FROM read_csv(?, columns = {line: 'TEXT'}, sep = ?, quote = '', auto_detect = false)
        GROUP BY line ORDER BY lines DESC, line LIMIT ?"""
    return list(connection.execute(query, [file, NO_SEPARATOR, limit]).fetchall())


def ask_clickhouse(limit: int, file: str) -> Rows:
    import chdb

    query = f"""
        SELECT count() AS lines, line FROM file('{file}', LineAsString)
        GROUP BY line ORDER BY lines DESC, line LIMIT {limit}"""
    rows = (row.split("\t") for row in chdb.query(query, "TSVRaw").data().splitlines())
    return [(int(count), line) for count, line in rows]


def ask_polars(limit: int, file: str) -> Rows:
    import polars

    lines = polars.scan_csv(
        file,
        schema={"line": polars.String},
        has_header=False,
        separator=NO_SEPARATOR,
        quote_char=None,
    )
    ranked = lines.group_by("line").len().sort("len", "line", descending=[True, False])
    return [(count, line) for line, count in ranked.head(limit).collect(engine="streaming").rows()]


if __name__ == "__main__":
    name, limit, *arguments = sys.argv[1:]
    for count, line in globals()[f"ask_{name}"](int(limit), *arguments):
        print(count, line, sep="\t")
