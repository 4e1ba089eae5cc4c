"""Helpers that group an iterator's items into batches, and that start a generator at once."""

import itertools
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import TypeVar, cast

T = TypeVar("T")


def in_batches(items: Iterable[T], size_of: Callable[[T], int], enough: int) -> Iterator[list[T]]:
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= enough:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def started(rows: Generator[T, None, None]) -> Generator[T, None, None]:
    """Runs a job up to its first row, so that the call itself does the work and raises errors."""

    def resumed() -> Iterator[T | None]:
        try:
            head = list(itertools.islice(rows, 1))
            yield None
            yield from head
            yield from rows
        finally:
            rows.close()

    generator = resumed()
    next(generator)
    return cast(Generator[T, None, None], generator)
