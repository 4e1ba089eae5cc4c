"""The sections of the benchmark page, and the contests that each one holds."""

from dataclasses import dataclass

from jobs import (
    ANSWER,
    CAP,
    CORES,
    DATABASES,
    DECODERS,
    LIMIT,
    WORDS,
    Case,
    database,
    inputs_of,
    linemill,
    ours,
    peer,
    peers,
    piped_top,
    reading,
    words_of,
)
from page import MEBIBYTE, size
from workloads import FILE, MEMBER, OTHER

CAPS = [CAP, 16, 1024]
LOOKUPS = 100
# The databases that read each codec.
READERS = {
    "gz": list(DATABASES),
    "zst": list(DATABASES),
    "lz4": ["clickhouse"],
    "xz": ["clickhouse"],
    "bz2": [],
}
COMBINED = """'%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i"'"""

MAIN_JOBS = [
    ("top", "skewed"),
    ("top-field", "csv"),
    ("count", "skewed"),
    ("percentiles", "csv"),
    ("first", "late"),
    ("dedup", "skewed"),
    ("subtract", "half"),
    ("join", "half"),
    ("shuffle", "skewed"),
    ("sort", "skewed"),
]
CAPPED_JOBS = [("top", "skewed"), ("top", "unique"), ("count", "skewed"), ("sort", "skewed")]
RESUMED_JOBS = [("top", "skewed"), ("count", "skewed"), ("sort", "skewed")]


@dataclass
class Contest:
    """Cases on one workload that take turns. Each time is shown as a multiple of the first's."""

    title: str
    cases: list[Case]


def title_of(job: str, workload: str) -> str:
    return f"`{words_of(job, workload)}` of `{workload}`"


def against_peers(job: str, workload: str, *more: Case) -> Contest:
    return Contest(title_of(job, workload), [ours(job, workload), *more, *peers(job, workload)])


def variants(workload: str, title: str, *commands: str) -> Contest:
    """Returns a contest between commands of linemill whose answers differ."""
    cases = [
        linemill(workload, None, f"`{each}`", f"{each} {inputs_of(each)}") for each in commands
    ]
    return Contest(title, cases)


def log_contests() -> list[Contest]:
    def formats(field: str) -> Contest:
        words = f"top -f {field}"
        spellings = {"`--log`": "--log", "The same as a `--log-format`": f"--log-format {COMBINED}"}
        cases = [linemill("log", words, k, f"{words} {v} {FILE}") for k, v in spellings.items()]
        return Contest(f"`{words}`", cases)

    errors = "select --log --where status=500"
    selecting = [
        linemill("log", "select", "linemill", f"{errors} {FILE}"),
        # ripgrep also prints the lines that have 500 as their size.
        peer("log", None, "rg", "`rg ' 500 '`", f"rg ' 500 ' {FILE}"),
        peer("log", "select", "awk", "`awk '$9 == 500'`", f"$AWK '$9 == 500' {FILE}"),
    ]
    syntaxes = [
        linemill("logfmt", "top-field", f"`--{syntax}`", f"top --{syntax} -f path {file}")
        for syntax, file in [("json", OTHER), ("logfmt", FILE)]
    ]
    count = "count --log -f"
    return [
        *map(formats, ["ip", "path", "agent"]),
        variants("log", "A time bucket", f"{count} status", f"{count} time:5m"),
        variants(
            "log", "A bucket and a field", f"{count} method,status", f"{count} time:5m,status"
        ),
        Contest(f"`{errors}`", selecting),
        Contest("`top -f path` of `logfmt`", syntaxes),
    ]


def compressed_contests() -> list[Contest]:
    def top(label: str, suffix: str) -> Case:
        return linemill("compressed", "top", label, f"{WORDS['top']} {MEMBER}.{suffix}")

    def codec(suffix: str, decoder: str) -> Contest:
        file = f"{MEMBER}.{suffix}"
        label, command = f"`{decoder} -t`, which only decodes", f"{decoder} -qt {file}"
        cases = [top("linemill", suffix), peer("compressed", None, decoder, label, command)]
        cases += [database(tool, "top", "compressed", file) for tool in READERS[suffix]]
        return Contest(f"`.{suffix}`", cases)

    archives = [top("linemill", "gz"), top("In a `.tar.gz`", "tar.gz"), top("In a `.zip`", "zip")]
    return [*(codec(*pair) for pair in DECODERS.items()), Contest("`.gz` again", archives)]


def tally_contest() -> Contest:
    def case(label: str, job: str | None, command: str) -> Case:
        return Case("skewed", job, "linemill", label, command, CAP)

    save = f"--memory {CAP}M --save {ANSWER}"
    lookups = f"head -n {LOOKUPS} {FILE} | xargs -n 1 linemill lookup tally > {ANSWER}"
    cases = [
        ours("count", "skewed"),
        # The cases after this one read the tally that it saves.
        case("`count --save`", None, f"linemill count {FILE} {save} && ln -f {ANSWER} tally"),
        case("Merging two such tallies", None, f"linemill count tally tally {save}"),
        linemill("skewed", "count", "`count` of the tally", "count tally"),
        linemill("skewed", "top", "`top` of the tally", f"top -n {LIMIT} tally"),
        case(f"{LOOKUPS} runs of `lookup`", None, lookups),
    ]
    return Contest(title_of("count", "skewed"), cases)


def with_flags(job: str, workload: str, usual: str, label: str, flags: str) -> Contest:
    cases = [ours(job, workload, usual), ours(job, workload, label, flags)]
    return Contest(title_of(job, workload), cases)


def under_caps(job: str, workload: str) -> Contest:
    cases = [ours(job, workload, size(cap * MEBIBYTE), cap=cap) for cap in CAPS]
    return Contest(title_of(job, workload), cases)


def few_records() -> Contest:
    contest = variants("skewed", "1,000 lines", "shuffle --seed 1 -n 1000", "sort --limit 1000")
    return Contest(contest.title, [reading("skewed"), *contest.cases])


TOKENS = ["top --words", "top --tokens words -i", "subtract --tokens words -i --ngram 13"]

SECTIONS = {
    "top": [
        against_peers("top", workload, reading(workload), piped_top(workload))
        for workload in ["skewed", "few", "even", "unique"]
    ],
    "fields": [
        *(against_peers("top-field", workload) for workload in ["csv", "json", "log"]),
        against_peers("top-sum", "csv"),
    ],
    "count": [against_peers("count", "skewed"), against_peers("first", "late")],
    "summarize": [against_peers(job, "csv") for job in ["means", "percentiles", "distinct"]],
    "records": [
        against_peers("dedup", "skewed"),
        against_peers("subtract", "half"),
        against_peers("join", "half"),
        against_peers("shuffle", "skewed"),
    ],
    "sort": [against_peers("sort", "skewed"), against_peers("sort-rows", "rows"), few_records()],
    "logs": log_contests(),
    "tokens": [against_peers("ngrams", "text"), variants("text", "Words of `text`", *TOKENS)],
    "parquet": [against_peers(job, "parquet") for job in ["top-field", "means", "percentiles"]],
    "compressed": compressed_contests(),
    "tallies": [tally_contest()],
    "threads": [with_flags(*job, f"{CORES} threads", "1 thread", "-j 1") for job in MAIN_JOBS],
    "caps": [under_caps(*job) for job in CAPPED_JOBS],
    "checkpoints": [
        with_flags(*job, "Without", "With a checkpoint", '--checkpoint "$TMPDIR/kept"')
        for job in RESUMED_JOBS
    ],
}


def cases_of(section: str) -> list[Case]:
    return [case for contest in SECTIONS[section] for case in contest.cases]
