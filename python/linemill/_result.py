"""What a job returns: a generator of rows that can also become a data frame."""

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, Literal

from linemill._iterators import started
from linemill._rows import Columns, Kind, Row

FrameType = Literal["integer", "float", "text", "bytes", "fields"]

# A float holds every whole number up to this size.
LARGEST_WHOLE_FLOAT = 2**53


class Result(Generator[Row, None, None]):
    """The rows of a job. They are not held in memory, and can be read once."""

    __module__ = "linemill"

    def __init__(self, run: Callable[[Columns], Generator[Row, None, None]]) -> None:
        """Runs a job up to its first row. By then, `run` must have described its columns."""
        self._columns = Columns()
        self._rows = started(run(self._columns))

    def __iter__(self) -> Generator[Row, None, None]:
        # A loop gets the generator itself, so that no Python call is made for each row.
        return self._rows

    def __next__(self) -> Row:
        return next(self._rows)

    def send(self, value: None, /) -> Row:
        return self._rows.send(value)

    def throw(self, *exception: Any) -> Row:
        return self._rows.throw(*exception)

    def close(self) -> None:
        self._rows.close()

    def to_pandas(self) -> Any:
        """Returns the remaining rows as a `pandas.DataFrame`."""
        import pandas

        dtypes = {"integer": "int64", "float": "float64", "text": "str"}
        return pandas.DataFrame(
            {
                title: pandas.Series(cells, dtype=dtypes.get(frame_type, "object"))
                for title, frame_type, cells in self._frame_columns()
            }
        )

    def to_polars(self) -> Any:
        """Returns the remaining rows as a `polars.DataFrame`."""
        import polars

        dtypes = {"integer": polars.Int64, "float": polars.Float64, "text": polars.String}
        dtypes["bytes"] = polars.Binary
        series = []
        for title, frame_type, cells in self._frame_columns():
            if frame_type == "fields":
                field_type, fields = text_column([field for key in cells for field in key])
                pending = iter(fields)
                lists = [[next(pending) for _ in key] for key in cells]
                series.append(polars.Series(title, lists, polars.List(dtypes[field_type])))
            else:
                series.append(polars.Series(title, cells, dtypes[frame_type]))
        return polars.DataFrame(series)

    def _frame_columns(self) -> Iterator[tuple[str, FrameType, Sequence[Any]]]:
        titles, kinds = self._columns.titles, self._columns.kinds
        columns = list(zip(*self._rows, strict=True)) or [() for _ in titles]
        taken: set[str] = set()
        for title, kind, cells in zip(titles, kinds, columns, strict=True):
            while title in taken:
                title += "_"
            taken.add(title)
            yield title, *frame_column(kind, cells)


def frame_column(kind: Kind, cells: Sequence[Any]) -> tuple[FrameType, Sequence[Any]]:
    match kind:
        case "count":
            return "integer", cells
        case "fields":
            return "fields", cells
        case "text":
            return text_column(cells)
        case "number" if any(isinstance(cell, str) for cell in cells):
            return "text", cells
        case "number" if needs_integers(cells):
            return "integer", list(map(int, cells))
        case "number":
            return "float", [None if cell is None else float(cell) for cell in cells]


def needs_integers(numbers: Sequence[Any]) -> bool:
    """Tells whether floats would lose digits that integers keep, as of times in nanoseconds."""
    is_large = any(number and abs(number) > LARGEST_WHOLE_FLOAT for number in numbers)
    return is_large and all(n is not None and abs(n) < 2**63 and n == int(n) for n in numbers)


def text_column(cells: Sequence[Any]) -> tuple[FrameType, Sequence[Any]]:
    """A column has one type, so one field that is not UTF-8 makes all of them bytes."""
    if not any(isinstance(cell, bytes) for cell in cells):
        return "text", cells
    return "bytes", [cell.encode() if isinstance(cell, str) else cell for cell in cells]
