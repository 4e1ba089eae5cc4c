"""Formats figures, and puts generated text between the markers of the benchmark page."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
MEBIBYTE = 1 << 20
GIBIBYTE = 1 << 30


def duration(seconds: float) -> str:
    return f"{seconds:.{2 if seconds < 0.995 else 1 if seconds < 9.95 else 0}f} s"


def spread(times: Sequence[float]) -> str:
    if len(times) == 1:
        return "one run"
    return f"{duration(min(times)).removesuffix(' s')}–{duration(max(times))}"


def size(count: int) -> str:
    if count >= 1000 * MEBIBYTE:
        return f"{count / GIBIBYTE:.1f}".removesuffix(".0") + " GiB"
    return f"{count / MEBIBYTE:.0f} MiB" if count > MEBIBYTE // 2 else "0"


def decimal_size(count: int) -> str:
    return f"{count / 1e9:.3g} GB" if count >= 1e6 else "0"


def listing(items: Iterable[str]) -> str:
    *others, last = dict.fromkeys(items)
    return f"{', '.join(others)} and {last}" if others else last


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    rule = ["---"] * text_columns + ["---:"] * (len(header) - text_columns)
    return "\n".join(row(*cells) for cells in [header, rule, *rows])


def publish(pages: Path, name: str, *paragraphs: str) -> None:
    path = pages / "benchmarks.md"
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    block = "\n\n".join([begin, *filter(None, paragraphs), end])
    text, found = re.subn(f"{begin}.*?{end}", lambda _: block, path.read_text(), flags=re.DOTALL)
    if found != 1:
        raise SystemExit(f"{path} must have one {begin} and one {end}, for:\n\n{block}")
    path.write_text(text)
