"""Writes a database's answer to a job. Each query has its own process, so that it can be measured.

Usage: databases.py NAME JOB WORKLOAD FILE
"""

import sys
import tempfile
from collections.abc import Callable

from jobs import ANSWER, LIMIT
from workloads import OTHER

# No workload holds this byte, so a CSV reader takes each line as one field.
NO_SEPARATOR = "\x1f"
DOT = "position('.' IN line)"


def common_queries(table: str, other: str, trigrams: str) -> dict[str, str]:
    """Returns the queries that DuckDB and ClickHouse spell alike."""

    def top(column: str, source: str = table, figure: str = "count(*)") -> str:
        groups = f"SELECT {figure} AS n, {column} FROM {source} GROUP BY {column}"
        return f"{groups} ORDER BY n DESC, {column} LIMIT {LIMIT}"

    return {
        "top": top("line"),
        "top-field": top("path"),
        "top-sum": top("path", figure="sum(bytes)"),
        "distinct": top("path", figure="count(DISTINCT ip)"),
        "means": by_status("count(*), avg(bytes)", table),
        "ngrams": top("gram", f"({trigrams})"),
        "count": f"SELECT count(*), line FROM {table} GROUP BY line ORDER BY line",
        "join": f"SELECT line FROM {table} AS a JOIN {other} AS b USING (line)",
        "sort": f"SELECT line FROM {table} ORDER BY line",
        "sort-rows": f"SELECT line FROM {table} ORDER BY substr(line, {DOT} + 1),"
        f" CAST(substr(line, 1, {DOT} - 1) AS BIGINT)",
    }


def by_status(figures: str, table: str) -> str:
    return f"SELECT {figures}, status FROM {table} GROUP BY status ORDER BY status"


def first_single(numbered_words: str) -> str:
    singles = f"SELECT word FROM ({numbered_words}) GROUP BY word HAVING count(*) = 1"
    return f"{singles} ORDER BY min(place) LIMIT 1"


def ask_duckdb(job: str, workload: str, file: str) -> None:
    import duckdb

    def lines(name: str) -> str:
        options = f"sep = '{NO_SEPARATOR}', quote = '', auto_detect = false"
        return f"read_csv('{name}', columns = {{line: 'TEXT'}}, {options})"

    table = f"read_{workload}('{file}')" if workload in ("csv", "json", "parquet") else lines(file)
    numbered = f"(SELECT line, row_number() OVER () AS place FROM {table})"
    words = f"SELECT unnest(string_split(line, ' ')) AS word FROM {table}"
    joined = "[concat_ws(' ', w[i], w[i + 1], w[i + 2]) FOR i IN range(1, len(w) - 1)]"
    lists = f"SELECT string_split(line, ' ') AS w FROM {table}"
    trigrams = f"SELECT unnest({joined}) AS gram FROM ({lists})"
    both = "quantile_cont(bytes, [0.5, 0.95])"
    queries = common_queries(table, lines(OTHER), trigrams) | {
        "percentiles": by_status(f"{both}[1], {both}[2]", table),
        "first": first_single(f"SELECT word, row_number() OVER () AS place FROM ({words})"),
        "dedup": f"SELECT line FROM {numbered} GROUP BY line ORDER BY min(place)",
        "subtract": f"SELECT line FROM {numbered} ANTI JOIN {lines(OTHER)} USING (line)"
        " ORDER BY place",
        "shuffle": f"SELECT line FROM {table} ORDER BY random()",
    }
    connection = duckdb.connect(config={"temp_directory": tempfile.gettempdir()})
    connection.execute("SET enable_progress_bar = false")
    if job == "to-parquet":
        connection.execute(f"COPY (SELECT * FROM {table}) TO 'table.parquet'")
        return
    if job not in ("first", "dedup", "subtract"):
        connection.execute("SET preserve_insertion_order = false")
    layout = "FORMAT csv, HEADER false, DELIMITER '\t'"
    connection.execute(f"COPY ({queries[job]}) TO '{ANSWER}' ({layout})")


