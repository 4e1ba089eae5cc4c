"""Names the machine and the version of each tool."""

import functools
import importlib.metadata
import os
import platform
import re
from pathlib import Path

from jobs import CORES
from measure import shell


@functools.cache
def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = {name.strip(): value.strip() for name, _, value in (x.partition(":") for x in lines)}
    name = cpu.get("model name", platform.machine())
    # A virtual machine often hides the processor's full name, but not these numbers.
    if "cpu family" in cpu:
        name += f" (family {cpu['cpu family']}, model {cpu['model']})"
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 30
    return f"{name} with {CORES} cores and {memory} GiB of memory"


@functools.cache
def version(tool: str) -> str:
    def first_line(command: str) -> str:
        return shell(f"{{ {command}; }} 2>&1 < /dev/null", Path()).splitlines()[0]

    match tool:
        case "gnu" | "wc":
            return f"GNU coreutils {first_line('sort --version').split()[-1]}"
        case "awk":
            return re.split("[,(]", first_line("$AWK -W version"))[0].strip()
        case "gzip" | "zstd" | "lz4" | "xz" | "bzip2":
            number = re.findall(r"\d+(?:\.\d+)+", first_line(f"{tool} --version 2>&1 | sed -n 1p"))
            return f"{tool} {number[0]}"
        case "rg":
            return " ".join(first_line("rg --version").split()[:2])
        case "clickhouse":
            engine = first_line(""""$PYTHON" -c 'import chdb; print(chdb.engine_version)'""")
            return f"ClickHouse {engine} as chdb {importlib.metadata.version('chdb')}"
        case "duckdb":
            return f"DuckDB {importlib.metadata.version(tool)}"
        case "polars":
            return f"Polars {importlib.metadata.version(tool)}"
        case _:
            return f"{tool} {first_line(f'{tool} --version').split()[-1]}"
