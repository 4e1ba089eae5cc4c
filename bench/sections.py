"""The sections of the benchmark page: the cases that each one measures, and its table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from jobs import (
    CAP,
    CORES,
    FURTHER_JOBS,
    JOBS,
    Case,
    container_pairs,
    contest,
    log_pairs,
    ours,
    record_pairs,
    tally_cases,
    token_pairs,
)
from page import MEBIBYTE, duration, listing, size, table
from results import Results
from workloads import size_of

CONTESTS = JOBS | FURTHER_JOBS
CAPS = [16, CAP, 1024]
CAPPED = [("top", "skewed"), ("top", "unique"), ("count", "skewed"), ("sort", "skewed")]
RESUMED = [("top", "skewed"), ("count", "skewed"), ("sort", "skewed")]


@dataclass
class Section:
    cases: list[Case]
    render: Callable[[Results], str]


def time_cell(case: Case, results: Results) -> str:
    result = results[case]
    fault = results.fault(case, ALL_CASES)
    return result.failure or duration(result.seconds) + (f" (**{fault}**)" if fault else "")


def figures(case: Case, results: Results, bold: bool = False) -> list[str]:
    """Returns the table cells for a case's time, peak memory and bytes written."""
    result, time = results[case], time_cell(case, results)
    if result.failure:
        return [time, "", ""]
    return [f"**{time}**" if bold else time, size(result.peak_bytes), size(result.written_bytes)]


def joined(cells: list[str]) -> str:
    return ", ".join(cell for cell in cells if cell not in ("", "0"))


def ratio(case: Case, base: Case, results: Results, places: int = 1) -> str:
    if results[case].failure or results[base].failure:
        return ""
    return f"{results[case].seconds / results[base].seconds:.{places}f}"


def job_table(job: str, results: Results) -> str:
    columns = [contest(job, workload) for workload in CONTESTS[job]]
    finished = [[c for c in cases if c.job and not results[c].failure] for cases in columns]
    fastest = [min(cases, key=lambda c: results[c].seconds) for cases in finished if cases]
    rows = []
    for label, any_case in {case.label: case for cases in columns for case in cases}.items():
        given = size(any_case.mebibytes * MEBIBYTE) if any_case.mebibytes else "no limit"
        cells = [label, given if any_case.job else ""]
        for cases in columns:
            case = next((case for case in cases if case.label == label), None)
            measured = figures(case, results, case in fastest) if case else []
            if case and len(columns) == 1:
                cells += [*measured, ratio(case, ours(job, case.workload), results)]
            else:
                cells.append(joined(measured))
        rows.append(cells)
    titles = [f"`{workload}`" for workload in CONTESTS[job]]
    if len(columns) == 1:
        titles = ["Time", "Peak memory", "Written", "Time ÷ linemill's"]

    verdict = "Every tool that finished gave the same answer."
    if any(results.fault(case, ALL_CASES) for cases in finished for case in cases):
        verdict = "**The marked runs failed their check.**"
    elif any(len({case.tool for case in cases}) < 2 for cases in finished):
        verdict = "Where only one tool finished, its answer is unchecked."
    return f"{table(['Tool', 'Memory given', *titles], rows, 2)}\n\n{verdict}"


def pairs_section(titles: list[str], pairs: list[tuple[Case, Case]]) -> Section:
    """Returns a section that shows the two times of each pair of cases, and their ratio."""

    def render(results: Results) -> str:
        rows = [
            [f"`{one.job}`", f"`{one.workload}`"]
            + [time_cell(one, results), time_cell(other, results), ratio(one, other, results, 2)]
            for one, other in pairs
        ]
        return table(["Job", "Workload", *titles, "Ratio"], rows, 2)

    return Section([case for pair in pairs for case in pair], render)


def caps_table(results: Results) -> str:
    rows = [
        [f"`{job}`", f"`{workload}`"]
        + [joined(figures(ours(job, workload, cap), results)) for cap in CAPS]
        for job, workload in CAPPED
    ]
    return table(["Job", "Workload", *(size(cap * MEBIBYTE) for cap in CAPS)], rows, 2)


def comparisons_table(pairs: list[tuple[Case, Case]], results: Results) -> str:
    rows = [
        [one.label, other.label]
        + [time_cell(one, results), time_cell(other, results), ratio(one, other, results, 2)]
        for one, other in pairs
    ]
    return table(["Job", "Compared with", "Time", "The other's time", "Ratio"], rows, 2)


def tallies_table(results: Results) -> str:
    save, _, count, *_ = cases = tally_cases()
    rows = [[case.label, *figures(case, results)[:2]] for case in cases]
    tally, text = (size(results[case].answer_bytes) for case in (save, count))
    sizes = f"The tally takes {tally}, and the printed counts {text}."
    return f"{table(['Job', 'Time', 'Peak memory'], rows)}\n\n{sizes}"


def provenance(cases: list[Case], results: Results, input_bytes: int) -> str:
    machines = listing(results[case].machine for case in cases)
    versions = listing(results[case].version for case in cases)
    sizes = listing(size(size_of(case.workload, input_bytes)) for case in cases)
    return f"Inputs of {sizes}, on {machines}. The tools are {versions}."


SECTIONS = {
    **{
        job: Section([case for w in names for case in contest(job, w)], partial(job_table, job))
        for job, names in CONTESTS.items()
    },
    **{
        name: Section([case for pair in pairs for case in pair], partial(comparisons_table, pairs))
        for name, pairs in [
            ("logs", log_pairs()),
            ("records", record_pairs()),
            ("tokens", token_pairs()),
            ("containers", container_pairs()),
        ]
    },
    "threads": pairs_section(
        ["`--threads 1`", f"`--threads {CORES}`"],
        [(ours(job, names[0], threads=1), ours(job, names[0])) for job, names in JOBS.items()],
    ),
    "caps": Section([ours(*pair, cap) for pair in CAPPED for cap in CAPS], caps_table),
    "tallies": Section(tally_cases(), tallies_table),
    "checkpoints": pairs_section(
        ["With", "Without"],
        [(ours(*pair, flags=' --checkpoint "$TMPDIR/kept"'), ours(*pair)) for pair in RESUMED],
    ),
}
ALL_CASES = [case for section in SECTIONS.values() for case in section.cases]
