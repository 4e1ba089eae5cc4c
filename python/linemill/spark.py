"""`top`, `count` and `first` on Apache Spark, with the same answers as on one machine.

    >>> import linemill.spark
    >>> linemill.spark.top(spark, "/mnt/logs", log=True, fields="path", n=100)

The inputs are paths that every executor has mounted, or for `top` and `count` one DataFrame with
one column of text. `memory` (256M), `threads` and `temp_dir` are those of each task. `tasks` and
`shards` set how many tasks read the input and how many merge their keys.
"""

import contextlib
import dataclasses
import functools
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Unpack

try:
    import pyarrow as pa
    from pyspark import StorageLevel
    from pyspark.sql import DataFrame, SparkSession, functions
except ModuleNotFoundError as missing:
    missing.add_note("linemill.spark needs the extra: pip install 'linemill[spark]'")
    raise

from linemill._child import VERSION, Child, Error
from linemill._iterators import in_batches
from linemill._jobs import Rows
from linemill._options import (
    CountOptions,
    FirstOptions,
    Paths,
    TopOptions,
    command_words,
    file_name,
    file_names,
    name_list,
)
from linemill._result import Result
from linemill._rows import Columns, identifiers, key_titles, keyed_rows
from linemill._steps import FRAME_SCHEMA, PAYLOAD, Task, frame_batch, frames_of

__all__ = ["count", "count_frame", "first", "top"]

_TASK_MEMORY = "256M"
_SAMPLE_ROWS = 250_000
# The bytes of a long answer that are fetched at a time. The driver holds a few copies of this many
# bytes and one more shard.
_ROUND_BYTES = 64 << 20
# Spark hands the driver only the text of a task's exception. Our message follows this, as JSON.
_FAILURE = "linemill failed with "


def top(
    spark: SparkSession,
    /,
    *inputs: Paths | DataFrame,
    tasks: int | None = None,
    shards: int | None = None,
    **options: Unpack[TopOptions],
) -> Result:
    """Runs `linemill.top` on Spark."""
    return Result(functools.partial(_Job(spark, "top", inputs, options).rows, tasks, shards))


def count(
    spark: SparkSession,
    /,
    *inputs: Paths | DataFrame,
    tasks: int | None = None,
    shards: int | None = None,
    **options: Unpack[CountOptions],
) -> Result:
    """Runs `linemill.count` on Spark. Unlike `count_frame`, it brings all rows to this process."""
    return Result(functools.partial(_Job(spark, "count", inputs, options).rows, tasks, shards))


def first(
    spark: SparkSession,
    /,
    *inputs: Paths,
    tasks: int | None = None,
    shards: int | None = None,
    **options: Unpack[FirstOptions],
) -> Result:
    """Runs `linemill.first` on Spark. With `position`, this process must see the files too."""
    return Result(functools.partial(_Job(spark, "first", inputs, options).rows, tasks, shards))


def count_frame(
    spark: SparkSession,
    /,
    *inputs: Paths | DataFrame,
    tasks: int | None = None,
    shards: int | None = None,
    **options: Unpack[CountOptions],
) -> DataFrame:
    """Returns the rows of `count` as an unordered DataFrame. Each action counts the input anew."""
    refused = ["by", "position", "totals", "save", "output", "binary", "errors"]
    _refuse(options, refused, "count_frame()")
    with _own_errors():
        return _Job(spark, "count", inputs, options).frame(tasks, shards)


def _refuse(options: Mapping[str, Any], names: Iterable[str], caller: str) -> None:
    for name in filter(options.get, names):
        raise TypeError(f"{caller} has no option {name!r}")


@contextlib.contextmanager
def _own_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if found := re.search(_FAILURE + r'("(?:[^"\\]|\\.)*")', str(error)):
            raise Error(json.loads(found[1])) from None
        raise


