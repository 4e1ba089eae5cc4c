"""Measures sections of the benchmark page, one input at a time, and rewrites their tables."""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import chart
from jobs import ANSWER, JOBS, Case
from machine import machine, version
from measure import Usage, measure, shell
from page import publish
from results import Result, Results
from sections import ALL_CASES, SECTIONS, figures, joined, provenance
from workloads import FILE, workloads

MOST_RUNS = 5
# These jobs' answers are compared without their blanks, since `uniq -c` lays them out differently.
COUNTING_JOBS = ("top", "top-field", "ngrams", "count")


@dataclass
class Plan:
    sections: list[str]
    tools: list[str]
    input_bytes: int
    time_limit: float
    # A case is not run again once its runs have taken this many seconds in all.
    repeat_seconds: float


def run_case(case: Case, plan: Plan, directory: Path, input_digest: str) -> Result:
    answer = directory / ANSWER
    runs: list[Usage] = []
    digest, answer_bytes = None, 0
    # A peer that takes much memory may have pushed the input out of the page cache.
    shell("cat ./*.txt > /dev/null", directory)
    while True:
        runs.append(run := measure(case.command, directory, plan.time_limit))
        if run.failure:
            print(run.stderr, end="", file=sys.stderr)
        elif digest is None:
            reader = "tr -d ' \t'" if case.job in COUNTING_JOBS else "cat"
            digest = shell(f"{reader} < {ANSWER} | cksum", directory).strip()
            answer_bytes = answer.stat().st_size
        answer.unlink(missing_ok=True)
        times = [run.seconds for run in runs]
        if run.failure or len(runs) == MOST_RUNS or sum(times) >= plan.repeat_seconds:
            break
    return Result(
        workload=case.workload,
        job=case.job,
        tool=case.tool,
        version=version(case.tool),
        machine=machine(),
        input_digest=input_digest,
        times=times,
        failure=run.failure,
        peak_bytes=max(run.peak_bytes for run in runs),
        written_bytes=max(0, max(run.written_bytes for run in runs) - answer_bytes),
        answer_bytes=answer_bytes,
        digest=digest,
    )


def rewrite(plan: Plan, results: Results, pages: Path) -> None:
    """Rewrites each table whose cases all have results, and leaves the other tables as they are."""
    whole = [name for name, part in SECTIONS.items() if all(c in results for c in part.cases)]
    is_complete = len(whole) == len(SECTIONS)
    for name in whole:
        section = SECTIONS[name]
        source = "" if is_complete else provenance(section.cases, results, plan.input_bytes)
        publish(pages, name, section.render(results), source)
    if is_complete:
        publish(pages, "machine", provenance(ALL_CASES, results, plan.input_bytes))
    if all(job in whole for job in JOBS):
        (pages / "speed.svg").write_text(chart.draw(results, plan.input_bytes))
        publish(pages, "chart", "![Seconds and peak memory of each tool in each job](speed.svg)")
    for name in plan.sections:
        if name not in whole:
            print(f"{name}: not rewritten until its other tools have been measured")


def compare(plan: Plan, results: Results, work: Path, pages: Path) -> bool:
    """Returns False if linemill fails or exceeds its cap, or if tools that finished disagree."""
    wanted = [case for name in plan.sections for case in SECTIONS[name].cases]
    cases = [case for case in dict.fromkeys(wanted) if case.tool in plan.tools]
    for workload in dict.fromkeys(case.workload for case in cases):
        with tempfile.TemporaryDirectory(dir=work) as name:
            directory = Path(name)
            shell(f"{workloads(plan.input_bytes)[workload]} > {FILE}; sync ./*.txt", directory)
            input_digest = shell("cksum ./*.txt", directory)
            for case in cases:
                if case.workload == workload:
                    results.add(case, run_case(case, plan, directory, input_digest))
                    print(f"{joined(figures(case, results)):32}  {case.key}", flush=True)
    rewrite(plan, results, pages)

    passed = True
    for case in dict.fromkeys(wanted):
        if case in results:
            failure = results[case].failure if case.tool == "linemill" else None
            if problem := failure or results.fault(case, ALL_CASES):
                print(f"{problem}: {case.key}", file=sys.stderr)
                passed = False
    return passed
