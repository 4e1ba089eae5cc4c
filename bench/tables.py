"""Writes the tables and the chart of the benchmark page."""

import statistics
from pathlib import Path

import chart
from page import duration, listing, publish, size, spread, table
from results import Result, Results
from sections import SECTIONS, Contest, cases_of

TITLES = ["Job", "Run", "Time", "Range", "CPU", "Peak memory", "Written", "Ratio"]


def figures(result: Result, base: Result) -> list[str]:
    if result.failure:
        return [result.failure, *[""] * 5]
    return [
        duration(result.seconds) + (f" (**{result.fault}**)" if result.fault else ""),
        spread(result.times),
        duration(statistics.median(result.cpu_times)),
        size(result.peak_bytes),
        size(result.written_bytes),
        "" if base.failure or result is base else f"{result.seconds / base.seconds:.2f}",
    ]


def rows(contest: Contest, results: Results) -> list[list[str]]:
    base = results[contest.cases[0].key]
    return [
        ["" if number else contest.title, case.label, *figures(results[case.key], base)]
        for number, case in enumerate(contest.cases)
    ]


def provenance(results: list[Result]) -> str:
    machines = listing(result.machine for result in results)
    return f"Measured on {machines}, with {listing(result.version for result in results)}."


def rewrite(pages: Path, results: Results, sections: list[str], input_bytes: int) -> None:
    is_whole = set(sections) == set(SECTIONS)
    for name in sections:
        cells = [row for contest in SECTIONS[name] for row in rows(contest, results)]
        # After a run of all sections, one line at the top of the page serves them all.
        source = "" if is_whole else provenance([results[case.key] for case in cases_of(name)])
        publish(pages, name, table(TITLES, cells, 2), source)
    if is_whole:
        publish(pages, "machine", provenance(list(results.values())))
        (pages / "speed.svg").write_text(chart.draw(results, input_bytes))
