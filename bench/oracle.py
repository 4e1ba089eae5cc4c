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

HASH = "reinterpretAsUInt128(sipHash128(line))"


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
    """Returns the number of distinct lines, and ranks those that occur `least` times or more.

    The lines would not fit in memory, but their 128-bit hashes do. A second pass counts the
    frequent lines themselves.
    """
    counts = f"SELECT {HASH} AS hash, count() AS n FROM {lines(file)} GROUP BY hash"
    frequent = f"arrayMap(x -> toString(x), groupArrayIf(hash, n >= {least}))"
    ((distinct, hashes),) = ask(f"SELECT count(), {frequent} FROM ({counts})", directory)
    chosen = ", ".join(f"toUInt128('{each}')" for each in hashes or [0])
    rows = ask(
        f"SELECT count() AS n, line FROM {lines(file)} WHERE {HASH} IN ({chosen})"
        " GROUP BY line ORDER BY n DESC, line",
        directory,
    )
    return int(distinct), [(int(count), line) for count, line in rows]


def shared_words(large: str, small: str, directory: Path) -> tuple[int, set[str]]:
    """Returns the number of distinct words in `large`, and the words that both files have."""

    def words(file: str) -> str:
        return f"SELECT arrayJoin(splitByChar(' ', line)) AS word FROM {lines(file)} GROUP BY word"

    shared = f"groupArrayIf(word, word IN ({words(small)}))"
    ((distinct, found),) = ask(f"SELECT count(), {shared} FROM ({words(large)})", directory)
    return int(distinct), set(found)


def content_digest(file: str, directory: Path) -> tuple[int, int]:
    """Returns the number of lines and the sum of their hashes. Neither depends on their order."""
    ((count, total),) = ask(f"SELECT count(), sum(cityHash64(line)) FROM {lines(file)}", directory)
    return int(count), int(total)


if __name__ == "__main__":
    import chdb

    sys.stdout.buffer.write(chdb.query(sys.stdin.read(), "JSONCompactEachRow").bytes())
