"""Parses the output of the command into named tuples."""

import contextlib
import csv
import functools
import itertools
import json
import keyword
import re
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, InvalidOperation
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

from linemill._child import Error

# The replacements that undo the command's escapes when they are applied in this order.
UNESCAPES = [(rb"\\", rb"\b"), (rb"\t", b"\t"), (rb"\r", b"\r"), (rb"\n", b"\n"), (rb"\b", b"\\")]
# A number is padded to 9 decimal places or else 18, since Polars takes the number of places from
# the first rows and would silently cut later numbers to it.
LAST_PLACES = [Decimal("1e-9"), Decimal("1e-18")]
EXACT = Context(prec=80, traps=[InvalidOperation])


# What a column holds: whole numbers, any figures or none, text, or a key of an open range.
Kind: TypeAlias = Literal["count", "number", "text", "fields"]


@dataclass
class Columns:
    """The columns of an answer, which its parser fills in even if there is no row."""

    titles: Sequence[str] = ()
    kinds: Sequence[Kind] = ()


class Row(tuple[Any, ...]):
    """A named tuple whose names depend on the job, as the columns of its output do."""

    __module__ = "linemill"
    __slots__ = ()

    # Only type checkers see these annotations, since Polars would take them for column types.
    if TYPE_CHECKING:
        _fields: tuple[str, ...]
        _key_start: int
        count: Any

        def __getattr__(self, name: str) -> Any: ...

    @property
    def key(self) -> Any:
        """The key, whatever its fields are called: one value, or a tuple of several."""
        fields = self[self._key_start :]
        return fields[0] if len(fields) == 1 else fields

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Any, ...]]:
        return restore_row, (self._fields, self._key_start, *self)


@functools.cache
def row_type(names: tuple[str, ...], key_start: int = 0) -> Any:
    named = namedtuple("Row", names, rename=True)  # type: ignore[misc]
    return type("Row", (named, Row), {"__slots__": (), "_key_start": key_start})


def restore_row(names: tuple[str, ...], key_start: int, *values: Any) -> Any:
    return row_type(names, key_start)(*values)


def identifiers(titles: Iterable[str]) -> tuple[str, ...]:
    names: list[str] = []
    for title in titles:
        name = re.sub(r"\W+", "_", title).strip("_")
        name = name if name.isidentifier() else f"field{name}"
        while name in names or keyword.iskeyword(name):
            name += "_"
        names.append(name)
    return tuple(names)


def key_titles(columns: Mapping[str, Any], has_group: bool) -> list[str]:
    """Returns the titles of the key's columns, with the group's title first.

    The fields of an open range vary in number, so they all share one column.
    """
    titles: list[str] = columns["names"]
    return [*titles[:has_group], "key"] if columns["has_open_range"] else titles


def decoder(options: Mapping[str, Any]) -> Callable[[bytes], str | bytes]:
    def decode(field: bytes) -> str | bytes:
        try:
            return field.decode(errors=options.get("errors") or "strict")
        except UnicodeDecodeError:
            if options.get("errors"):
                raise
            return field

    return bytes if options.get("binary") else decode


def whole_lines(chunks: Iterable[bytes], terminator: bytes = b"\n") -> Iterator[bytes]:
    """Yields stretches of one or more whole lines, each without its last terminator."""
    start: list[bytes] = []
    for chunk in chunks:
        lines, found, rest = chunk.rpartition(terminator)
        if found:
            yield b"".join([*start, lines])
            start.clear()
        start.append(rest)


def columns_and_lines(chunks: Iterable[bytes]) -> tuple[Any, Iterator[bytes]]:
    """Returns the description of the columns (None if there is no output) and the later lines."""
    stretches = whole_lines(chunks)
    columns, found, lines = next(stretches, b"null").partition(b"\n")
    return json.loads(columns), itertools.chain([lines] if found else [], stretches)


def unescape(field: bytes) -> bytes:
    for escape, meaning in UNESCAPES if b"\\" in field else ():
        field = field.replace(escape, meaning)
    return field


def cells_of(text: bytes, options: Mapping[str, Any]) -> list[Any]:
    if b"\\" not in text and not options.get("binary"):
        with contextlib.suppress(UnicodeDecodeError):
            return text.decode().split("\t")
    return list(map(decoder(options), map(unescape, text.split(b"\t"))))


def figure(cell: str | bytes) -> Decimal | str | None:
    """Returns an exact number, or the least or greatest of some times as it was written."""
    if not cell:
        return None
    text = cell if isinstance(cell, str) else cell.decode()
    try:
        number = Decimal(text, EXACT)
    except InvalidOperation:
        return text
    for last_place in LAST_PLACES:
        if (padded := number.quantize(last_place, context=EXACT)) == number:
            return padded
    return number


def leading_columns(command: str, shape: Any, options: Mapping[str, Any]) -> list[tuple[str, Kind]]:
    """Returns the title and the kind of each column before the key."""
    if command == "summarize":
        return [
            (it["title"], "count" if it["is_count"] else "number") for it in shape["aggregates"]
        ]
    if command == "first":
        place: list[tuple[str, Kind]] = [("file", "text"), ("line", "count"), ("offset", "count")]
        return place if options.get("position") else []
    amount: tuple[str, Kind] = ("count", "number" if shape["has_sums"] else "count")
    return [amount, ("position", "count")] if shape["has_positions"] else [amount]


