"""What operations report. An `instant` names the commit, and is None if nothing changed."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Progress(NamedTuple):
    """How far long work has come. `fraction` runs from 0 to 1, where the total is known."""

    stage: Literal["reading", "writing"]
    rows: int
    fraction: float | None


@dataclass(frozen=True)
class RewriteSummary:
    """Of a compaction or a clustering."""

    rows: int
    files_read: int
    bytes_read: int
    files_written: int
    bytes_written: int
    instant: str | None
    warnings: list[str]


@dataclass(frozen=True)
class CleanSummary:
    """`removed` maps each file's path in the table to its size."""

    removed: dict[str, int]
    retained_from: str | None
    instant: str | None
    archived_instants: int


@dataclass(frozen=True)
class ConvertSummary:
    """Of a conversion from one file format to another."""

    rows: int
    warnings: list[str]


@dataclass(frozen=True)
class VerifyReport:
    """True if the table passed. A problem is the check that found it, and a message."""

    problems: list[tuple[str, str]]
    warnings: list[str]
    instants: int
    files: int
    rows: int
    variants: int
    documents: int

    def __bool__(self) -> bool:
        return not self.problems


class Count(NamedTuple):
    """How much was read, of how much there is."""

    read: int
    total: int


@dataclass(frozen=True)
class ScanStatistics:
    """What a scan fetched. `leaf_columns` maps each column read to its compressed bytes."""

    files: Count
    row_groups: Count
    columns: Count
    bytes: Count
    rows: int
    leaf_columns: dict[str, int]
