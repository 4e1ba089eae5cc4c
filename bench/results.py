"""The raw results, kept in a JSON file, and what they say about each answer."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from jobs import Case
from page import MEBIBYTE


@dataclass
class Result:
    workload: str
    job: str | None
    tool: str
    version: str
    machine: str
    input_digest: str
    times: list[float]
    failure: str | None
    peak_bytes: int
    # The bytes written to disk, not counting the answer.
    written_bytes: int
    answer_bytes: int
    digest: str | None

    @property
    def seconds(self) -> float:
        return min(self.times)


class Results:
    def __init__(self, path: Path) -> None:
        self.path = path
        stored = json.loads(path.read_text()) if path.exists() else {}
        self.by_key = {key: Result(**fields) for key, fields in stored.items()}

    def __contains__(self, case: Case) -> bool:
        return case.key in self.by_key

    def __getitem__(self, case: Case) -> Result:
        return self.by_key[case.key]

    def add(self, case: Case, result: Result) -> None:
        """Saves `result` at once, and drops this workload's results from any different input."""
        self.by_key = {
            key: old
            for key, old in self.by_key.items()
            if old.workload != result.workload or old.input_digest == result.input_digest
        } | {case.key: result}
        draft = self.path.with_suffix(".draft")
        draft.write_text(json.dumps({k: asdict(v) for k, v in self.by_key.items()}, indent=1))
        draft.replace(self.path)

    def fault(self, case: Case, cases: list[Case]) -> str | None:
        """Returns what is wrong with a finished run. The majority answer of `cases` is correct."""
        result = self[case]
        if case.tool == "linemill" and result.peak_bytes > (case.mebibytes or 0) * MEBIBYTE:
            return "over the cap"
        if case.job is None or result.failure:
            return None
        votes = {
            (other.tool, self[other].digest)
            for other in cases
            if (other.job, other.workload) == (case.job, case.workload)
            and other in self
            and not self[other].failure
        }
        digests = [digest for _, digest in votes]
        return None if 2 * digests.count(result.digest) > len(digests) else "another answer"
