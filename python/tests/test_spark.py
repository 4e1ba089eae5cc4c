"""Tests the jobs on a real Spark against the same jobs on one machine."""

import gzip
import os
import shlex
import socket
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import local_cluster
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import linemill
import linemill.spark

# The JVMs live too briefly for their optimising compiler to pay.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
PATHS = {"log": True, "fields": "path"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    for words in [
        "urls 12M --distinct 100000 -o skewed",
        "urls 2M --skew 0 -o even",
        "log 2M -o log",
    ]:
        generate = [os.environ["LINEMILL_BINARY"], "generate", *words.split()]
        subprocess.run(generate, cwd=directory, check=True)
    return directory


@pytest.fixture(scope="module")
def wrapper(tmp_path_factory):
    """A script that the executors run as the binary. It first sources the file `trap` beside it."""
    path = tmp_path_factory.mktemp("executor") / "linemill"
    binary = shlex.quote(os.environ["LINEMILL_BINARY"])
    path.write_text(f'#!/bin/sh\nbinary={binary}\n. "${{0%/*}}/trap"\nexec "$binary" "$@"\n')
    path.chmod(0o755)
    return path


@pytest.fixture(autouse=True)
def trap(wrapper):
    path = wrapper.with_name("trap")
    path.write_text("")
    return path


@pytest.fixture(scope="module")
def connect_port():
    with socket.create_server((local_cluster.LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def spark(wrapper, connect_port):
    session = local_cluster.start(
        {
            "spark.executorEnv.LINEMILL_BINARY": str(wrapper),
            "spark.task.maxFailures": "2",
            "spark.shuffle.io.maxRetries": "0",
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": local_cluster.LOOPBACK,
            "spark.connect.grpc.binding.port": str(connect_port),
            "spark.driver.extraJavaOptions": QUICK_START,
            "spark.executor.extraJavaOptions": QUICK_START,
            "spark.log.level": "OFF",
        },
        executor_mebibytes=1024,
    )
    yield session
    session.stop()


def assert_same_file(spark, name, *inputs, destination="output", spread=None, **options):
    getattr(linemill, name)(*inputs, **options, **{destination: "alone"})
    spread = spread or {"tasks": 3}
    getattr(linemill.spark, name)(spark, *inputs, **options, **spread, **{destination: "shared"})
    assert Path("shared").read_bytes() == Path("alone").read_bytes() != b""


def test_top_by_a_proof_and_by_shards(spark, data, trap):
    trap.write_text('echo "$3" >> "${0%/*}/steps"')
    steps = trap.with_name("steps")
    assert_same_file(spark, "top", data / "skewed", n=3, format="table")
    assert steps.read_text().split() == ["plan", "scan", "scan", "scan"]
    assert_same_file(spark, "top", data / "even", n=50)
    assert "merge" in steps.read_text()


def test_every_kind_of_input_in_one_job(spark, data):
    text = (data / "log").read_bytes()
    Path("in").mkdir()
    Path("in/a.gz").write_bytes(gzip.compress(text, 1))
    Path("in/b").write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"junk\n")
    Path("in/c").write_bytes(text.decode().encode("utf-16"))
    Path("in/d").touch()
    linemill.count(data / "log", **PATHS, sum="bytes", save="in/e")
    with pytest.warns(linemill.Notice) as notices:
        assert_same_file(spark, "count", "in", destination="save", spread={"tasks": 6})
    alone, shared = (
        str(notice.message) for notice in notices if notice.category is linemill.Notice
    )
    assert shared == alone and "of 'in/b'" in alone


def test_parquet_is_shared_out_and_an_archive_is_refused(spark):
    names = [None if row == 7777 else f"k{row * row % 41}" for row in range(9000)]
    pq.write_table(pa.table({"k": names}), "t.parquet", row_group_size=1000)
    with pytest.warns(linemill.Notice, match="line 7778"):
        assert_same_file(spark, "top", "t.parquet", fields="k", n=5, spread={"tasks": 3})
    subprocess.run(["tar", "cf", "t.tar", "t.parquet"], check=True)
    with pytest.raises(linemill.Error, match="reads no archive"):
        linemill.spark.count(spark, "t.tar", fields="k")


def test_key_options_and_rows(spark, data):
    options = {"log": True, "fields": "ip", "per": "status", "sum": "bytes", "where": "bytes>99"}
    rows = list(linemill.spark.top(spark, data / "log", n=2, tasks=2, **options))
    assert rows == list(linemill.top(data / "log", n=2, **options))
    assert rows[0]._fields == ("count", "status", "ip")
    assert_same_file(spark, "first", data / "even", n=9, position=True, url="no-query")


def test_formats_steps_and_zones(spark, data):
    options = {"log_format": '%h %l %u %t "%r" %>s', "where": "status in 200,404"}
    options |= {"fields": "time:1h,ip:/8", "tz": "Asia/Kathmandu"}
    assert_same_file(spark, "count", data / "log", **options, destination="save")
    halves = ["#Fields: c-ip sc-status\n", "#Fields: sc-status c-ip\n"]
    Path("w3c").write_text("".join(fields + "1 2\n" * 5000 for fields in halves))
    rows = linemill.spark.count(spark, "w3c", log_format="w3c", fields="ip", tasks=3)
    assert list(rows) == [(5000, "1"), (5000, "2")]


def test_ngrams_with_their_positions(spark, data):
    options = {"tokens": "words", "ngram": 2, "position": True, "by": "first", "min_count": 2}
    assert_same_file(spark, "count", data / "log", **options)
    with pytest.raises(TypeError, match="have no order"):
        linemill.spark.count(spark, spark.read.text(str(data / "log")), **options)


def test_notices_are_those_of_one_machine(spark):
    Path("logs").mkdir()
    Path("logs/a").write_text("a\t1\n" * 5000 + "b c\t2\n\tx\n" + "a\t1\n" * 5000 + "d e\n")
    Path("logs/link").symlink_to("a")
    options = {"fields": 1, "where": "2>0", "output": "counts.xz"}
    with pytest.warns(linemill.Notice) as alone:
        linemill.count("logs", **options | {"output": os.path.abspath("counts.xz")})
    with pytest.warns(linemill.Notice) as shared:
        linemill.spark.count(spark, "logs", tasks=3, **options)
    alone, shared = (
        [str(it.message) for it in heard if it.category is linemill.Notice]
        for heard in (alone, shared)
    )
    assert (shared, len(alone)) == (alone, 4)


def test_a_data_frame_in_and_out(spark, data):
    lines = spark.read.text([str(data / "skewed"), str(data / "even")], lineSep="\n")
    expected = list(linemill.top(data / "skewed", data / "even", n=3))
    assert list(linemill.spark.top(spark, lines, n=3)) == expected

    Path("odd").write_bytes(b"a\\t\t\xff\nb\t\\\na\\t\t\xff\n\xc3\xa9\t\r \n")
    options = {"delimiter": "\t", "fields": [1, 2]}
    counts = linemill.spark.count_frame(
        spark, spark.read.text(os.path.abspath("odd"), lineSep="\n"), shards=2, **options
    )
    assert counts.dtypes == [("count", "bigint"), ("key1", "string"), ("key2", "string")]
    found = counts.selectExpr("count", "binary(key1)", "binary(key2)").collect()
    assert sorted(found) == sorted(linemill.count("odd", binary=True, **options))

    Path("ragged").write_text("1.5 a\\b\n2 a b\n0.25 a\\b\n")
    sums = linemill.spark.count_frame(spark, "ragged", fields="2-", sum=1).collect()
    assert sorted(sums) == [(Decimal("1.75"), ["a\\b"]), (2, ["a", "b"])]


def test_the_examples_of_the_manual(spark, run_examples):
    run_examples("docs/cluster.md")


def test_a_long_answer_comes_in_rounds(spark, data, monkeypatch):
    monkeypatch.setattr("linemill.spark._ROUND_BYTES", 1)
    lines = spark.read.text(str(data / "even"), lineSep="\n")
    assert list(linemill.spark.count(spark, lines, shards=3)) == list(linemill.count(data / "even"))


def test_through_spark_connect(spark, connect_port, data):
    script = f"""
import linemill, linemill.spark, pyspark.sql, pytest
spark = pyspark.sql.SparkSession.builder.remote("sc://{local_cluster.LOOPBACK}:{connect_port}").getOrCreate()
assert "connect" in type(spark).__module__
assert list(linemill.spark.top(spark, "skewed", n=3)) == list(linemill.top("skewed", n=3))
lines = spark.read.text("{data}/even", lineSep="\\n")
assert list(linemill.spark.count(spark, lines, shards=2)) == list(linemill.count("even"))
with pytest.raises(linemill.Error, match="^cannot read 'absent'"):
    linemill.spark.first(spark, "absent")
"""
    subprocess.run([sys.executable, "-c", script], cwd=data, check=True, timeout=300)


def test_what_an_executor_lacks_is_named(spark, data, wrapper, trap, monkeypatch):
    def assert_fails(message):
        with pytest.raises(linemill.Error, match=f"{message}.*on the executor at"):
            linemill.spark.count(spark, "even", output="out")
        assert Path("out").read_text() == "old"

    Path("even").symlink_to(data / "even")
    Path("out").write_text("old")
    trap.write_text('[ "$3" = plan ] || cd /')
    assert_fails("^cannot read 'even': No such file.*every machine of the job must see it")
    trap.write_text('shift 2; set -- internal 0.0.1 "$@"')
    assert_fails("^cannot work with the Python package of version '0.0.1'")
    moved = wrapper.rename(wrapper.with_name("moved"))
    try:
        assert_fails("^cannot run the linemill binary")
    finally:
        moved.rename(wrapper)
    monkeypatch.setattr("linemill.spark.VERSION", "9.9.9")
    assert_fails("there and 9.9.9 on the driver")


def test_mistakes_are_refused_before_any_task(spark, data, trap):
    trap.write_text("exit 99")
    for inputs, options, message in [
        (["s3a://bucket/logs"], {}, "it is a URL"),
        ([data], {"regex": "("}, "cannot use the regex"),
        ([data], {"output": "absent/out"}, "cannot write to"),
        ([data], {"checkpoint": "kept"}, "on Spark has no option 'checkpoint'"),
        ([spark.range(1)], {}, "one string or binary column"),
    ]:
        with pytest.raises((linemill.Error, TypeError), match=message):
            linemill.spark.top(spark, *inputs, **options)


def test_a_task_that_fails_after_its_output_counts_once(spark, data, trap):
    trap.write_text(
        'if [ "$3" != plan ] && mkdir "${0%/*}/failed-$3-$4" 2> /dev/null; then\n'
        '"$binary" "$@"; exit 99; fi'
    )
    assert_same_file(spark, "count", data / "skewed", spread={"tasks": 2, "shards": 2})
    assert len(list(trap.parent.glob("failed-*"))) == 4


def test_an_executor_is_killed_in_mid_job(spark, data, trap):
    """The output of the executor's scans is lost with it, so Spark runs those scans again."""
    trap.write_text(
        """echo "$3" >> "${0%/*}/attempts"
        if [ "$3 $4" = "merge 1" ] && mkdir "${0%/*}/killed" 2> /dev/null; then
            process=$PPID
            until ps -o args= -ww -p $process | grep -q CoarseGrainedExecutorBackend; do
                process=$(ps -o ppid= -p $process) || exit 99
            done
            kill -9 $process
        fi"""
    )
    assert_same_file(spark, "count", data / "skewed", spread={"tasks": 6, "shards": 4})
    assert trap.with_name("attempts").read_text().count("scan") > 6
