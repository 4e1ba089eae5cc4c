"""Runs `linemill top` on a pseudo-terminal, and draws two of its screens as SVG."""

import contextlib
import os
import pty
import re
import subprocess
import termios
from html import escape
from pathlib import Path

import pyte
from measure import shell

LOG = "access.log"
COMMAND = f"linemill top --log -f ip {LOG} --memory 16M --format table --stats --progress always"
COLUMNS, ROWS = 104, 40
BEST_PERCENT = 60
CELL, LINE, MARGIN = 8.4, 20, 18
# Block characters are drawn as shapes, since fonts leave gaps between them.
EIGHTHS = "▏▎▍▌▋▊▉█"
SHADE = "░"
STYLE = """
text { font: 14px ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace; fill: #e6edf3 }
.window { fill: #161b22; stroke: #3d444d }
.caption { fill: #9198a1 }
.bar { fill: #4c9ff5 }
.shade { fill: #30363d }
"""


def screens(directory: Path) -> list[list[str]]:
    """Runs COMMAND, and returns the lines on the screen after each of its writes."""
    screen = pyte.Screen(COLUMNS, ROWS)
    stream = pyte.ByteStream(screen)
    stream.feed(f"$ {COMMAND}\r\n".encode())
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
    environment = os.environ | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
    writes = []
    with subprocess.Popen(
        COMMAND.split(), cwd=directory, env=environment, stdin=theirs, stdout=theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        # Linux ends a terminal's output with an error.
        with contextlib.suppress(OSError):
            while written := os.read(ours, 1 << 16):
                writes.append(written)
    os.close(ours)
    shown = []
    for written in writes:
        stream.feed(written)
        shown.append("\n".join(line.rstrip() for line in screen.display).rstrip().split("\n"))
    if process.returncode != 0:
        raise SystemExit("\n".join(shown[-1]))
    return shown


def draw_line(line: str, y: float) -> list[str]:
    shapes = []
    for run in re.finditer(f"[{EIGHTHS}]+|{SHADE}+|[^ {EIGHTHS}{SHADE}]+", line):
        x, cells = MARGIN + run.start() * CELL, run.group()
        if cells[0] in EIGHTHS + SHADE:
            style = "shade" if cells[0] == SHADE else "bar"
            width = CELL * sum((EIGHTHS.find(cell) + 1 or 8) / 8 for cell in cells)
            place = f'x="{x:.1f}" y="{y - 12}" width="{width:.1f}" height="14"'
            shapes.append(f'<rect {place} class="{style}"/>')
        else:
            place = f'x="{x:.1f}" y="{y}" textLength="{len(cells) * CELL:.1f}"'
            shapes.append(f"<text {place}>{escape(cells)}</text>")
    return shapes


def draw(windows: dict[str, list[str]]) -> str:
    width, top = round(COLUMNS * CELL + 2 * MARGIN), 0
    shapes = []
    for caption, lines in windows.items():
        height = (len(lines) + 1) * LINE + 2 * MARGIN
        place = f'x=".5" y="{top + 0.5}" width="{width - 1}" height="{height - 1}"'
        shapes.append(f'<rect {place} rx="8" class="window"/>')
        shapes.append(f'<text x="{MARGIN}" y="{top + 26}" class="caption">{caption}</text>')
        for number, line in enumerate(lines):
            shapes += draw_line(line, top + 52 + number * LINE)
        top += height + 10
    box = f'width="{width}" height="{top - 10}" viewBox="0 0 {width} {top - 10}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {box}>'
    return "\n".join([head, f"<style>{STYLE}</style>", *shapes, "</svg>\n"])


def run(input_bytes: int, directory: Path, pages: Path) -> None:
    shell(f"linemill generate log {input_bytes} > {LOG}; sync {LOG}", directory)
    shown = screens(directory)
    running = [
        (abs(int(bar[1]) - BEST_PERCENT), screen)
        for screen in shown
        if (bar := re.search(r"(\d+)% of .* left", screen[-1]))
    ]
    if not running:
        raise SystemExit("the job ended before it drew a progress bar; give a larger --size")
    windows = {"While it runs": min(running)[1], "When it ends": shown[-1]}
    (pages / "run.svg").write_text(draw(windows))
