"""The keywords of each job, and the command-line arguments that they become."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Paths: TypeAlias = Path | Iterable[Path]
Field: TypeAlias = str | int
Format: TypeAlias = Literal["plain", "table", "json", "csv", "uniq", "parquet"]


class CommonOptions(TypedDict, total=False):
    output: Path | None
    memory: str | int | None
    temp_dir: Path | Sequence[Path] | None
    threads: int | None
    progress: bool | Literal["auto", "always", "never"]
    stats: bool | Literal["text", "json"]
    binary: bool
    errors: str | None


class InputOptions(CommonOptions, total=False):
    header: bool | int | None
    comment: str | None
    zero_terminated: bool
    no_decompress: bool
    csv: bool
    tsv: bool
    json: bool
    include: str | Sequence[str] | None
    follow_links: bool
    strict: bool | Literal["all"]


class KeyOptions(InputOptions, total=False):
    raw: bool
    fields: Field | Sequence[Field] | None
    delimiter: str | None
    log: bool
    log_format: str | None
    logfmt: bool
    pattern: str | None
    strip: str | None
    tz: str | None
    words: bool
    regex: str | None
    tokens: Literal["words", "blanks", "chars", "lines", "matches"] | None
    ngram: int | None
    trim: bool
    url: Literal["host", "path", "no-query"] | None
    ignore_case: bool
    match: str | Sequence[str] | None
    exclude: str | Sequence[str] | None
    where: str | Sequence[str] | None
    numbers: str | None
    null: str | Sequence[str] | None


class TopOptions(KeyOptions, total=False):
    n: int
    least: bool
    per: Field | None
    sum: Field | None
    format: Format | None
    checkpoint: Path | None


class CountOptions(KeyOptions, total=False):
    by: Literal["key", "count", "first"]
    position: bool
    min_count: int | None
    max_count: int | None
    totals: bool
    save: Path | None
    sum: Field | None
    format: Format | None
    checkpoint: Path | None


class SummarizeOptions(KeyOptions, total=False):
    aggregates: str | Sequence[str]
    n: int | None
    least: bool
    min_count: int | None
    format: Literal["plain", "table", "json", "csv", "parquet"] | None
    checkpoint: Path | None


class FirstOptions(KeyOptions, total=False):
    n: int
    position: bool
    checkpoint: Path | None


class SelectOptions(KeyOptions, total=False):
    n: int | None
    format: Literal["plain", "json", "csv", "parquet"] | None
    output_dir: Path | None


class DedupOptions(KeyOptions, total=False):
    keep: str
    output_dir: Path | None
    removed: Path | None


class SetOptions(KeyOptions, total=False):
    unique: bool
    other_field: Field | Sequence[Field] | None
    other_lines: bool
    removed: Path | None
    output_dir: Path | None


class JoinOptions(KeyOptions, total=False):
    other_field: Field | Sequence[Field] | None
    left: bool
    full: bool


class ShuffleOptions(KeyOptions, total=False):
    seed: int | None
    n: int | None
    per: Field | None
    output_dir: Path | None


class LookupOptions(CommonOptions, total=False):
    format: Format | None


class SortOptions(InputOptions, total=False):
    key: Field | Sequence[Field] | None
    field_separator: str | None
    stable: bool
    unique: bool
    limit: int | None
    merge: bool
    check: bool
    ignore_leading_blanks: bool
    dictionary_order: bool
    ignore_case: bool
    general_numeric_sort: bool
    human_numeric_sort: bool
    ignore_nonprinting: bool
    month_sort: bool
    numeric_sort: bool
    random_sort: bool
    random_source: Path | None
    reverse: bool
    version_sort: bool
    batch_size: int | None
    checkpoint: Path | None


KEYWORDS: Mapping[str, frozenset[str]] = {
    "top": TopOptions.__optional_keys__,
    "count": CountOptions.__optional_keys__,
    "summarize": SummarizeOptions.__optional_keys__,
    "first": FirstOptions.__optional_keys__,
    "select": SelectOptions.__optional_keys__,
    "dedup": DedupOptions.__optional_keys__,
    "intersect": SetOptions.__optional_keys__,
    "subtract": SetOptions.__optional_keys__,
    "join": JoinOptions.__optional_keys__,
    "shuffle": ShuffleOptions.__optional_keys__ - {"fields", "regex", "tokens", "ngram"},
    "lookup": LookupOptions.__optional_keys__,
    "sort": SortOptions.__optional_keys__,
}
REPEATABLE = {"temp_dir", "match", "exclude", "where", "null", "key", "include"}
PATHS = {"output", "output_dir", "save", "removed", "temp_dir", "checkpoint", "random_source"}


def command_words(command: str, options: Mapping[str, Any]) -> list[str]:
    """Returns the command's arguments. A value is joined to its flag, so none reads as a flag."""
    for name in options:
        if name not in KEYWORDS[command]:
            known = ", ".join(sorted(KEYWORDS[command]))
            raise TypeError(f"{command}() has no option {name!r}; it has {known}")
    if options.get("format") and all(
        options.get(name) is None for name in ("output", "output_dir")
    ):
        raise TypeError("format is that of a file; give output too")
    return [command, *(word for name, value in options.items() for word in words_of(name, value))]


def words_of(name: str, value: Any) -> Iterator[str]:
    flag = "-n" if name == "n" else f"--{name.replace('_', '-')}"
    match name, value:
        case "header", False:
            yield f"{flag}=0"
        case ("binary" | "errors", _) | (_, None | False):
            pass
        case "progress", True:
            yield f"{flag}=always"
        case _, True:
            yield flag
        case "memory", int():
            yield f"{flag}={value}B"
        case "fields" | "other_field" | "aggregates", [*fields]:
            yield f"{flag}=" + ",".join(str(field).replace(",", r"\,") for field in fields)
        case _, [*values] if name in REPEATABLE:
            yield from (word for one in values for word in words_of(name, one))
        case _ if name in PATHS:
            yield f"{flag}={file_name(value)}"
        case _, str() | bytes():
            yield f"{flag}={os.fsdecode(value)}"
        case _ if hasattr(value, "__index__"):
            yield f"{flag}={value.__index__()}"
        case _:
            raise TypeError(f"{name} cannot be a {type(value).__name__}")


def file_name(path: Path) -> str:
    name = os.fsdecode(path)
    if not name or "\0" in name:
        raise ValueError(f"{name!r} is not the name of a file")
    # The command would take "-" for a standard stream.
    return "./-" if name == "-" else name


def file_names(inputs: Iterable[Paths]) -> list[str]:
    names: list[str] = []
    for paths in inputs:
        if isinstance(paths, str | bytes | os.PathLike):
            names.append(file_name(paths))
        # A file object is refused, since its lines would be taken for file names.
        elif isinstance(paths, Iterable) and not hasattr(paths, "read"):
            names += map(file_name, paths)
        else:
            raise TypeError(f"an input is a path or several, not a {type(paths).__name__}")
    if not names:
        raise ValueError("there is no input; name a file or a directory")
    return names


def name_list(names: Iterable[str]) -> bytes:
    """Encodes names for `--files0-from`, which takes any number and reads none as an option."""
    return b"".join(os.fsencode(name) + b"\0" for name in names)
