"""Holds the reading and the writing of Parquet to files of pyarrow, DuckDB and Polars."""

import json
import os
import random
import subprocess
import uuid
import warnings
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import linemill

pytestmark = pytest.mark.filterwarnings("ignore:.*without a key")

ROWS = 3000
MAKERS = {
    "word": (pa.string(), lambda r: r.choice(["fig", "", "a\nb\\n", "é\0\r", "\t" * 300])),
    "text": (pa.string(), lambda r: "".join(r.choices("ab\\\n", k=r.choice([0, 9, 219, 220])))),
    "flag": (pa.bool_(), lambda r: r.random() < 0.5),
    "small": (pa.int8(), lambda r: r.randrange(-128, 128)),
    "whole": (pa.int64(), lambda r: r.randrange(-(2**63), 2**63) >> r.randrange(64)),
    "narrow": (pa.uint32(), lambda r: r.randrange(2**32)),
    "wide": (pa.uint64(), lambda r: r.randrange(2**64)),
    "price": (pa.float64(), lambda r: round(r.uniform(-1, 1) * 10 ** r.randrange(9), 3) or 0.0),
    "eighth": (pa.float32(), lambda r: r.randrange(-999, 999) / 8),
    "cents": (pa.decimal128(9, 2), lambda r: Decimal(r.randrange(-9999, 9999)).scaleb(-2)),
    "long": (pa.decimal128(30, 4), lambda r: Decimal(r.randrange(-(10**27), 10**27)).scaleb(-4)),
    "day": (pa.date32(), lambda r: date.fromordinal(r.randrange(1, 3_000_000))),
    "clock": (pa.time64("us"), lambda r: time(r.randrange(24), 5, 6, r.choice([0, 120, 500_000]))),
    "local": (pa.timestamp("us"), lambda r: moment(r)),
    "instant": (pa.timestamp("us", "UTC"), lambda r: moment(r).replace(tzinfo=UTC)),
    "tags": (pa.list_(pa.string()), lambda r: r.choices(["x", "y", None], k=r.randrange(4))),
    "grid": (pa.list_(pa.list_(pa.int32())), lambda r: r.choices([[], [1], [2, 3], None], k=2)),
    "user": (
        pa.struct({"id": pa.int32(), "pets": pa.list_(pa.struct({"name": pa.string()}))}),
        lambda r: {"id": r.choice([1, None]), "pets": [{"name": "a"}, None][: r.randrange(3)]},
    ),
}
PATHS = [*list(MAKERS)[:-3], "tags.0", "tags.2", "grid.1.1", "user.id", "user.pets.0.name"]


def moment(r):
    return datetime(1969, 1, 1) + timedelta(r.randrange(40_000), 3661, r.choice([0, 10, 250_000]))


@pytest.fixture(scope="module")
def table():
    r = random.Random(1)
    columns = {
        name: pa.array([make(r) if r.random() < 0.9 else None for _ in range(ROWS)], kind)
        for name, (kind, make) in MAKERS.items()
    }
    return pa.table({"row": range(ROWS), **columns})