def ask_clickhouse(job: str, workload: str, file: str) -> None:
    import chdb

    layouts = {"csv": "CSVWithNames", "json": "JSONEachRow", "parquet": "Parquet"}
    table = f"file('{file}', {layouts.get(workload, 'LineAsString')})"
    other = f"file('{OTHER}', LineAsString)"
    words = f"SELECT arrayJoin(splitByChar(' ', line)) AS word FROM {table}"
    # Only a single stream keeps the order of the input.
    in_order = "SETTINGS max_threads = 1"
    shingles = "arrayJoin(arrayShingles(splitByChar(' ', line), 3))"
    trigrams = f"SELECT arrayStringConcat({shingles}, ' ') AS gram FROM {table}"
    both = "quantilesExactInclusive(0.5, 0.95)(bytes)"
    queries = common_queries(table, other, trigrams) | {
        "percentiles": by_status(f"{both}[1], {both}[2]", table),
        "first": first_single(f"SELECT word, rowNumberInAllBlocks() AS place FROM ({words})")
        + f" {in_order}",
        "dedup": f"SELECT DISTINCT line FROM {table} {in_order}",
        "subtract": f"SELECT line FROM {table}"
        f" WHERE line NOT IN (SELECT line FROM {other}) {in_order}",
        "shuffle": f"SELECT line FROM {table} ORDER BY rand()",
    }
    chdb.query(f"{queries[job]} INTO OUTFILE '{ANSWER}' FORMAT TSVRaw")


def ask_polars(job: str, workload: str, file: str) -> None:
    import polars

    def lines(name: str) -> polars.LazyFrame:
        return polars.scan_csv(
            name,
            schema={"line": polars.String},
            has_header=False,
            separator=NO_SEPARATOR,
            quote_char=None,
        )

    def top(rows: polars.LazyFrame, column: str, figure: polars.Expr) -> polars.LazyFrame:
        ranked = rows.group_by(column).agg(n=figure).sort("n", column, descending=[True, False])
        return ranked.head(LIMIT).select("n", column)

    def of_each_status(one: polars.Expr, other: polars.Expr) -> polars.LazyFrame:
        groups = table.group_by("status").agg(a=one, b=other)
        return groups.sort("status").select("a", "b", "status")

    def first() -> polars.LazyFrame:
        words = table.select(line.str.split(" ")).explode("line").with_row_index("place")
        counts = words.group_by("line").agg(count, polars.col("place").min())
        return counts.filter(polars.col("len") == 1).sort("place").head(1).select("line")

    def trigrams() -> polars.LazyFrame:
        words = table.with_row_index("place").with_columns(line.str.split(" ")).explode("line")
        joined = polars.concat_str(line, line.shift(-1), line.shift(-2), separator=" ")
        place = polars.col("place")
        return words.select(joined.filter(place == place.shift(-2)))

    scans: dict[str, Callable[[str], polars.LazyFrame]] = {
        "csv": polars.scan_csv,
        "json": polars.scan_ndjson,
        "parquet": polars.scan_parquet,
    }
    table = scans.get(workload, lines)(file)
    line, sizes, count = polars.col("line"), polars.col("bytes"), polars.len()
    parts = line.str.splitn(".", 2).struct
    queries: dict[str, Callable[[], polars.LazyFrame]] = {
        "top": lambda: top(table, "line", count),
        "top-field": lambda: top(table, "path", count),
        "top-sum": lambda: top(table, "path", sizes.sum()),
        "distinct": lambda: top(table, "path", polars.col("ip").n_unique()),
        "means": lambda: of_each_status(count, sizes.mean()),
        "percentiles": lambda: of_each_status(sizes.median(), sizes.quantile(0.95, "linear")),
        "count": lambda: table.group_by("line").len().sort("line").select("len", "line"),
        "ngrams": lambda: top(trigrams(), "line", count),
        "first": first,
        "dedup": lambda: table.unique(maintain_order=True),
        "subtract": lambda: table.join(lines(OTHER), "line", "anti", maintain_order="left"),
        "join": lambda: table.join(lines(OTHER), "line"),
        "shuffle": lambda: table.select(line.shuffle()),
        "sort": lambda: table.sort("line"),
        "sort-rows": lambda: table.sort(parts[1], parts[0].cast(polars.Int64)),
    }
    queries[job]().sink_csv(ANSWER, include_header=False, separator="\t", engine="streaming")


if __name__ == "__main__":
    name, *arguments = sys.argv[1:]
    {"duckdb": ask_duckdb, "clickhouse": ask_clickhouse, "polars": ask_polars}[name](*arguments)
