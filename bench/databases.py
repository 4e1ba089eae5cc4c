"""Writes a database's answer to a job. Each query has its own process, so that it can be measured.

Usage: databases.py NAME JOB
"""

import sys
import tempfile
from collections.abc import Callable

from jobs import ANSWER, LIMIT
from workloads import FILE, MEMBER, OTHER

# No workload holds this byte, so a CSV reader takes each line as one field.
NO_SEPARATOR = "\x1f"
DOT = "position('.' IN line)"


def common_queries(lines: str, csv: str, json: str, parquet: str, trigrams: str) -> dict[str, str]:
    def top(column: str, table: str) -> str:
        counts = f"SELECT count(*) AS n, {column} FROM {table} GROUP BY {column}"
        return f"{counts} ORDER BY n DESC, {column} LIMIT {LIMIT}"

    return {
        "top": top("line", lines),
        "top-csv": top("path", csv),
        "top-json": top("path", json),
        "top-parquet": top("path", parquet),
        "means": f"SELECT count(*), avg(bytes), status FROM {parquet} GROUP BY status",
        "ngrams": top("gram", f"({trigrams})"),
        "count": f"SELECT count(*), line FROM {lines} GROUP BY line ORDER BY line",
        "sort": f"SELECT line FROM {lines} ORDER BY line",
        "sort-rows": f"SELECT line FROM {lines} ORDER BY substr(line, {DOT} + 1),"
        f" CAST(substr(line, 1, {DOT} - 1) AS BIGINT)",
    }


def first_single(numbered_words: str) -> str:
    singles = f"SELECT word FROM ({numbered_words}) GROUP BY word HAVING count(*) = 1"
    return f"{singles} ORDER BY min(place) LIMIT 1"


def ask_duckdb(job: str) -> None:
    import duckdb

    def read(file: str) -> str:
        options = f"sep = '{NO_SEPARATOR}', quote = '', auto_detect = false"
        return f"read_csv('{file}', columns = {{line: 'TEXT'}}, {options})"

    numbered = f"(SELECT line, row_number() OVER () AS place FROM {read(FILE)})"
    words = f"SELECT unnest(string_split(line, ' ')) AS word FROM {read(FILE)}"
    joined = "[concat_ws(' ', w[i], w[i + 1], w[i + 2]) FOR i IN range(1, len(w) - 1)]"
    lists = f"SELECT string_split(line, ' ') AS w FROM {read(FILE)}"
    trigrams = f"SELECT unnest({joined}) AS gram FROM ({lists})"
    queries = common_queries(
        read(FILE),
        f"read_csv('{FILE}')",
        f"read_json('{FILE}')",
        f"read_parquet('{FILE}')",
        trigrams,
    ) | {
        "first": first_single(f"SELECT word, row_number() OVER () AS place FROM ({words})"),
        "dedup": f"SELECT line FROM {numbered} GROUP BY line ORDER BY min(place)",
        "subtract": f"SELECT line FROM {numbered} ANTI JOIN {read(OTHER)} USING (line)"
        " ORDER BY place",
    }
    connection = duckdb.connect(config={"temp_directory": tempfile.gettempdir()})
    connection.execute("SET enable_progress_bar = false")
    if job == "to-parquet":
        records = f"SELECT * FROM read_csv('{MEMBER}', nullstr = '-')"
        connection.execute(f"COPY ({records}) TO 'table.parquet'")
        return
    if job not in ("first", "dedup", "subtract"):
        connection.execute("SET preserve_insertion_order = false")
    layout = "FORMAT csv, HEADER false, DELIMITER '\t'"
    connection.execute(f"COPY ({queries[job]}) TO '{ANSWER}' ({layout})")


def ask_clickhouse(job: str) -> None:
    import chdb

    lines = f"file('{FILE}', LineAsString)"
    words = f"SELECT arrayJoin(splitByChar(' ', line)) AS word FROM {lines}"
    # Only a single stream keeps the order of the input.
    in_order = "SETTINGS max_threads = 1"
    csv, json = f"file('{FILE}', CSVWithNames)", f"file('{FILE}', JSONEachRow)"
    shingles = "arrayJoin(arrayShingles(splitByChar(' ', line), 3))"
    trigrams = f"SELECT arrayStringConcat({shingles}, ' ') AS gram FROM {lines}"
    queries = common_queries(lines, csv, json, f"file('{FILE}', Parquet)", trigrams) | {
        "first": first_single(f"SELECT word, rowNumberInAllBlocks() AS place FROM ({words})")
        + f" {in_order}",
        "dedup": f"SELECT DISTINCT line FROM {lines} {in_order}",
        "subtract": f"SELECT line FROM {lines}"
        f" WHERE line NOT IN (SELECT line FROM file('{OTHER}', LineAsString)) {in_order}",
    }
    chdb.query(f"{queries[job]} INTO OUTFILE '{ANSWER}' FORMAT TSVRaw")


def ask_polars(job: str) -> None:
    import polars

    def read(file: str) -> polars.LazyFrame:
        return polars.scan_csv(
            file,
            schema={"line": polars.String},
            has_header=False,
            separator=NO_SEPARATOR,
            quote_char=None,
        )

    def top(table: polars.LazyFrame, column: str) -> polars.LazyFrame:
        ranked = table.group_by(column).len().sort("len", column, descending=[True, False])
        return ranked.head(LIMIT).select("len", column)

    def first() -> polars.LazyFrame:
        words = read(FILE).select(line.str.split(" ")).explode("line").with_row_index("place")
        counts = words.group_by("line").agg(polars.len(), polars.col("place").min())
        return counts.filter(polars.col("len") == 1).sort("place").head(1).select("line")

    def trigrams() -> polars.LazyFrame:
        words = read(FILE).with_row_index("place").with_columns(line.str.split(" ")).explode("line")
        joined = polars.concat_str(line, line.shift(-1), line.shift(-2), separator=" ")
        place = polars.col("place")
        return words.select(joined.filter(place == place.shift(-2)))

    line = polars.col("line")
    parts = line.str.splitn(".", 2).struct
    queries: dict[str, Callable[[], polars.LazyFrame]] = {
        "top": lambda: top(read(FILE), "line"),
        "top-csv": lambda: top(polars.scan_csv(FILE), "path"),
        "top-json": lambda: top(polars.scan_ndjson(FILE), "path"),
        "top-parquet": lambda: top(polars.scan_parquet(FILE), "path"),
        "means": lambda: (
            polars.scan_parquet(FILE).group_by("status").agg(polars.len(), polars.mean("bytes"))
        ),
        "count": lambda: read(FILE).group_by("line").len().sort("line").select("len", "line"),
        "ngrams": lambda: top(trigrams(), "line"),
        "first": first,
        "dedup": lambda: read(FILE).unique(maintain_order=True),
        "subtract": lambda: read(FILE).join(read(OTHER), "line", "anti", maintain_order="left"),
        "sort": lambda: read(FILE).sort("line"),
        "sort-rows": lambda: read(FILE).sort(parts[1], parts[0].cast(polars.Int64)),
    }
    queries[job]().sink_csv(ANSWER, include_header=False, separator="\t", engine="streaming")


if __name__ == "__main__":
    {"duckdb": ask_duckdb, "clickhouse": ask_clickhouse, "polars": ask_polars}[sys.argv[1]](
        sys.argv[2]
    )
