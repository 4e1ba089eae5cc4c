"""Exact answers about files far larger than memory, under a memory cap that holds.

    >>> import linemill
    >>> linemill.top("access.log", log=True, fields="path", n=100, memory="1G").to_pandas()

Each function runs the `linemill` command of its name, and takes that command's long options as
keywords. `linemill.spark` runs `top`, `count` and `first` on a cluster.
"""

from linemill._child import VERSION as __version__
from linemill._child import Error, Notice
from linemill._jobs import (
    count,
    dedup,
    first,
    intersect,
    join,
    lookup,
    select,
    shuffle,
    sort,
    subtract,
    summarize,
    top,
)
from linemill._result import Result
from linemill._rows import Row

__all__ = [
    "Error",
    "Notice",
    "Result",
    "Row",
    "__version__",
    "count",
    "dedup",
    "first",
    "intersect",
    "join",
    "lookup",
    "select",
    "shuffle",
    "sort",
    "subtract",
    "summarize",
    "top",
]
