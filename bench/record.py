"""Keeps the figures of docs/benchmarks.md, so that each stands there once."""

from bench.report import Row
from tools.locations import ROOT

PAGE = ROOT / "docs/benchmarks.md"


def parse(line: str) -> Row | None:
    """Nothing for a line that is not a row of results."""
    cells = [cell.strip() for cell in line.split("|")[1:-1]]
    verdicts = {"yes": True, "**no**": False, "": None}
    if len(cells) != 6 or cells[5] not in verdicts:
        return None
    return Row(cells[0], cells[1], cells[2], cells[3], cells[4], verdicts[cells[5]])


def recorded() -> list[Row]:
    return list(filter(None, map(parse, PAGE.read_text().splitlines())))


def record(row: Row) -> None:
    """Replaces the row of the same measure and rival, or else adds one to the last results."""
    lines = PAGE.read_text().splitlines()
    places = {(old.measure, old.rival): n for n, old in enumerate(map(parse, lines)) if old}
    if (row.measure, row.rival) in places:
        lines[places[row.measure, row.rival]] = str(row)
    else:
        lines.insert(max(places.values()) + 1, str(row))
    PAGE.write_text("\n".join(lines) + "\n")
