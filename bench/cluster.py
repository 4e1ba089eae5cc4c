"""Runs `linemill.spark` beside Spark SQL on the same two executors, in turns, and prints a table.

With no options it also rewrites that table in docs/benchmarks.md. Exits 1 if the answers disagree.
"""

import argparse
import json
import os
import shlex
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import local_cluster
import pyspark
from jobs import LIMIT
from machine import machine, version
from measure import shell
from page import DOCS, MEBIBYTE, duration, publish, size, spread, table
from pyspark.sql import DataFrame, SparkSession, functions
from workloads import FILE, workloads

import linemill.spark

RUNS = 2
WARM_UP_BYTES = 100 * MEBIBYTE
EXECUTOR_MEBIBYTES = 4096

# A job returns a function that reads its answer, so that the reading is not timed.
Job = Callable[[SparkSession, Path], Callable[[], object]]


def sql_counts(spark: SparkSession, path: Path) -> DataFrame:
    return spark.read.text(str(path), lineSep="\n").toDF("key").groupBy("key").count()


def sql_top(spark: SparkSession, path: Path) -> Callable[[], object]:
    rows = sql_counts(spark, path).orderBy(functions.desc("count"), "key").limit(LIMIT).collect()
    return lambda: [(count, key) for key, count in rows]


def our_top(spark: SparkSession, path: Path) -> Callable[[], object]:
    rows = list(linemill.spark.top(spark, path, n=LIMIT))
    return lambda: rows


def digest(counts: DataFrame) -> Callable[[], object]:
    row = counts.selectExpr("bit_xor(xxhash64(key, count))", "sum(count)").collect()
    return lambda: row


def sql_count_file(spark: SparkSession, path: Path) -> Callable[[], object]:
    lines = sql_counts(spark, path).orderBy("key").selectExpr("concat(count, '\t', key)")
    lines.write.mode("overwrite").text(str(path.with_name("parts")))
    return lambda: shell("cat parts/part-* | cksum; rm -r parts", path.parent)


def our_count_file(spark: SparkSession, path: Path) -> Callable[[], object]:
    linemill.spark.count(spark, path, output=path.with_name("counts"))
    return lambda: shell("cksum < counts; rm counts", path.parent)


JOBS: dict[str, dict[str, Job]] = {
    "top": {"linemill": our_top, "Spark SQL": sql_top},
    "count": {
        "linemill": lambda spark, path: digest(linemill.spark.count_frame(spark, path)),
        "Spark SQL": lambda spark, path: digest(sql_counts(spark, path)),
    },
    "count-sorted": {"linemill": our_count_file, "Spark SQL": sql_count_file},
}


@dataclass
class Run:
    start: float
    seconds: float
    cpu_seconds: float
    answer: object


def busy_seconds() -> float:
    """Returns the CPU time of the whole machine, since Spark's processes are not our children."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def run_once(job: Job, spark: SparkSession, path: Path) -> Run:
    shell(f"cat {FILE} > /dev/null; sync -f .", path.parent)
    start, busy = time.time(), busy_seconds()
    answer = job(spark, path)
    run = Run(start, time.time() - start, busy_seconds() - busy, answer())
    # Spark deletes the files of a shuffle once the driver has collected its garbage.
    spark.sparkContext._gateway.jvm.System.gc()  # type: ignore[union-attr]
    return run


def bytes_moved(events: Path, run: Run) -> tuple[int, int]:
    """Returns the bytes that the tasks of `run` wrote to shuffles, and sent to the driver."""
    shuffled = collected = 0
    for event in map(json.loads, events.read_text().splitlines()):
        metrics = event.get("Task Metrics")
        if metrics and 0 <= event["Task Info"]["Launch Time"] / 1000 - run.start <= run.seconds:
            shuffled += metrics["Shuffle Write Metrics"]["Shuffle Bytes Written"]
            collected += metrics["Result Size"]
    return shuffled, collected


def compare(sources: dict[str, str], jobs: list[str], directory: Path) -> tuple[str, bool]:
    """Returns the table of figures, and whether all answers agree."""
    (directory / "events").mkdir()
    settings = {
        "spark.local.dir": str(directory),
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": str(directory / "events"),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
    }
    spark = local_cluster.start(settings, EXECUTOR_MEBIBYTES)
    turns = [(job, tool, run) for job in jobs for tool, run in JOBS[job].items()]
    runs: dict[tuple[str, str, str], list[Run]] = defaultdict(list)
    for workload, source in sources.items():
        shell(f"{source} > {FILE}; head -c {WARM_UP_BYTES} {FILE} > warm-up", directory)
        for _, _, run in [] if runs else turns:
            run(spark, directory / "warm-up")()
        for job, tool, run in turns * RUNS:
            runs[workload, job, tool].append(run_once(run, spark, directory / FILE))
    spark.stop()

    (events,) = (directory / "events").glob("[!.]*")
    rows, passed = [], True
    for (workload, job, tool), found in runs.items():
        ours = runs[workload, job, "linemill"]
        agrees = all(run.answer == ours[0].answer for run in found)
        passed &= agrees
        rows.append(
            [
                f"`{job}` of `{workload}`" if found is ours else "",
                tool + ("" if agrees else " (**another answer**)"),
                duration(median(run.seconds for run in found)),
                spread([run.seconds for run in found]),
                duration(median(run.cpu_seconds for run in found)),
                *map(size, bytes_moved(events, found[0])),
            ]
        )
    titles = ["Job", "Run", "Time", "Range", "CPU", "Shuffled", "Sent to the driver"]
    return table(titles, rows, 2), passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1024, help="of each workload in MiB (1024)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--files", nargs="+", type=Path, help="lines of your own, as workloads")
    parser.add_argument("--dir", default="/var/tmp", help="on a disk with room for 5 times --size")
    options = parser.parse_args()
    generated = workloads(options.size * MEBIBYTE, options.seed)
    own = {path.name: shlex.join(["cat", str(path.resolve())]) for path in options.files or []}
    sources = own or {name: generated[name] for name in ("skewed", "even")}
    with tempfile.TemporaryDirectory(dir=options.dir) as directory:
        figures, passed = compare(sources, options.jobs, Path(directory).resolve())
    print(figures)
    if not sys.argv[1:]:
        tools = f"{version('linemill')} and Spark {pyspark.__version__}"
        publish(DOCS, "spark", figures, f"With {tools}, on {machine()}.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
