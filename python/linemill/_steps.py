"""Runs one of the binary's cluster steps in a Spark task, which takes and returns Arrow batches.

A frame starts with its shard and the length of the rest, which is all that routing it needs.
"""

import itertools
import os
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from linemill._child import Child, Error
from linemill._iterators import in_batches
from linemill._rows import UNESCAPES, columns_and_lines

FRAME_HEAD = struct.Struct("<II")
# The offset of the payload in a frame.
PAYLOAD = 13
FRAME_SCHEMA = "shard int, frame binary"
BATCH_BYTES = 4 << 20
# The bytes at the start of a DataFrame that serve as the planner's sample.
SAMPLE_BYTES = 16 << 20


def frames_of(child: Child) -> Iterator[bytes]:
    while len(head := child.stdout.read(FRAME_HEAD.size)) == FRAME_HEAD.size:
        yield head + child.stdout.read(FRAME_HEAD.unpack(head)[1])
    child.finish()


def frame_batch(frames: Sequence[bytes]) -> Any:
    shards = pa.array((FRAME_HEAD.unpack_from(frame)[0] for frame in frames), pa.int32())
    return pa.record_batch({"shard": shards, "frame": pa.array(frames, pa.binary())})


def count_batches(chunks: Iterable[bytes]) -> Iterator[Any]:
    """Parses the output of `count` into Arrow batches, with the key's fields as bytes."""
    columns, stretches = columns_and_lines(chunks)
    for lines in stretches:
        if columns["has_sums"] and (fine := re.search(rb"(?m)^-?\d+\.\d{10,}", lines)):
            raise Error(
                f"cannot put the sum {fine[0].decode()} in a DataFrame, whose sums have nine "
                "decimal places; use linemill.spark.count"
            )
        number = pa.decimal128(38, 9) if columns["has_sums"] else pa.int64()
        kinds = [number, *[pa.binary()] * len(columns["names"])]
        names = [f"c{index}" for index in range(len(kinds))]
        if columns["has_open_range"]:
            cells = pc.split_pattern(pc.split_pattern(pa.array([lines]), b"\n").values, b"\t")
            counts = pc.list_element(cells, 0).cast(pa.string()).cast(number)
            fields = pc.list_slice(cells, 1)
            arrays = [counts, pa.ListArray.from_arrays(fields.offsets, unescaped(fields.values))]
        else:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(lines),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(lines) + 1, column_names=names
                ),
                pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False),
                pyarrow.csv.ConvertOptions(column_types=dict(zip(names, kinds, strict=True))),
            )
            arrays = table.columns
            if b"\\" in lines:
                arrays[1:] = map(unescaped, arrays[1:])
        yield from pa.table(arrays, names=names[: len(arrays)]).to_batches()


def unescaped(fields: Any) -> Any:
    for escape, meaning in UNESCAPES:
        fields = pc.replace_substring(fields, escape, meaning)
    return fields


@dataclass
class Task:
    """One step of a job, for whichever partition Spark runs it on."""

    step: list[str]
    words: list[str]
    directory: str | None
    # The bytes that the step's input starts with: the frame of the job, or the names of the files.
    start: bytes
    # Whether the rows are text rather than frames.
    has_text: bool

    def run(self, batches: Iterable[Any], partition: int, cpus: int) -> Iterator[Any]:
        step = [*self.step, str(partition)] if self.step[0] in ("scan", "merge") else self.step
        # `--threads` comes first, so that the caller's own option overrides it.
        words = [self.words[0], f"--threads={cpus}", *self.words[1:]]
        if not any(word.startswith("--temp-dir=") for word in words):
            places = filter(None, os.environ.get("SPARK_LOCAL_DIRS", "").split(","))
            words += [f"--temp-dir={os.path.abspath(place)}" for place in places]
        with Child(step, words, is_fed=True, directory=self.directory) as child:
            child.feed(itertools.chain([self.start], self.input(batches)))
            if step[0] == "list":
                yield from count_batches(child.chunks())
            else:
                yield from map(frame_batch, in_batches(frames_of(child), len, BATCH_BYTES))

    def input(self, batches: Iterable[Any]) -> Iterator[bytes]:
        size = 0
        for batch in batches:
            if self.has_text:
                yield (text := self.text(batch.column(0).drop_null()))
                size += len(text)
            elif self.step[0] != "plan":
                yield from (frame.as_buffer() for frame in batch.column("frame"))
            if self.step[0] == "plan" and size > SAMPLE_BYTES:
                break

    def text(self, rows: Any) -> bytes:
        terminator = b"\0" if "--zero-terminated" in self.words else b"\n"
        all_rows = pa.ListArray.from_arrays([0, len(rows)], rows)
        text: bytes = pc.binary_join(all_rows, pa.scalar(terminator, rows.type))[0].as_py()
        text += terminator if len(rows) else b""
        may_span_lines = "--csv" in self.words or "--words" in self.words
        if not may_span_lines and text.count(terminator) != len(rows):
            raise Error(
                f"cannot take each row for a record: one has {terminator.decode()!r} in it; "
                "use zero_terminated=True for rows with newlines, and not for rows with NULs"
            )
        return text
