"""Tests `summarize`, and the data frames that every result can become."""

import collections.abc
import random
import statistics
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import pandas
import polars
import pytest

import linemill

REQUESTS = "path,wait ms,count\n/a,5,x\n/b,,x\n/a,10.5,y\n"


@pytest.fixture(autouse=True)
def requests(in_an_empty_directory):
    Path("requests").write_text(REQUESTS)
    Path("empty").write_text("path,wait ms,count\n")


def frames(run):
    """Returns the columns of a job's pandas frame and of its Polars frame, with their types."""
    one, other = run().to_pandas(), run().to_polars()
    kinds = {"int64": polars.Int64, "float64": polars.Float64, "str": polars.String}
    assert list(one.columns) == other.columns
    for title, dtype in other.schema.items():
        assert kinds.get(str(one[title].dtype), dtype) == dtype
        cells = [list(cell) if isinstance(cell, tuple) else cell for cell in one[title]]
        assert [None if cell != cell else cell for cell in cells] == other[title].to_list()
    return {title: (dtype, other[title].to_list()) for title, dtype in other.schema.items()}


def test_summarize_matches_the_statistics_module():
    draw = random.Random(1)
    groups = {key: [Fraction(draw.randrange(-9999, 9999), 8) for _ in range(41)] for key in "abc"}
    lines = (f"{key} {float(value)}\n" for key, values in groups.items() for value in values)
    Path("values").write_text("".join(lines))
    aggregates = ["count", "sum:2", "p99:2", "distinct:2", "stdev:2"]
    rows = list(linemill.summarize("values", fields=1, aggregates=aggregates))
    assert [row.key for row in rows] == list(groups)
    for row, values in zip(rows, groups.values(), strict=True):
        p99 = statistics.quantiles(values, n=100, method="inclusive")[98]
        assert row[:4] == (41, sum(values), p99, len(set(values)))
        assert float(row.stdev_2) == pytest.approx(statistics.stdev(values), rel=1e-14)


def test_a_summary_has_exact_numbers_or_none():
    rows = list(linemill.summarize("requests", csv=True, fields="path", aggregates="mean:wait ms"))
    assert rows == [(Decimal("7.75"), "/a"), (None, "/b")]
    assert rows[0]._fields == ("mean_wait_ms", "path")
    assert list(linemill.summarize("empty", csv=True, aggregates="max:2")) == [(None,)]
    with pytest.raises(TypeError, match="needs aggregates"):
        linemill.summarize("requests")


def test_frames_have_numbers_and_the_titles_as_written():
    options = {"csv": True, "fields": "path,count", "aggregates": "count,p50:wait ms"}
    expected = {
        "count": (polars.Int64, [1, 1, 1]),
        "p50:wait ms": (polars.Float64, [5, 10.5, None]),
        "path": (polars.String, ["/a", "/a", "/b"]),
        "count_": (polars.String, ["x", "y", "x"]),
    }
    assert frames(lambda: linemill.summarize("requests", **options)) == expected
    assert frames(lambda: linemill.summarize("empty", **options)) == {
        title: (dtype, []) for title, (dtype, _) in expected.items()
    }


@pytest.mark.parametrize(
    ("job", "options", "titles"),
    [
        (linemill.top, {"fields": "path", "sum": "wait ms"}, ["count", "path"]),
        (linemill.count, {"fields": "2-"}, ["count", "key"]),
        (linemill.count, {"totals": True}, ["records", "distinct", "once"]),
        (linemill.first, {"fields": "path", "position": True}, ["file", "line", "offset", "path"]),
        (linemill.dedup, {}, ["path", "wait ms", "count"]),
        (linemill.sort, {}, ["path", "wait ms", "count"]),
    ],
)
def test_an_empty_frame_has_the_columns_of_a_full_one(job, options, titles):
    full = frames(lambda: job("requests", csv=True, **options))
    empty = frames(lambda: job("empty", csv=True, **options))
    assert list(full) == list(empty) == titles
    assert [dtype for dtype, _ in full.values()] == [dtype for dtype, _ in empty.values()]


def test_frames_lose_neither_bytes_nor_the_digits_of_large_numbers():
    Path("times").write_bytes(b"a 1767000000123456789\ncaf\xe9 1\n")
    assert frames(lambda: linemill.summarize("times", fields=1, aggregates="max:2")) == {
        "max:2": (polars.Int64, [1767000000123456789, 1]),
        "key": (polars.Binary, [b"a", b"caf\xe9"]),
    }
    Path("fine").write_text("a 2.2e-12\n")
    assert next(linemill.count("fine", fields=1, sum=2)).count == Decimal("2.2e-12")


def test_a_result_is_still_a_generator():
    rows = linemill.count("requests")
    assert isinstance(rows, collections.abc.Generator)
    assert (next(rows).count, rows.send(None).count, len(pandas.DataFrame(rows))) == (1, 1, 2)
    rows = linemill.count("requests")
    rows.close()
    assert list(rows) == []
