"""Turns samples into the rows of a Markdown table."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

UNITS = {"s": 1.0, "ms": 1e-3, "MB": 1e6, "MB/s": 1e6}
HEADER = "| Measure | Varlake | Against | Ratio | Target | Met |\n|---|---|---|---|---|---|"


def spread(samples: Sequence[float], unit: str) -> str:
    middle, low, high = (
        f"{float(f'{pick(samples) / UNITS.get(unit, 1):.3g}'):g}" for pick in (median, min, max)
    )
    text = f"{middle} {unit}" if unit in UNITS else f"{middle}{unit}"
    return text if low == high else f"{text} ({low} to {high})"


@dataclass(frozen=True)
class Row:
    measure: str
    ours: str
    against: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None

    @property
    def rival(self) -> str:
        return self.against.partition(": ")[0]

    def __str__(self) -> str:
        met = {True: "yes", False: "**no**", None: ""}[self.met]
        cells = [self.measure, self.ours, self.against, self.ratio, self.target, met]
        return f"| {' | '.join(cells)} |"


@dataclass(frozen=True)
class Comparison:
    """Samples with the same index come from the same round, so ratios are taken round by round."""

    measure: str
    unit: str
    ours: Sequence[float]
    rival: str
    theirs: Sequence[float]

    def cost(self, at_most: float | None = None) -> Row:
        ratios = [ours / theirs for ours, theirs in zip(self.ours, self.theirs, strict=True)]
        if at_most is None:
            return self._row(spread(ratios, "x"))
        return self._row(spread(ratios, "x"), f"at most {at_most}x", median(ratios) <= at_most)

    def speedup(self, at_least: float | None = None) -> Row:
        is_rate = self.unit.endswith("/s")
        pairs = zip(self.ours, self.theirs, strict=True)
        ratios = [ours / theirs if is_rate else theirs / ours for ours, theirs in pairs]
        text = spread(ratios, "x as fast")
        if at_least is None:
            return self._row(text)
        return self._row(text, f"at least {at_least}x", median(ratios) >= at_least)

    def _row(self, ratio: str, target: str = "", met: bool | None = None) -> Row:
        against = f"{self.rival}: {spread(self.theirs, self.unit)}"
        return Row(self.measure, spread(self.ours, self.unit), against, ratio, target, met)
