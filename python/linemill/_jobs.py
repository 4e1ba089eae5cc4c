"""The commands as functions."""

import fcntl
import itertools
import os
import tempfile
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Any, BinaryIO, TypeAlias, Unpack

from linemill._child import Child, Error
from linemill._iterators import in_batches
from linemill._options import (
    CountOptions,
    DedupOptions,
    FirstOptions,
    JoinOptions,
    LookupOptions,
    Path,
    Paths,
    SelectOptions,
    SetOptions,
    ShuffleOptions,
    SortOptions,
    SummarizeOptions,
    TopOptions,
    command_words,
    file_name,
    file_names,
    name_list,
)
from linemill._result import Result
from linemill._rows import Columns, Row, field_rows, keyed_rows, record_rows

Rows: TypeAlias = Generator[Row, None, None]
Key: TypeAlias = str | bytes | tuple[str | bytes, ...]

# The bytes of keys for one `lookup` process: well below what any system allows on a command line.
LOOKUP_BYTES = 64 << 10


def top(*inputs: Paths, **options: Unpack[TopOptions]) -> Result:
    """Returns the `n` most frequent keys (10 by default), as rows of `count` and the key's fields.

    >>> linemill.top("sales.csv", csv=True, fields="product", per="country", sum="price", n=3)
    """
    return run("top", file_names(inputs), options)


def count(*inputs: Paths, **options: Unpack[CountOptions]) -> Result:
    """Returns every key in ascending order, as rows of `count` and the key's fields.

    With `totals`, it returns one row of `records`, `distinct` and `once`. With `save`, it writes
    a tally. With `position`, the offset of the key's first occurrence follows the count.

    >>> linemill.count("words.txt", min_count=2, by="count")
    """
    return run("count", file_names(inputs), options)


def summarize(*inputs: Paths, **options: Unpack[SummarizeOptions]) -> Result:
    """Returns a row for each key in ascending order, with its `aggregates` and the key's fields.

    With neither `fields` nor `regex`, one row covers the whole input.

    >>> linemill.summarize("requests.csv", csv=True, fields="path", aggregates="count,p95:ms")
    """
    if not options.get("aggregates"):
        raise TypeError("summarize() needs aggregates, as in aggregates='count,p95:ms'")
    return run("summarize", file_names(inputs), options)


def first(*inputs: Paths, **options: Unpack[FirstOptions]) -> Result:
    """Returns the earliest `n` keys (1 by default) that never repeat.

    With `position`, each row starts with the key's `file`, `line` and `offset`.

    >>> next(linemill.first("book.txt", words=True)).key
    """
    return run("first", file_names(inputs), options)


def select(*inputs: Paths, **options: Unpack[SelectOptions]) -> Result:
    """Returns the records that pass the filters, in input order, in rows like `dedup`'s.

    With `fields` or `regex`, a row has just those fields, and `None` for one that is absent.

    >>> linemill.select("access.log", log=True, where="status in 500,502", fields="time,path", n=20)
    """
    return run("select", file_names(inputs), options)


def dedup(*inputs: Paths, **options: Unpack[DedupOptions]) -> Result:
    """Returns one record for each key, in input order, as rows of `line` or of the CSV's columns.

    >>> linemill.dedup("contacts.csv", csv=True, fields="email", ignore_case=True)
    """
    return run("dedup", file_names(inputs), options)


def intersect(source: Paths, /, *others: Paths, **options: Unpack[SetOptions]) -> Result:
    """Returns the records of `source` whose key is in all of `others`, in rows like `dedup`'s.

    >>> linemill.intersect("today.txt", "yesterday.txt", unique=True)
    """
    return run_sets("intersect", source, others, options)


def subtract(source: Paths, /, *others: Paths, **options: Unpack[SetOptions]) -> Result:
    """Returns the records of `source` whose key is in none of `others`, in rows like `dedup`'s.

    `source` may be several files, here and in `intersect`.

    >>> linemill.subtract("urls.txt", "crawled.txt", output="to-crawl.txt")
    """
    return run_sets("subtract", source, others, options)


