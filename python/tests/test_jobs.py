"""Tests each function against a naive model, and its rows in pandas and Polars."""

import pickle
import random
import re
import tomllib
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pandas
import polars
import pytest

import linemill
from linemill._options import KEYWORDS

AWKWARD = [b"a", b"b", b"\\", b"t", b"\t", b" ", b"\0", b"\xff", "é\u2028".encode(), b"\x0b", b'"']
SALES = (
    '\ufeffcountry;unit price;class\r\nDE;2.5;fig\r\nFR;1;"a;\r\nb"\r\nDE;0.25;fig\r\nDE;3;pear\r\n'
)
CSV = {"csv": True, "delimiter": ";"}


def write(name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def shown(key):
    try:
        return key.decode()
    except UnicodeDecodeError:
        return key


@pytest.mark.parametrize("seed", range(5))
def test_every_job_matches_the_model(seed):
    draw = random.Random(seed)
    lines, others = (
        [b"k" + b"".join(draw.choices(AWKWARD, k=draw.randrange(4))) for _ in range(300)]
        for _ in range(2)
    )
    write("a", b"\r\n".join(lines))
    write("b", b"\n".join(others))
    counts = Counter(lines)
    by_key = sorted(counts.items())

    def rows(keys):
        return [(shown(key),) for key in keys]

    assert list(linemill.count("a")) == [(n, shown(key)) for key, n in by_key]
    assert list(linemill.count("a", binary=True)) == [(n, key) for key, n in by_key]
    ranked = sorted(by_key, key=lambda item: -item[1])[:7]
    assert list(linemill.top(Path("a"), n=7)) == [(n, shown(key)) for key, n in ranked]
    assert list(linemill.first("a", n=5)) == rows([key for key in lines if counts[key] == 1][:5])
    assert list(linemill.dedup("a")) == rows(counts)
    selected = [key for key in lines if b"a" in key][:20]
    assert list(linemill.select("a", match="a", n=20)) == rows(selected)
    assert list(linemill.select("a", match="a", n=20, fields=1, delimiter=",")) == rows(selected)
    assert list(linemill.intersect("a", "b")) == rows(key for key in lines if key in others)
    assert list(linemill.subtract("a", ["b"])) == rows(key for key in lines if key not in others)
    assert list(linemill.sort("b", reverse=True)) == rows(sorted(others, reverse=True))

    assert list(linemill.count("a", save="a.tally")) == []
    asked = [key for key in others if b"\0" not in key]
    assert list(linemill.lookup("a.tally", asked)) == [(counts[key], shown(key)) for key in asked]


def test_rows_are_named_as_the_columns_are():
    write("sales", SALES)
    best = next(linemill.top("sales", **CSV, fields="class", per="country", sum="unit price"))
    assert best._asdict() == {"count": Decimal(3), "country": "DE", "class_": "pear"}
    assert (best.key, pickle.loads(pickle.dumps(best)).country) == ("pear", "DE")

    single = next(linemill.first("sales", **CSV, fields=["country", 3], position=True))
    assert single._fields == ("file", "line", "offset", "country", "key2")
    assert (single[:3], single.key) == (("sales", 3, 38), ("FR", "a;\r\nb"))

    (totals,) = linemill.count("sales", **CSV, fields="country", totals=True)
    assert totals._asdict() == {"records": 4, "distinct": 2, "once": 1}
    ragged = linemill.count(write("ragged", "x a\nx a b\n"), fields="2-")
    assert [row.key for row in ragged] == [("a",), ("a", "b")]


@pytest.mark.parametrize("library", [pandas, polars])
def test_data_frames_take_the_rows(library):
    def columns(rows):
        frame = library.DataFrame(rows)
        return {name: list(frame[name]) for name in frame.columns}

    write("sales", SALES)
    assert columns(linemill.top("sales", **CSV, fields="country")) == {
        "count": [3, 1],
        "country": ["DE", "FR"],
    }
    assert columns(linemill.dedup("sales", **CSV, fields="class")) == {
        "country": ["DE", "FR", "DE"],
        "unit_price": ["2.5", "1", "3"],
        "class_": ["fig", "a;\r\nb", "pear"],
    }
    write("late", "".join(f"{n:04} 1\n" for n in range(500)) + "z 0.125\n")
    assert columns(linemill.count("late", fields=1, sum=2))["count"][-1] == Decimal("0.125")
    write("latin", b"caf\xe9\n")
    assert columns(linemill.top("latin"))["key"] == [b"caf\xe9"]
    assert columns(linemill.top("latin", errors="backslashreplace"))["key"] == ["caf\\xe9"]
    assert columns(linemill.top(write("empty", ""))) == {}


def test_tables_keep_their_comments_and_titles_out_of_the_rows():
    write("table", "# note\ntitle\nname\tsize\nb\t1\n\na\n")
    options = {"csv": True, "comment": "#", "header": 2}
    rows = list(linemill.sort("table", field_separator="\t", key="name", **options))
    assert (rows, rows[0]._fields) == ([("a", ""), ("b", "1")], ("name", "size"))
    assert next(linemill.dedup(write("bare", "1,2\n"), csv=True, header=0)).field2 == "2"
    with pytest.raises(linemill.Error, match="line 2 of the answer: it has more cells"):
        list(linemill.dedup(write("wide", "a,b\n1,2,3\n"), csv=True, header=1))


def test_output_has_the_bytes_of_the_command(command):
    command("generate", "log", "3M", "-o", "log")
    options = {"log": True, "fields": "path", "where": ["status>=200", "status<300"]}
    assert list(linemill.count("log", **options, format="csv", output="out", memory=1 << 25)) == []
    words = "count log --log -f path --where status>=200 --where status<300 --format csv"
    assert Path("out").read_bytes() == command(*words.split()) != b""
    assert [row.line for row in linemill.sort("log")] == sorted(
        Path("log").read_text().splitlines()
    )


def test_more_names_and_keys_than_a_command_line_holds():
    name = write("n" * 250, "1\n2\n")
    assert list(linemill.count([name] * 10_000, memory="256M")) == [(10_000, "1"), (10_000, "2")]
    linemill.count(name, save="tally")
    assert sum(row.count for row in linemill.lookup("tally", ["x" * 1000, "2"] * 2500)) == 2500


def test_every_option_of_the_command_is_a_keyword(command):
    # These flags have a keyword of another name, or no meaning for rows.
    others = {"help", "version", "files0_from", "debug", "sort", "buffer_size", "parallel"}
    others |= {"against", "compress_program"}
    for name, keywords in KEYWORDS.items():
        flags = re.findall(r"^ +(?:-\w, )?--([\w-]+)", command(name, "--help").decode(), re.M)
        expected = {flag.replace("-", "_") for flag in flags} - others
        assert keywords - {"n", "binary", "errors"} == expected, name


def test_joined_rows_have_the_columns_of_both_inputs():
    write("sales", SALES)
    write("classes", "class;name;country\nfig;Fig;TR\nlime;Lime;MX\n")
    rows = linemill.join("sales", "classes", **CSV, fields="class", full=True).to_polars()
    assert rows.columns == ["country", "unit price", "class", "name", "country_2"]
    assert rows["name"].to_list() == ["Fig", "", "Fig", "", "Lime"]
    assert rows.row(-1) == ("", "", "lime", "Lime", "MX")


def test_a_shuffle_has_the_order_of_its_seed_and_a_sort_reads_json():
    write("numbers", "".join(f'{{"n":{n}}}\r\n' for n in (9, 10, 11, 8)))
    lines = [f'{{"n":{n}}}' for n in (11, 10, 9, 8)]
    assert [row.line for row in linemill.shuffle("numbers", seed=0)] == lines
    assert [row.line for row in linemill.shuffle("numbers", json=True, seed=0, n=2)] == lines[:2]
    assert [row.line for row in linemill.sort("numbers", json=True, key="n:nr", limit=3)] == lines[
        :3
    ]


def test_ngrams_are_counted_with_their_positions_and_subtracted():
    text = write("text", "To be, or not to BE\nor\n")
    bigrams = {"tokens": "words", "ngram": 2, "ignore_case": True}
    rows = list(linemill.count(text, **bigrams, position=True, by="first"))
    assert rows == [(2, 0, "to be"), (1, 3, "be or"), (1, 7, "or not"), (1, 10, "not to")]
    assert (rows[1].position, rows[1].key) == (3, "be or")
    assert list(linemill.subtract(text, write("test", "Not to!"), **bigrams)) == [("or",)]


def test_several_files_each_get_an_output():
    files = [write("one", "k,v\na,1\nb,1\n"), write("two", "k,v\na,2\n")]
    assert not list(linemill.dedup(files, csv=True, fields="k", keep="max:v", output_dir="best"))
    assert [Path("best", name).read_text() for name in files] == ["k,v\nb,1\n", "k,v\na,2\n"]
    assert list(linemill.subtract(files, "best", csv=True)) == [("a", "1")]
    linemill.select(files, csv=True, fields="v", format="json", output_dir="values")
    assert Path("values/two").read_text() == '{"v":"2"}\n'


def test_selected_fields_may_be_absent_and_extremes_may_be_times():
    write("log", 'a | at=2026-03-03T14:06:00+01:00 n=\\N\nb | at="2026-03-03 13:07:00Z"\n')
    options = {"logfmt": True, "strip": r"\w \| "}
    rows = linemill.select("log", **options, fields=["at:5m", "n"], tz="UTC")
    assert rows.to_polars().to_dict(as_series=False) == {
        "at:5m": ["2026-03-03T13:05:00"] * 2,
        "n": ["\\N", None],
    }
    assert list(linemill.select("log", fields="1,4-")) == [
        ("a", ("n=\\N",)),
        ("b", ('13:07:00Z"',)),
    ]
    assert next(linemill.select("log", pattern="(?<who>.) ", fields="who")).who == "a"
    extremes = linemill.summarize("log", **options, aggregates="max:at").to_pandas()
    assert extremes["max:at"].tolist() == ["2026-03-03 13:07:00Z"]


def test_the_version_is_that_of_the_crate():
    manifest = tomllib.loads((Path(__file__).parents[2] / "Cargo.toml").read_text())
    assert linemill.__version__ == manifest["package"]["version"]


@pytest.mark.parametrize(
    ("text", "syntax", "name"),
    [
        ('sep=;\nid;name\n1;"a;b"\n', "csv", "a;b"),
        ('Report\n\nid, name\n1, "a, b"\n', "csv", "a, b"),
        ('id\tname\r\n1\t"a\r\n', "tsv", '"a'),
    ],
)
def test_rows_follow_the_dialect_that_the_command_has_found(text, syntax, name):
    Path("table").write_bytes(text.encode())
    for rows in [
        linemill.dedup("table", fields="name", **{syntax: True}),
        linemill.sort("table", key="name", **{syntax: True}),
    ]:
        assert [row._asdict() for row in rows] == [{"id": "1", "name": name}]


def test_the_first_input_of_a_set_operation_may_be_several_files(tmp_path):
    for name, text in {"a": "1\n2\n", "b": "3\n4\n", "seen": "2\n3\n"}.items():
        (tmp_path / name).write_text(text)
    linemill.subtract([tmp_path / "a", tmp_path / "b"], tmp_path / "seen", output=tmp_path / "new")
    assert (tmp_path / "new").read_text() == "1\n4\n"
