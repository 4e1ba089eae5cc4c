"""Computes answers about a large file with ClickHouse, as an independent check of linemill's.

Each query gets a process, so that its memory is free again for the next measurement.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HASH = "cityHash64(line)"
BUCKET = f"toUInt32({HASH} % {1 << 20})"


def ask(query: str, directory: Path) -> list[list[Any]]:
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        rows = subprocess.check_output(
            [sys.executable, __file__],
            input=f"{query} SETTINGS storage_file_read_method = 'pread'",
            cwd=directory,
            env=os.environ | {"TMPDIR": scratch},
            text=True,
        )
    return [json.loads(row) for row in rows.splitlines()]


def lines(file: str) -> str:
    return f"file('{file}', LineAsString)"


def frequent_lines(file: str, least: int, directory: Path) -> tuple[int, list[tuple[int, str]]]:
    """Estimates the number of distinct lines, and exactly ranks those that occur `least` times.

    The lines would not fit in memory. A first pass counts them by buckets, and a frequent line's
    bucket is at least as full. A second pass counts the lines of such buckets themselves.
    """
    counts = f"SELECT {BUCKET} AS bucket, count() AS n FROM {lines(file)} GROUP BY bucket"
    ((full,),) = ask(f"SELECT groupArray(bucket) FROM ({counts}) WHERE n >= {least}", directory)
    # All other lines fall into the group of the empty text, which no workload has.
    key = f"if({BUCKET} IN ({', '.join(map(str, full or [0]))}), line, '')"
    rows = ask(
        f"SELECT count() AS n, {key} AS key, uniqCombined64({HASH}) FROM {lines(file)}"
        f" GROUP BY key HAVING n >= {least} ORDER BY n DESC, key",
        directory,
    )
    distinct = sum(int(estimate) for _, _, estimate in rows)
    return distinct, [(int(count), line) for count, line, _ in rows if line]


def shared_words(large: str, small: str, directory: Path) -> tuple[int, set[str]]:
    """Returns the number of distinct words in `large`, and the words that both files have."""

    def words(file: str) -> str:
        return f"SELECT arrayJoin(splitByChar(' ', line)) AS word FROM {lines(file)} GROUP BY word"

    shared = f"groupArrayIf(word, word IN ({words(small)}))"
    ((distinct, found),) = ask(f"SELECT count(), {shared} FROM ({words(large)})", directory)
    return int(distinct), set(found)


def content_digest(file: str, directory: Path) -> tuple[int, int]:
    """Returns the number of lines and the sum of their hashes. Neither depends on their order."""
    ((count, total),) = ask(f"SELECT count(), sum({HASH}) FROM {lines(file)}", directory)
    return int(count), int(total)


if __name__ == "__main__":
    import chdb

    sys.stdout.buffer.write(chdb.query(sys.stdin.read(), "JSONCompactEachRow").bytes())
