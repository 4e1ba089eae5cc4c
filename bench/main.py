"""Measures linemill beside its peers, and rewrites the figures of docs/benchmarks.md.

Exits 1 if linemill fails or passes its cap, or if answers disagree.
"""

import argparse
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import full_size
import picture
import results
import tables
from compare import Plan, compare
from jobs import PEERS
from page import DOCS, MEBIBYTE
from sections import SECTIONS, cases_of

BENCH = Path(__file__).resolve().parent
STORE = BENCH.parent / "target" / "bench"
USUAL_MEBIBYTES = 1024
PICTURE_MEBIBYTES = 4096
TOOLS = ["linemill", *PEERS]
USAGE = """%(prog)s [SECTION...] [options]
       %(prog)s full-size [PART...] [--scale FACTOR]
       %(prog)s picture [--size MIB]"""
NAMES = f"""sections: {" ".join(SECTIONS)}
parts:    {" ".join(full_size.PARTS)}

With --size or --scale, the page and pictures go to target/bench in place of docs.
The variable LINEMILL names a binary to use in place of building one."""


def tool_list(text: str) -> list[str]:
    tools = [tool for name in text.split(",") for tool in (PEERS if name == "peers" else [name])]
    if not set(tools) <= set(TOOLS):
        raise argparse.ArgumentTypeError(f"choose from peers, {', '.join(TOOLS)}")
    return tools


def positive(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench/run", USAGE, __doc__, NAMES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("names", nargs="*", help=argparse.SUPPRESS)
    only = f"measure only these and rewrite no table, as in a,b: peers, {', '.join(TOOLS)}"
    add("--only", type=tool_list, default=TOOLS, metavar="TOOLS", help=only)
    add("--size", type=positive, metavar="MIB", help=f"of each input ({USUAL_MEBIBYTES})")
    add("--scale", type=positive, metavar="FACTOR", help="of the inputs of full-size (1)")
    add("--time-limit", type=positive, default=60, metavar="SECONDS", help="for a run (60)")
    repeat = "a tool that has used this long is not run again (8)"
    add("--repeat-for", type=float, default=8, metavar="SECONDS", help=repeat)
    add("--dir", type=Path, default=Path("/var/tmp"), help="for the inputs, on a disk (/var/tmp)")
    options = parser.parse_intermixed_args()

    has_mode = options.names[:1] in (["full-size"], ["picture"])
    options.mode = options.names.pop(0) if has_mode else "sections"
    known = {"sections": list(SECTIONS), "full-size": list(full_size.PARTS)}.get(options.mode, [])
    for name in options.names:
        if name not in known:
            parser.error(f"unknown name {name}\n\n{NAMES}")
    options.names = options.names or known
    if options.size if options.mode == "full-size" else options.scale:
        parser.error("full-size takes --scale, and the rest takes --size")
    if not options.dir.is_dir():
        parser.error(f"{options.dir} is no directory")
    if not shutil.which("time"):
        parser.error("GNU time is needed; most systems package it as `time`")
    if not os.access(os.environ["LINEMILL"], os.X_OK):
        parser.error(f"cannot run {os.environ['LINEMILL']}")
    return options


def run_sections(
    options: argparse.Namespace, input_bytes: int, store: Path, work: Path, pages: Path
) -> bool:
    """Returns False if linemill fails or exceeds its cap, or if tools that finished disagree."""
    cases = [case for name in options.names for case in cases_of(name) if case.tool in options.only]
    found = compare(cases, Plan(input_bytes, options.time_limit, options.repeat_for), work)
    results.save(store / "results.json", found)
    if options.only == TOOLS:
        tables.rewrite(pages, found, options.names, input_bytes)
    has_failed = any(found[case.key].failure for case in cases if case.tool == "linemill")
    return not has_failed and not any(result.fault for result in found.values())


def main() -> int:
    options = parse()
    store, pages = STORE, DOCS
    if options.size or options.scale:
        trial = f"size-{options.size:g}" if options.size else f"scale-{options.scale:g}"
        store = pages = STORE / trial
    store.mkdir(parents=True, exist_ok=True)
    if not (pages / "benchmarks.md").exists():
        shutil.copy(DOCS / "benchmarks.md", pages)
    usual = PICTURE_MEBIBYTES if options.mode == "picture" else USUAL_MEBIBYTES
    input_bytes = round((options.size or usual) * MEBIBYTE)

    # SIGTERM is handled like Ctrl-C, so that the inputs are deleted.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="linemill-bench.", dir=options.dir) as name:
        work = Path(name).resolve()
        (work / "linemill").symlink_to(Path(os.environ["LINEMILL"]).resolve())
        path = f"{work}:{os.environ['PATH']}"
        os.environ.update(PATH=path, LC_ALL="C", PYTHON=sys.executable, BENCH=str(BENCH))
        passed = True
        if options.mode == "picture":
            picture.run(input_bytes, work, pages)
        elif options.mode == "full-size":
            log = store / "full-size.json"
            passed = full_size.run(options.names, options.scale or 1, log, work, pages)
        else:
            passed = run_sections(options, input_bytes, store, work, pages)
    print(f"{'Done' if passed else 'FAILED'}; see {os.path.relpath(pages)}")
    return 0 if passed else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