def join(source: Path, other: Path, /, **options: Unpack[JoinOptions]) -> Result:
    """Returns each record of the first input with each of the second that has its key.

    The rows are like `dedup`'s, and come in the order of the first input.

    >>> linemill.join("orders.csv", "users.csv", csv=True, fields="user", left=True)
    """
    return run("join", [file_name(source), file_name(other)], options)


def shuffle(*inputs: Paths, **options: Unpack[ShuffleOptions]) -> Result:
    """Returns all records, or the first `n`, in the random order of `seed`, in rows like `dedup`'s.

    >>> linemill.shuffle("shards/", seed=42, output_dir="shuffled/")
    """
    return run("shuffle", file_names(inputs), options)


def sort(*inputs: Paths, **options: Unpack[SortOptions]) -> Result:
    """Returns the records in the order of GNU sort in the C locale, in rows like `dedup`'s.

    >>> linemill.sort("rows.txt", field_separator=".", key=["2", "1,1n"])
    """
    return run("sort", file_names(inputs), options)


def lookup(tally: Path, /, *keys: Key | Iterable[Key], **options: Unpack[LookupOptions]) -> Result:
    """Returns each key's count in a tally, or 0 if absent. A tuple is one key of several fields.

    >>> linemill.lookup("words.tally", "apple", "pear")
    """
    words = [*command_words("lookup", options), "--", file_name(tally)]
    listed = ([key] if isinstance(key, str | bytes | tuple) else key for key in keys)
    texts = map(key_text, itertools.chain.from_iterable(listed))

    def rows(columns: Columns) -> Rows:
        # On a command line, each argument also takes an 8-byte pointer and a terminator.
        batches = in_batches(texts, lambda text: len(text) + 9, LOOKUP_BYTES)
        for batch in batches if options.get("output") is None else [list(texts)]:
            with Child(["run"], [*words, *batch]) as child:
                yield from keyed_rows("lookup", child.chunks(), options, columns)

    return Result(rows)


def key_text(key: Any) -> str:
    fields = key if isinstance(key, tuple) else [key]
    text = b"\t".join(field if isinstance(field, bytes) else str.encode(field) for field in fields)
    if b"\0" in text:
        raise Error(f"cannot look up {key!r}: it has a NUL; find it among the rows of `count`")
    return os.fsdecode(text)


def listing_of(names: Sequence[str]) -> BinaryIO:
    with tempfile.TemporaryFile() as listing:
        listing.write(name_list(names))
        listing.seek(0)
        # The descriptor must be 3 or more. If this process has closed a standard stream, the file
        # could get that stream's number, and the child's own stream would replace it.
        return open(fcntl.fcntl(listing, fcntl.F_DUPFD_CLOEXEC, 3), "rb")


def run_sets(
    command: str, source: Paths, others: Iterable[Paths], options: Mapping[str, Any]
) -> Result:
    names, other_names = file_names([source]), file_names(others)
    # A command line is limited in length, so it takes the other inputs only where it must.
    if len(names) == 1:
        return run(command, names + other_names, options)
    return run(command, names, options, [f"--against={name}" for name in other_names])


def run(
    command: str, names: Sequence[str], options: Mapping[str, Any], more_words: Sequence[str] = ()
) -> Result:
    words = [*command_words(command, options), *more_words]
    has_keys = command in ("top", "count", "summarize", "first")
    parse = keyed_rows if has_keys else record_rows
    if command == "select" and any(word.startswith(("--fields=", "--regex=")) for word in words):
        parse = field_rows

    def rows(columns: Columns) -> Rows:
        with listing_of(names) as listing:
            words.append(f"--files0-from=/dev/fd/{listing.fileno()}")
            with Child(["run"], words, descriptors=[listing.fileno()]) as child:
                yield from parse(command, child.chunks(is_prompt=not has_keys), options, columns)

    return Result(rows)