def spell(value):
    """The naive model of a value's text."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime | time):
        text = value.replace(tzinfo=None).isoformat()
        return (text.rstrip("0") if value.microsecond else text) + ("Z" if value.tzinfo else "")
    return None if value is None else str(value)


def find(row, path):
    for name in path.split("."):
        if isinstance(row, list):
            row = row[int(name)] if int(name) < len(row) else None
        elif row is not None:
            row = row[name]
    return row


def run(*words):
    return subprocess.run([os.environ["LINEMILL_BINARY"], *words], capture_output=True, text=True)


def selected(paths, *words):
    done = run("select", "-f", ",".join(paths), "--format", "json", *words)
    assert (done.returncode, done.stderr) == (0, "")
    return [list(json.loads(line).values()) for line in done.stdout.split("\n")[:-1]]


def with_pyarrow(**options):
    return lambda table, path: pq.write_table(table, path, **options)


def with_duckdb(options):
    def write(table, path):
        duckdb.from_arrow(table).query("t", f"copy t to '{path}' (format parquet, {options})")

    return write


def with_polars(**options):
    return lambda table, path: polars.from_arrow(table).write_parquet(path, **options)


DELTAS = {"whole": "DELTA_BINARY_PACKED", "small": "DELTA_BINARY_PACKED", "flag": "RLE"}
DELTAS |= {"word": "DELTA_BYTE_ARRAY", "text": "DELTA_LENGTH_BYTE_ARRAY"}
DELTAS |= {"long": "DELTA_BYTE_ARRAY"}
SPLIT = dict.fromkeys(["price", "eighth", "whole", "narrow", "long"], "BYTE_STREAM_SPLIT")
SMALL = {"row_group_size": 700, "data_page_size": 300, "write_batch_size": 33}
WRITERS = {
    **{
        f"pyarrow {codec} {version}": with_pyarrow(compression=codec, data_page_version=version)
        for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]
        for version in ["1.0", "2.0"]
    },
    "pyarrow small": with_pyarrow(**SMALL, write_page_checksum=True, dictionary_pagesize_limit=99),
    "pyarrow plain": with_pyarrow(use_dictionary=False, store_decimal_as_integer=True),
    "pyarrow deltas": with_pyarrow(
        **SMALL, use_dictionary=False, column_encoding=DELTAS, data_page_version="2.0"
    ),
    "pyarrow split": with_pyarrow(use_dictionary=False, column_encoding=SPLIT),
    "pyarrow old lists": with_pyarrow(use_compliant_nested_type=False),
    **{
        f"duckdb {options}": with_duckdb(options)
        for options in ["codec snappy", "codec brotli", "codec lz4", "parquet_version v2"]
    },
    **{f"polars {codec}": with_polars(compression=codec) for codec in ["zstd", "lz4", "gzip"]},
    "polars small": with_polars(row_group_size=700, data_page_size=300),
}


@pytest.fixture(scope="module")
def texts(table):
    return [[spell(find(row, path)) for path in PATHS] for row in table.to_pylist()]


@pytest.mark.parametrize("writer", WRITERS)
def test_every_value_is_read_and_every_row_is_copied(table, texts, writer):
    WRITERS[writer](table, "in.parquet")
    assert selected(PATHS, "in.parquet") == texts

    linemill.dedup("in.parquet", fields="small", output="kept.parquet", removed="gone.parquet")
    if "v2" in writer:
        # pyarrow fails on this file, so it is shown the same table in DuckDB's usual encodings.
        with_duckdb("codec snappy")(table, "in.parquet")
    whole, seen, mask = pq.read_table("in.parquet"), set(), []
    for key in table["small"].to_pylist():
        mask.append(key is None or key not in seen)
        seen.add(key)
    for name, rows in [("kept", mask), ("gone", [not it for it in mask])]:
        assert pq.read_table(f"{name}.parquet").equals(whole.filter(rows), check_metadata=True)


def test_rarer_types_have_their_text_and_survive_a_copy():
    columns = {
        "old": pa.array([datetime(2024, 1, 1, 20, 34, 56, 7)], pa.timestamp("ns")),
        "id": pa.array([uuid.UUID(int=0xAB).bytes], pa.uuid()),
        "half": pa.array([1.5], pa.float32()).cast(pa.float16()),
        "huge": pa.array([Decimal(f"-1{'0' * 60}7.50")], pa.decimal256(70, 2)),
        "fixed": pa.array([b"a\nb"], pa.binary(3)),
        "far": pa.array([3_000_000], pa.date32()),
        "pairs": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())),
        "a.b": pa.array([1e300]),
        "none": pa.nulls(1),
    }
    pq.write_table(pa.table(columns), "in.parquet", use_deprecated_int96_timestamps=True)
    paths = [name.replace("pairs", "pairs.0.key") for name in columns]
    assert selected(paths, "in.parquet") == [
        [
            "2024-01-01T20:34:56.000007",
            "00000000-0000-0000-0000-0000000000ab",
            "1.5",
            f"-1{'0' * 60}7.50",
            "a\nb",
            "+010183-09-21",
            "k",
            "1e+300",
            None,
        ]
    ]
    assert run("select", "in.parquet", "-o", "out.parquet").returncode == 0
    assert pq.read_table("out.parquet").equals(pq.read_table("in.parquet"))


@pytest.mark.parametrize(
    "condition",
    [
        "row<5",
        "row>=2900",
        "row=1500",
        "row!=7",
        "name=k02000",
        "name>k029",
        "ts>=2026-01-02 23:00",
        "ts<2026-01-01T01:30:00+01:00",
        "day=2026-01-01",
        "cents>29.5",
    ],
)
def test_statistics_skip_row_groups_and_change_no_answer(condition):
    times = [datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=row) for row in range(ROWS)]
    columns = {
        "row": range(ROWS),
        "name": [f"k{row:05}" for row in range(ROWS)],
        "ts": times,
        "day": [it.date() for it in times],
        "cents": [Decimal(row).scaleb(-2) for row in range(ROWS)],
    }
    reports = []
    for has_statistics in [False, True]:
        pq.write_table(pa.table(columns), "in", row_group_size=400, write_statistics=has_statistics)
        done = run("select", "-f", "row", "--where", condition, "in", "--stats=json")
        stats = json.loads(done.stderr)
        reports.append((done.stdout, stats["filtered"], stats["bytes_read"]))
    assert reports[0][0] and reports[0][:2] == reports[1][:2]
    assert (reports[1][2] < reports[0][2]) == ("!=" not in condition)


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_numbers_add_up_as_their_texts_do(use_dictionary):
    draw = random.Random(1)
    wholes = [draw.randrange(-(2**60), 2**60) >> draw.randrange(61) for _ in range(6000)]
    columns = {
        "k": [str(row % 7) for row in range(6000)],
        "long": [whole if whole % 9 else None for whole in wholes],
        "int": pa.array([whole % 2**31 - 2**30 for whole in wholes], pa.int32()),
        "double": [
            whole / 10 ** draw.randrange(9) if abs(whole) < 10**15 else 0.1 for whole in wholes
        ],
        "decimal": pa.array(
            [Decimal(whole // 9).scaleb(-3) for whole in wholes], pa.decimal128(18, 3)
        ),
    }
    options = {"use_dictionary": use_dictionary, "store_decimal_as_integer": True}
    pq.write_table(pa.table(columns), "t.parquet", **options)
    linemill.select("t.parquet", fields=list(columns), format="csv", output="t.csv")
    Path("t.csv").write_text(Path("t.csv").read_text().replace("'", ""))
    for name in list(columns)[1:]:
        aggregates = [f"{kind}:{name}" for kind in ("sum", "min", "max", "median", "stdev")]
        for job, more in (
            (linemill.summarize, {"aggregates": aggregates}),
            (linemill.count, {"sum": name}),
        ):
            where = {"fields": "k", **more} | ({"where": "k!=x"} if name == "int" else {})
            with warnings.catch_warnings(action="ignore"):
                assert list(job("t.parquet", **where)) == list(job("t.csv", csv=True, **where))


@pytest.mark.parametrize("keys", [7, 2000])
def test_totals_by_dictionary_code_are_exact_and_under_the_cap(keys):
    draw, rows = random.Random(1), range(60_000)
    columns = {
        "k": [str(row % keys) for row in rows],
        "few": [draw.choice([None, -1, 5]) for _ in rows],
        "double": [round(draw.uniform(-1e8, 1e8), draw.randrange(7)) for _ in rows],
        "decimal": [Decimal(draw.randrange(-(10**11), 10**11)).scaleb(-2) for _ in rows],
    }
    columns["double"][-9] = 0.1 + 0.2
    pq.write_table(pa.table(columns), "t.parquet", row_group_size=30_000)
    kinds = ("count", "sum", "min", "max")
    job = ["summarize", "-f", "k", "-a"]
    job.append(",".join(f"{kind}:{name}" for kind in kinds for name in list(columns)[1:]))
    done = run(*job, "t.parquet", "--memory", "16M", "--threads", "64", "--stats=json")
    assert json.loads(done.stderr)["peak_memory"] <= 16 << 20
    assert len(done.stdout.splitlines()) == keys
    # A condition makes the job take each row by itself.
    assert done.stdout == run(*job, "t.parquet", "--where", "k!=x").stdout

    pq.write_table(pa.table({"k": ["0"] * 99, "few": [3] * 99}), "numbers.parquet")
    pq.write_table(pa.table({"k": ["0"], "few": [date(2026, 1, 1)]}), "times.parquet")
    mixed = run("summarize", "-f", "k", "-a", "min:few", "numbers.parquet", "times.parquet")
    assert "cannot compare a number" in mixed.stderr


def test_a_page_larger_than_the_cap_is_read_and_copied_under_it():
    duckdb.sql("""
        copy (select range % 7 as k, repeat(md5(range::text), 30) as body from range(40000))
        to 'in.parquet'
    """)
    assert pq.read_metadata("in.parquet").row_group(0).column(1).total_uncompressed_size > 32 << 20
    for job in ["top -n 1 -f body:length", "select --where k=3 -o out.parquet"]:
        done = run(*job.split(), "in.parquet", "--memory", "18M", "--stats=json")
        assert json.loads(done.stderr)["peak_memory"] <= 18 << 20
    assert pq.read_table("out.parquet") == pq.read_table("in.parquet", filters=[("k", "=", 3)])

    duckdb.sql("copy (from 'in.parquet') to 'lz4.parquet' (codec lz4)")
    refusal = run("count", "--totals", "-f", "body", "lz4.parquet", "--memory", "18M").stderr
    cap = refusal.split("--memory ")[1].strip()
    assert run("count", "--totals", "-f", "body", "lz4.parquet", "--memory", cap).returncode == 0


def test_a_wrong_checksum_and_encryption_are_refused(table):
    pq.write_table(table.select(["row"]), "in", compression="none", write_page_checksum=True)
    damaged = bytearray(Path("in").read_bytes())
    damaged[500] ^= 1
    Path("in").write_bytes(damaged)
    with pytest.raises(linemill.Error, match="wrong checksum"):
        list(linemill.count("in", fields="row"))

    Path("in").write_bytes(b"PARE" + damaged[4:-4] + b"PARE")
    with pytest.raises(linemill.Error, match="encryption"):
        list(linemill.count("in", fields="row"))


def test_answers_are_tables_with_exact_types():
    Path("in.csv").write_bytes(b'k,v\n"a\t\\N\n",1.25\nb,\n"a\t\\N\n",2\n,7\n')
    options = {"csv": True, "fields": "k", "format": "parquet", "output": "out.parquet"}
    key = "a\t\\N\n"

    linemill.count("in.csv", **options)
    counts = pq.read_table("out.parquet").to_pydict()
    assert counts == {"count": [1, 2, 1], "k": ["", key, "b"]}

    linemill.top("in.csv", n=2, sum="v", **options)
    assert duckdb.sql("from 'out.parquet'").fetchall() == [(7, ""), (Decimal("3.25"), key)]

    linemill.summarize("in.csv", aggregates="count,mean:v,max:v", **options)
    summary = polars.read_parquet("out.parquet")
    assert summary.dtypes == [polars.Int64, polars.Float64, polars.Int64, polars.String]
    assert summary.rows() == [(1, 7.0, 7, ""), (2, 1.625, 2, key), (1, None, None, "b")]

    Path("in").write_bytes(b"\xff 1\nb\nc 2 3\n")
    linemill.count("in", fields="1-", format="parquet", output="out.parquet")
    assert pq.read_table("out.parquet").to_pydict() == {
        "count": [1, 1, 1],
        "key": [b"b", b"c", b"\xff"],
        "key2": [None, "2", "1"],
        "key3": [None, "3", None],
    }


def test_a_data_set_keeps_its_files(table):
    Path("data/b").mkdir(parents=True)
    Path("data/_SUCCESS").touch()
    pq.write_table(table[:1000], "data/a.parquet", row_group_size=300)
    polars.from_arrow(table[1000:].select(["word", "row"])).write_parquet("data/b/c.parquet")
    words = table["word"].to_pylist()
    counts = {row.key: row.count for row in linemill.count("data", fields="word")}
    assert counts == Counter(word for word in words if word is not None)

    linemill.select("data", where="row>=990", output_dir="out")
    assert pq.read_table("out/a.parquet") == pq.read_table("data/a.parquet")[990:]
    assert pq.read_table("out/b/c.parquet") == pq.read_table("data/b/c.parquet")
    assert Path("out/_SUCCESS").read_bytes() == b""
