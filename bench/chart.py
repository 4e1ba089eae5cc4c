"""Draws a panel of bars for each job, as SVG."""

from html import escape

from jobs import CAP, GNU_BUFFER, Case, ours, peers
from page import MEBIBYTE, duration, size
from results import Results
from sections import MAIN_JOBS

TITLES = {
    "top": "top: the 100 most frequent URLs",
    "top-field": "top by a field: paths in CSV",
    "count": "count: every URL",
    "percentiles": "summarize: exact percentiles in CSV",
    "first": "first: the one word that never repeats",
    "dedup": "dedup: URLs in input order",
    "subtract": "subtract: URLs that a second file lacks",
    "join": "join: the URLs of two files",
    "shuffle": "shuffle: URLs",
    "sort": "sort: URLs",
}
MARGIN, HEADER, PANEL, NAMES, BARS, ROW = 24, 84, 442, 158, 160, 22

# The picture has its own background, since a page's theme may differ from the system's.
STYLE = """
text { font: 13px system-ui, 'Segoe UI', Helvetica, Arial, sans-serif; fill: #1f2328 }
.card { fill: #fff; stroke: #d0d7de }
.title { font-size: 17px; font-weight: 600 }
.strong { font-weight: 600 }
.faint { fill: #59636e }
.ours { fill: #1f77d0 }
.peer { fill: #9aa4af }
.cut { fill: none; stroke: #9aa4af; stroke-dasharray: 3 2 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .card { fill: #0d1117; stroke: #3d444d }
  .faint { fill: #9198a1 }
  .ours { fill: #4c9ff5 }
  .peer { fill: #656c76 }
}
"""


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}">{escape(words)}</text>'


def panel(job: str, cases: list[Case], results: Results, x: int, y: int) -> list[str]:
    shapes = [text(x, y, TITLES[job], "strong")]
    longest = max(results[case.key].seconds for case in cases)
    for case in sorted(cases, key=lambda c: (bool(results[c.key].failure), results[c.key].seconds)):
        y += ROW
        result, is_ours = results[case.key], case.tool == "linemill"
        note = result.fault or size(result.peak_bytes)
        label = result.failure or f"{duration(result.seconds)}, {note}"
        width = max(2, BARS * result.seconds / longest)
        bar = "cut" if result.failure else "ours" if is_ours else "peer"
        shapes += [
            text(x, y, case.label.replace("`", ""), "strong" if is_ours else "faint"),
            f'<rect x="{x + NAMES}" y="{y - 12}" width="{width:.1f}" height="15" rx="2"'
            f' class="{bar}"/>',
            text(x + NAMES + width + 6, y, label, "strong" if is_ours else "faint"),
        ]
    return shapes


def draw(results: Results, input_bytes: int) -> str:
    cap, buffer = size(CAP * MEBIBYTE), size(GNU_BUFFER * MEBIBYTE)
    given = f"linemill is given {cap}, GNU sort {buffer}, and the others no limit."
    shapes = [
        text(MARGIN, 34, f"Time and peak memory on {size(input_bytes)} of input", "title"),
        text(MARGIN, 55, f"Shorter is better, and each job has its own scale. {given}", "faint"),
    ]
    y = HEADER + 8
    for pair in zip(MAIN_JOBS[::2], MAIN_JOBS[1::2], strict=True):
        rows = 0
        for column, (job, workload) in enumerate(pair):
            cases = [ours(job, workload), *peers(job, workload)]
            shapes += panel(job, cases, results, MARGIN + column * (PANEL + MARGIN), y)
            rows = max(rows, len(cases))
        y += (rows + 2) * ROW
    width, height = 2 * PANEL + 3 * MARGIN, y - ROW
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}">',
            f"<style>{STYLE}</style>",
            f'<rect x=".5" y=".5" width="{width - 1}" height="{height - 1}" rx="8" class="card"/>',
            *shapes,
            "</svg>\n",
        ]
    )
