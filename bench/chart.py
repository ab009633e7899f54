"""Draws recorded ratios as an SVG chart."""

import math
import re
from html import escape

from bench.report import Row
from tools.locations import ROOT

CHART = ROOT / "docs/benchmarks.svg"
# Each of these is drawn once for every other system that it was measured against.
MEASURES = {
    "Load, wall time": "Load",
    "Upsert 10% of the keys": "Upsert 10% of the keys",
    "The five queries": "Five path queries",
    "One random key of 10,000,000": "One key of ten million",
    "Whole documents to Arrow": "Documents to Arrow",
    "Whole documents to JSON": "Documents to JSON",
}
OWN_RUNS = {"load"}
TICKS = 0.5, 1, 2, 5, 10, 20, 50, 100
WIDTH, LEFT, RIGHT, TOP, LINE = 820, 350, 760, 58, 22


def speedup(row: Row) -> float:
    ratio = re.match(r"([\d.]+)x( as fast)?", row.ratio)
    if ratio is None:
        raise ValueError(f"no ratio in {row}")
    return float(ratio[1]) if ratio[2] else 1 / float(ratio[1])


def across(ratio: float) -> float:
    share = math.log(ratio / TICKS[0], TICKS[-1] / TICKS[0])
    return round(LEFT + (RIGHT - LEFT) * min(max(share, 0), 1), 1)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {style}>{escape(words)}</text>'


def bar(row: Row, y: int) -> list[str]:
    ratio = speedup(row)
    start, end = sorted((across(1), across(ratio)))
    colour = "#1f7a8c" if ratio >= 1 else "#c8553d"
    return [
        text(180, y, row.rival),
        f'<rect x="{start}" y="{y - 12}" width="{end - start:.1f}" height="15" fill="{colour}"/>',
        text(end + 5, y, f"{float(f'{ratio:.2g}'):g}x"),
    ]


def draw(rows: list[Row]) -> str:
    bars, y = [], TOP
    for measure, label in MEASURES.items():
        rivals = [row for row in rows if row.measure == measure and row.rival not in OWN_RUNS]
        if rivals:
            bars.append(text(12, y, label, 'font-weight="bold"'))
        for row in sorted(rivals, key=speedup):
            bars += bar(row, y)
            y += LINE
        y += LINE // 3
    grid = []
    for tick in TICKS:
        colour = "#555" if tick == 1 else "#ddd"
        grid.append(f'<path d="M{across(tick)} {TOP - LINE}V{y - LINE}" stroke="{colour}"/>')
        grid.append(text(across(tick), y - 6, f"{tick}x", 'text-anchor="middle" fill="#555"'))
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 6}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(12, 22, "How many times as fast Varlake is, on two cores", 'font-size="15"'),
        *grid,
        *bars,
        "</svg>",
    ]
    return "\n".join(lines) + "\n"