class _Job:
    def __init__(
        self, spark: SparkSession, command: str, inputs: tuple[Any, ...], options: Mapping[str, Any]
    ) -> None:
        if not hasattr(spark, "createDataFrame"):
            raise TypeError("the first argument is a SparkSession, and the inputs follow it")
        _refuse(options, ["checkpoint", "progress", "stats"], f"{command}() on Spark")
        self.spark, self.command = spark, command
        self.options = {**options, "memory": options.get("memory") or _TASK_MEMORY}
        for name in ("output", "save"):
            if options.get(name) is not None:
                self.options[name] = os.path.join(os.getcwd(), file_name(options[name]))
        self.words = command_words(command, self.options)
        self.own_words = command_words(command, self.options | {"threads": None, "temp_dir": None})

        is_piped = any(isinstance(source, DataFrame) for source in inputs)
        self.text = self._lines(inputs) if is_piped else None
        self.names = [] if is_piped else file_names(inputs)
        self.directory = None if all(map(os.path.isabs, self.names)) else os.getcwd()
        for name in self.names:
            if re.match(r"\w+://", name):
                raise Error(
                    f"cannot read {name!r}: it is a URL; name a path that the executors have "
                    "mounted, or pass spark.read.text(url, lineSep='\\n')"
                )
            if command == "first" and options.get("position") and not os.path.exists(name):
                raise Error(
                    f"cannot give positions in {name!r}: the driver does not see it; "
                    "mount it there too, or leave out position"
                )
        self._here("check", [])

    def _lines(self, inputs: tuple[Any, ...]) -> DataFrame:
        if self.command == "first":
            raise TypeError("first() takes paths, since the rows of a DataFrame have no order")
        if self.options.get("position") or self.options.get("by") == "first":
            raise TypeError("positions need paths, since the rows of a DataFrame have no order")
        if len(inputs) > 1 or [kind for _, kind in inputs[0].dtypes] not in (
            ["string"],
            ["binary"],
        ):
            raise TypeError("a DataFrame must be the only input, with one string or binary column")
        lines: DataFrame = inputs[0].toDF("line")
        return lines.select(functions.col("line").cast("binary"))

    def rows(self, tasks: int | None, shards: int | None, columns: Columns) -> Rows:
        with _own_errors():
            stage_plan, job, source = self._plan(tasks, shards)
            frames = self._pass(stage_plan, job, source)
            while stage_plan and stage_plan["needs_verdict"]:
                verdict, job, *proved = self._here("judge", _after(job, frames))
                stage_plan = json.loads(verdict[PAYLOAD:])
                frames = self._pass(stage_plan, job, source) if stage_plan else iter(proved)
            with Child(["answer"], self.own_words, is_fed=True, directory=self.directory) as child:
                child.feed(_after(job, frames))
                yield from keyed_rows(self.command, child.chunks(), self.options, columns)

    def frame(self, tasks: int | None, shards: int | None) -> DataFrame:
        stage_plan, job, source = self._plan(tasks, shards)
        columns = stage_plan["columns"]
        names = identifiers(["count", *key_titles(columns, has_group=False)])
        number = "decimal(38,9)" if columns["has_sums"] else "long"
        field = "array<binary>" if columns["has_open_range"] else "binary"
        kinds = [number, *[field] * (len(names) - 1)]
        schema = ", ".join(f"c{index} {kind}" for index, kind in enumerate(kinds))
        sharded = self._scan(job, source).repartitionById(stage_plan["merges"][0], "shard")
        # Keys are cast last, since a Spark string holds any bytes and an Arrow string does not.
        casts = (
            f"cast(c{n} as {kind.replace('binary', 'string')})" for n, kind in enumerate(kinds)
        )
        return self._on(sharded, ["list"], job, schema=schema).selectExpr(*casts).toDF(*names)

    def _plan(self, tasks: int | None, shards: int | None) -> tuple[Any, bytes, DataFrame]:
        """Returns the stage plan, the job's frame, and a DataFrame with a partition for each scan.

        A task makes the plan, since a client of Spark Connect may not see the files.
        """
        wishes = {"slots": self._slots(), "tasks": tasks, "shards": shards}
        step = ["plan", *(f"--{name}={n}" for name, n in wishes.items() if n is not None)]
        step += ["--piped"] if self.text is not None else []
        if self.text is not None and self.command == "top":
            # In one partition, Spark stops reading at the limit.
            sample = self.text.coalesce(1).limit(_SAMPLE_ROWS)
            planned = self._on(sample, step, b"", has_text=True)
        else:
            planned = self._on(self.spark.range(1, numPartitions=1), step, name_list(self.names))
        stage_plan, job, *splits = (bytes(row.frame) for row in planned.collect())
        source = self.text
        if source is None:
            table = self.spark.createDataFrame(pa.table(frame_batch(splits)))
            source = table.repartitionById(len(splits), "shard")
        return json.loads(stage_plan[PAYLOAD:]), job, source

    def _slots(self) -> int:
        """Returns Spark's default parallelism.

        Spark Connect has no call for it, so this counts the partitions of a range.
        """
        last = (1 << 20) - 1
        rows = self.spark.range(last + 1).where(f"id = {last}")
        return int(rows.select(functions.spark_partition_id()).collect()[0][0]) + 1

    def _scan(self, job: bytes, source: DataFrame) -> DataFrame:
        return self._on(source, ["scan"], job, has_text=self.text is not None)

    def _pass(
        self, stage_plan: Mapping[str, Any], job: bytes, source: DataFrame
    ) -> Iterator[bytes]:
        frames = self._scan(job, source)
        for width in stage_plan["merges"]:
            frames = self._on(frames.repartitionById(width, "shard"), ["merge"], job)
        return _fetch(frames) if stage_plan["is_short"] else _fetch_in_rounds(frames)

    def _here(self, step: str, frames: Iterable[bytes]) -> list[bytes]:
        with Child([step], self.own_words, is_fed=True) as child:
            child.feed(frames)
            return list(frames_of(child))

    def _on(
        self,
        rows: DataFrame,
        step: list[str],
        start: bytes,
        *,
        has_text: bool = False,
        schema: str = FRAME_SCHEMA,
    ) -> DataFrame:
        """Runs `step` on each partition of `rows`."""
        words = [*self.words, "--files0-from=-"] if step[0] == "plan" and self.names else self.words
        task = dataclasses.astuple(Task(step, words, self.directory, start, has_text))
        version, failure = VERSION, _FAILURE

        # `run` captures nothing from this package, so an executor that lacks it can still say so.
        def run(batches: Iterable[Any]) -> Iterator[Any]:
            import socket

            from pyspark import TaskContext

            context: Any = TaskContext.get()
            place = f"in partition {context.partitionId()}, " if has_text else ""
            place += f"on the executor at {socket.gethostname()}"

            def fail(message: object) -> RuntimeError:
                return RuntimeError(failure + json.dumps(f"{message} ({place})"))

            remedy = f"install linemill[spark]=={version} for the Python of every executor"
            try:
                import linemill
            except ImportError as cause:
                raise fail(f"cannot start a task: {cause}; {remedy}") from None
            if linemill.__version__ != version:
                cause_text = f"linemill is {linemill.__version__} there and {version} on the driver"
                raise fail(f"cannot start a task: {cause_text}; {remedy}")
            from linemill._steps import Task

            try:
                yield from Task(*task).run(batches, context.partitionId(), int(context.cpus()))
            except linemill.Error as error:
                raise fail(error) from None

        return rows.mapInArrow(run, schema)


def _after(job: bytes, frames: Iterable[bytes]) -> Iterator[bytes]:
    yield job
    yield from frames


def _fetch(frames: DataFrame) -> Iterator[bytes]:
    for frame in frames.toArrow().column("frame"):
        yield frame.as_py()


def _fetch_in_rounds(frames: DataFrame) -> Iterator[bytes]:
    """Yields the frames of a long answer, a few shards at a time.

    With `toLocalIterator`, the driver of Spark 4.3 would keep every frame, even after the job.
    """
    # The frames are kept on disk, since a long answer in memory would kill small executors.
    frames.persist(StorageLevel.DISK_ONLY)
    try:
        sizes = frames.groupBy("shard").agg(functions.sum(functions.length("frame"))).collect()
        for shards in in_batches(sorted(sizes), lambda row: row[1], _ROUND_BYTES):
            yield from _fetch(frames.where(f"shard between {shards[0][0]} and {shards[-1][0]}"))
    finally:
        frames.unpersist()
