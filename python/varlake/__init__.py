"""JSON in, Hudi table out: keyed, shredded, fast to query, no JVM.

import varlake

varlake.write("lake/events", "in/*.jsonl.gz", key="id", order_by="time_us")
varlake.Table("lake/events").scan(select=["id", "data:did::string"], where="id > 10").to_pandas()
varlake.sql("select data:kind, count(*) from 'lake/events' group by all").to_arrow()
"""

from varlake import _native, variant
from varlake._files import VortexFile, convert, paths, scan
from varlake._readers import Changes, Scan
from varlake._rows import Listing, Rows
from varlake._sql.query import Query, sql
from varlake._table import Table, WriteSummary, write
from varlake.errors import (
    CommitOutcomeUnknownError,
    DataError,
    NotFoundError,
    StorageError,
    UnsupportedError,
    UsageError,
    VarlakeError,
    VarlakeWarning,
)
from varlake.summaries import (
    CleanSummary,
    ConvertSummary,
    Progress,
    RewriteSummary,
    ScanStatistics,
    VerifyReport,
)

__version__ = _native.version

__all__ = [
    "Changes",
    "CleanSummary",
    "CommitOutcomeUnknownError",
    "ConvertSummary",
    "DataError",
    "Listing",
    "NotFoundError",
    "Progress",
    "Query",
    "RewriteSummary",
    "Rows",
    "Scan",
    "ScanStatistics",
    "StorageError",
    "Table",
    "UnsupportedError",
    "UsageError",
    "VarlakeError",
    "VarlakeWarning",
    "VerifyReport",
    "VortexFile",
    "WriteSummary",
    "convert",
    "paths",
    "scan",
    "sql",
    "variant",
    "write",
]