def keyed_rows(
    command: str, chunks: Iterable[bytes], options: Mapping[str, Any], columns: Columns
) -> Iterator[Row]:
    """Parses the output of `top`, `count`, `summarize`, `first` or `lookup` into rows."""
    if options.get("totals"):
        totals = [line.split("\t") for line in b"".join(chunks).decode().splitlines()]
        if totals:
            columns.titles, columns.kinds = [name for name, _ in totals], ["count"] * len(totals)
            yield row_type(tuple(columns.titles))(*(int(n) for _, n in totals))
        return
    shape, stretches = columns_and_lines(chunks)
    if shape is None:
        return
    has_group, has_open_range = options.get("per") is not None, shape["has_open_range"]
    leading, titles = leading_columns(command, shape, options), key_titles(shape, has_group)
    kinds: list[Kind] = [kind for _, kind in leading]
    kinds += ["text"] * (len(titles) - has_open_range)
    kinds += ["fields"] * has_open_range
    columns.titles, columns.kinds = [*(title for title, _ in leading), *titles], kinds
    parsers: dict[Kind, Callable[[Any], Any]] = {"count": int, "number": figure}
    numbers = [(index, parsers[kind]) for index, kind in enumerate(kinds) if kind in parsers]
    names = identifiers(columns.titles)
    kind, width = row_type(names, len(leading) + has_group), len(names)

    def cells_of_ragged(line: bytes) -> list[Any]:
        cells = cells_of(line, options)
        if has_open_range:
            cells[width - 1 :] = [tuple(cells[width - 1 :])]
        elif len(cells) != width:
            raise Error(f"cannot look up {cells[1:]!r}: a key has the fields {names[1:]}")
        return cells

    for lines in stretches:
        if has_open_range or command == "lookup":
            cells = [cell for line in lines.split(b"\n") for cell in cells_of_ragged(line)]
        else:
            cells = cells_of(lines.replace(b"\n", b"\t"), options)
        # Numbers are converted a whole column at a time, so that no Python loop runs for each row.
        for index, number in numbers:
            cells[index::width] = map(number, cells[index::width])
        rows = zip(*(cells[index::width] for index in range(width)), strict=True)
        yield from map(tuple.__new__, itertools.repeat(kind), rows)


def field_rows(
    command: str, chunks: Iterable[bytes], options: Mapping[str, Any], columns: Columns
) -> Iterator[Row]:
    """Parses the fields that `select` prints. Those of an open range share the last column."""
    shape, stretches = columns_and_lines(chunks)
    if shape is None:
        return
    named, open_range = len(shape["names"]), shape["open_range"]
    kinds: list[Kind] = ["text"] * named
    columns.titles = [*shape["names"], open_range] if open_range else shape["names"]
    columns.kinds = [*kinds, "fields"] if open_range else kinds
    kind, decode = row_type(identifiers(columns.titles)), decoder(options)
    for line in (line for lines in stretches for line in lines.split(b"\n")):
        cells: list[Any] = [
            None if cell == rb"\N" else decode(unescape(cell)) for cell in line.split(b"\t")
        ]
        if open_range:
            cells[named:] = [tuple(cell for cell in cells[named:] if cell is not None)]
        elif len(cells) > named:
            raise Error(f"cannot make a row of {cells!r}: it has more cells than there are columns")
        yield tuple.__new__(kind, cells + [None] * (named - len(cells)))


def record_rows(
    command: str, chunks: Iterable[bytes], options: Mapping[str, Any], columns: Columns
) -> Iterator[Row]:
    """Parses the output of a command that prints records into rows."""
    terminator = b"\0" if options.get("zero_terminated") else b"\n"
    records = (
        line for lines in whole_lines(chunks, terminator) for line in lines.split(terminator)
    )
    if (options.get("csv") or options.get("tsv")) and terminator == b"\n":
        yield from table_rows(records, options, columns)
        return
    columns.titles, columns.kinds = ["line"], ["text"]
    keeps_returns = command == "sort" and not options.get("json")
    is_raw = keeps_returns or options.get("raw") or terminator != b"\n"
    kind, decode, line_end = row_type(("line",)), decoder(options), b"" if is_raw else b"\r"
    for record in records:
        yield tuple.__new__(kind, [decode(record.removesuffix(line_end))])


def table_rows(
    records: Iterator[bytes], options: Mapping[str, Any], columns: Columns
) -> Iterator[Row]:
    """Parses CSV or TSV output. Its first line gives the dialect, and the next any column names."""
    if (table := json.loads(next(records, b"null"))) is None:
        return
    # In Latin-1 each byte is a character, so cells can be decoded one by one afterwards.
    reader = csv.reader(
        (record.decode("latin-1") + "\n" for record in records),
        delimiter=chr(table["delimiter"]),
        quoting=csv.QUOTE_MINIMAL if table["has_quotes"] else csv.QUOTE_NONE,
        skipinitialspace=table["is_padded"],
    )
    decode, kind = decoder(options), None
    try:
        for cells in filter(None, reader):
            if kind is None:
                columns.titles = list(column_titles(cells, table["has_names"]))
                columns.kinds = ["text"] * len(cells)
                kind = row_type(identifiers(columns.titles))
                if table["has_names"]:
                    continue
            missing = len(kind._fields) - len(cells)
            if missing < 0:
                raise csv.Error("it has more cells than there are columns")
            yield kind._make(decode(cell.encode("latin-1")) for cell in cells + [""] * missing)
    except csv.Error as cause:
        raise Error(
            f"cannot make a row of line {reader.line_num} of the answer: {cause}; "
            "give output to get the records as they are"
        ) from None


def column_titles(cells: Sequence[str], are_names: bool) -> Iterator[str]:
    for position, cell in enumerate(cells, 1):
        title = cell.encode("latin-1").decode(errors="replace") if are_names else ""
        yield title or str(position)
