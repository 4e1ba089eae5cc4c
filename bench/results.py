"""What the runs of a case measured."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass
class Result:
    version: str
    machine: str
    times: list[float] = field(default_factory=list)
    cpu_times: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    # The bytes written to disk, not counting the answer.
    written_bytes: int = 0
    answer_bytes: int = 0
    digest: str | None = None
    # Why the last run gave no answer.
    failure: str | None = None
    # What is wrong with a case that finished.
    fault: str | None = None

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)


# The results of cases that were measured together, by each case's key.
Results = dict[str, Result]


def save(path: Path, results: Results) -> None:
    path.write_text(json.dumps(results, default=asdict, indent=1))
