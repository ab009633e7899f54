"""The keyword arguments that functions share. Each means what the command's flag of that name does.

None always stands for the default.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from os import PathLike
from typing import Literal, TypeAlias, TypedDict

from varlake.summaries import Progress

Location: TypeAlias = str | PathLike[str]
#: One text, with commas where it lists several things, or one text for each.
Texts: TypeAlias = str | Sequence[str] | None
#: Bytes, or text such as "512MB" or "2GiB".
Size: TypeAlias = int | str | None
#: Or text such as "90s", "12h" or "7d".
Duration: TypeAlias = timedelta | str | None
#: An instant, or a timestamp such as "2026-03-01 12:00". Without a zone it is in UTC.
Time: TypeAlias = str | datetime | None
#: Settings for s3:// paths, such as "endpoint_url" and "region"; see docs/s3.md.
StorageOptions: TypeAlias = Mapping[str, str | int | bool | None] | None
Policy: TypeAlias = Literal["parquet", "spark"]
KeyOrder: TypeAlias = Literal["utf8", "utf16"]


class Resources(TypedDict, total=False):
    """`threads` is one per core by default, and `memory_limit` 512 MiB."""

    threads: int | None
    memory_limit: Size
    storage_options: StorageOptions


class WorkOptions(Resources, total=False):
    """`progress` is shown on a terminal or in a notebook, unless it is False or a function."""

    progress: bool | Callable[[Progress], object] | None


class RewriteOptions(WorkOptions, total=False):
    """`shredding` is "auto", "off", fields such as "k string", or several "column=fields"."""

    shredding: Texts


class DocumentOptions(RewriteOptions, total=False):
    """How documents become rows. `schema` declares columns, as in "id bigint, v variant"."""

    schema: str | None
    key_order: KeyOrder | None
    format: Literal["auto", "json", "debezium", "mongo", "parquet", "arrow"] | None
    records: str | None
    rejects: Location | None
    strict: bool


class Retention(TypedDict, total=False):
    """How much history cleaning leaves; seven days by default."""

    retain: Duration
    retain_commits: int | None
    retain_tombstones: Duration


class WriteOptions(DocumentOptions, Retention, total=False):
    """A table remembers those that it was created with."""

    key: Texts
    order_by: Texts
    partition_by: Texts
    type: Literal["mor", "cow"] | None
    base_format: Literal["parquet", "vortex"] | None
    log_format: Literal["parquet", "avro"] | None
    cdc: Literal["op_key_only", "data_before", "data_before_after"] | None
    #: After so many documents, or so long, or whichever of the two comes first.
    commit_every: int | Duration | Sequence[int | Duration]
    resume: bool
    retake_changed: bool
    pin: Texts
    file_size: Size
    remove_metadata_table: bool
    auto_compact: bool | None
    auto_clean: bool | None
    auto_archive: bool | None
    compact_logs: int | None
    compact_percent: int | None
    active_commits: int | None


class ScanOptions(Resources, total=False):
    """`variant` names Variant columns that their file does not mark as such."""

    limit: int | None
    as_of: Time
    read_optimized: bool
    policy: Policy | None
    variant: Texts
