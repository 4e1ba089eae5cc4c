"""Runs `linemill.spark` beside Spark SQL on the same two executors, and prints a Markdown table.

Exits 1 if they disagree.
"""

import argparse
import json
import shlex
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import local_cluster
import page
from jobs import LIMIT
from measure import shell
from page import MEBIBYTE
from pyspark.sql import DataFrame, SparkSession, functions
from workloads import FILE, workloads

import linemill.spark

RUNS = 2
WARM_UP_BYTES = 100 * MEBIBYTE
EXECUTOR_MEBIBYTES = 4096

# A job returns a function that reads its answer, so that the reading is not timed.
Job = Callable[[SparkSession, Path], Callable[[], object]]


def print_row(*cells: str) -> None:
    print(page.row(*cells), flush=True)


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
    answer: object


def fastest(job: Job, spark: SparkSession, path: Path) -> Run:
    job(spark, path.with_name("warm-up"))()
    runs = []
    for _ in range(RUNS):
        shell(f"cat {FILE} > /dev/null; sync", path.parent)
        start = time.time()
        answer = job(spark, path)
        runs.append(Run(start, time.time() - start, answer()))
        # Spark deletes the files of a shuffle once the driver has collected its garbage.
        spark.sparkContext._gateway.jvm.System.gc()  # type: ignore[union-attr]
    return min(runs, key=lambda run: run.seconds)


def bytes_moved(events: Path, run: Run) -> tuple[int, int]:
    """Returns the bytes that the tasks of `run` wrote to shuffles, and sent to the driver."""
    shuffled = collected = 0
    for event in map(json.loads, events.read_text().splitlines()):
        metrics = event.get("Task Metrics")
        if metrics and 0 <= event["Task Info"]["Launch Time"] / 1000 - run.start <= run.seconds:
            shuffled += metrics["Shuffle Write Metrics"]["Shuffle Bytes Written"]
            collected += metrics["Result Size"]
    return shuffled, collected


def compare(sources: dict[str, str], jobs: list[str], directory: Path) -> bool:
    (directory / "events").mkdir()
    settings = {
        "spark.local.dir": str(directory),
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": str(directory / "events"),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
    }
    spark = local_cluster.start(settings, EXECUTOR_MEBIBYTES)
    runs: dict[tuple[str, str, str], Run] = {}
    for workload, source in sources.items():
        shell(f"{source} > {FILE}; head -c {WARM_UP_BYTES} {FILE} > warm-up", directory)
        for job in jobs:
            for tool, run in JOBS[job].items():
                runs[workload, job, tool] = fastest(run, spark, directory / FILE)
    spark.stop()

    (events,) = (directory / "events").glob("[!.]*")
    print_row("Workload", "Job", "Tool", "Seconds", "Shuffled MiB", "Collected MiB", "Answer")
    print_row(*["---"] * 3, *["---:"] * 3, "---")
    passed = True
    for (workload, job, tool), result in runs.items():
        agrees = result.answer == runs[workload, job, "linemill"].answer
        passed &= agrees
        moved = (f"{size / MEBIBYTE:.3f}" for size in bytes_moved(events, result))
        verdict = "" if tool == "linemill" else "same" if agrees else "DIFFERENT"
        print_row(workload, job, tool, f"{result.seconds:.2f}", *moved, verdict)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2048, help="of each workload in MiB (2048)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--files", nargs="+", type=Path, help="lines of your own, as workloads")
    parser.add_argument("--dir", default="/var/tmp", help="on a disk with room for 5 times --size")
    options = parser.parse_args()
    generated = workloads(options.size * MEBIBYTE, options.seed)
    own = {path.name: shlex.join(["cat", str(path.resolve())]) for path in options.files or []}
    sources = own or {name: generated[name] for name in ("skewed", "even")}
    with tempfile.TemporaryDirectory(dir=options.dir) as directory:
        return 0 if compare(sources, options.jobs, Path(directory).resolve()) else 1


if __name__ == "__main__":
    sys.exit(main())
