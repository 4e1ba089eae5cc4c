"""Measures cases in turns, one workload at a time, and checks their answers against each other."""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from jobs import ANSWER, Case
from machine import machine, version
from measure import measure, shell
from page import MEBIBYTE, duration
from results import Result, Results
from workloads import FILE, workloads

MOST_RUNS = 5
# linemill runs this often even where it is slow, since its times are compared with each other.
LEAST_OWN_RUNS = 3
# A run that is shorter than this is cheap to repeat, and a disturbance weighs more in it.
BRIEF_SECONDS = 0.5
MOST_BRIEF_RUNS = 11

WITHOUT_BLANKS = "tr -d ' \t'"
ROUNDED = """awk '{ printf "%.3f %.3f %s\\n", $1, $2, $3 }'"""
# What each answer goes through before it is compared, for the jobs whose layout or order differs
# between the tools.
NORMAL_FORMS = {
    **dict.fromkeys(["top", "top-field", "count"], WITHOUT_BLANKS),
    **dict.fromkeys(["means", "percentiles"], ROUNDED),
    **dict.fromkeys(["join", "shuffle"], "linemill sort"),
}


@dataclass
class Plan:
    input_bytes: int
    time_limit: float
    # A case is not run again once its runs have taken this many seconds in all.
    repeat_seconds: float

    def wants_another_run(self, case: Case, result: Result) -> bool:
        if len(result.times) < (LEAST_OWN_RUNS if case.tool == "linemill" else 1):
            return not result.failure
        most = MOST_BRIEF_RUNS if result.seconds < BRIEF_SECONDS else MOST_RUNS
        has_time = sum(result.times) < self.repeat_seconds
        return not result.failure and len(result.times) < most and has_time


def run_once(case: Case, result: Result, plan: Plan, directory: Path) -> None:
    answer = directory / ANSWER
    run = measure(case.command, directory, plan.time_limit)
    if run.failure:
        print(run.stderr, end="", file=sys.stderr)
    elif result.digest is None:
        normal_form = NORMAL_FORMS.get(case.job or "", "cat")
        result.digest = shell(f"{normal_form} < {ANSWER} | cksum", directory).strip()
        result.answer_bytes = answer.stat().st_size
    answer.unlink(missing_ok=True)
    # The next case must not wait for the writes of this one.
    shell("sync -f .", directory)
    result.times.append(run.seconds)
    result.cpu_times.append(run.cpu_seconds)
    result.failure = run.failure
    result.peak_bytes = max(result.peak_bytes, run.peak_bytes)
    result.written_bytes = max(result.written_bytes, run.written_bytes - result.answer_bytes)


def take_turns(cases: list[Case], plan: Plan, directory: Path) -> Results:
    """Runs each case once in every round, so that a slow spell of the machine hits all alike."""
    results = {case.key: Result(version(case.tool), machine()) for case in cases}
    while due := [case for case in cases if plan.wants_another_run(case, results[case.key])]:
        # A peer that takes much memory may have pushed the input out of the page cache.
        shell("cat ./* > /dev/null", directory)
        for case in due:
            run_once(case, results[case.key], plan, directory)
    return results


def fault_of(case: Case, cases: list[Case], results: Results) -> str | None:
    """Returns what is wrong with a finished case. The answer of most tools counts as correct."""
    result = results[case.key]
    if case.mebibytes and result.peak_bytes > case.mebibytes * MEBIBYTE:
        return "over the cap"
    if case.job is None or result.failure:
        return None
    rivals = [each for each in cases if each.job == case.job and not results[each.key].failure]
    digests = [digest for _, digest in {(each.tool, results[each.key].digest) for each in rivals}]
    return None if 2 * digests.count(result.digest) > len(digests) else "another answer"


def compare(wanted: list[Case], plan: Plan, work: Path) -> Results:
    results: Results = {}
    for workload in dict.fromkeys(case.workload for case in wanted):
        cases = list({case.key: case for case in wanted if case.workload == workload}.values())
        with tempfile.TemporaryDirectory(dir=work) as name:
            shell(f"{workloads(plan.input_bytes)[workload]} > {FILE}; sync -f .", Path(name))
            results |= take_turns(cases, plan, Path(name))
        for case in cases:
            result = results[case.key]
            result.fault = fault_of(case, cases, results)
            outcome = result.failure or result.fault or duration(result.seconds)
            print(f"{outcome:>14}  {case.key}", flush=True)
    return results
