"""What works on files as well as on tables."""

import glob
import os
from collections.abc import Iterable, Sequence
from typing import Unpack

import pyarrow as pa

from varlake import _native
from varlake._arrow import batch_of
from varlake._keywords import location, named
from varlake._readers import Scan
from varlake._rows import Listing
from varlake._work import Operation
from varlake.errors import NotFoundError, UsageError
from varlake.options import DocumentOptions, Location, ScanOptions, StorageOptions, Texts
from varlake.summaries import ConvertSummary


def expand(sources: Location | Iterable[Location]) -> list[str]:
    """A name that exists is never taken for a pattern. The extension expands those in URLs."""
    found = []
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        path = location(source)
        if "://" in path or os.path.exists(path) or not glob.has_magic(os.fspath(source)):
            found.append(path)
        elif matches := glob.glob(os.path.expanduser(source), recursive=True):
            found += sorted(map(location, matches))
        else:
            raise NotFoundError(f"{os.fspath(source)}: no such file")
    return found


def scan(
    source: Location | Iterable[Location],
    select: Texts = None,
    where: str | None = None,
    **options: Unpack[ScanOptions],
) -> Scan:
    """Queries a table, or Parquet or Vortex files given as paths, patterns or folders.

    `select` and `where` are as in `Table.scan`. No row is read yet.
    """
    return Scan(expand(source), {"select": select, "where": where, **options})


def convert(
    source: Location, target: Location, **options: Unpack[DocumentOptions]
) -> ConvertSummary:
    """Converts between JSON, Parquet and Vortex by extension. Only success replaces `target`."""
    fields = Operation(options).run(_native.convert, location(source), location(target))
    return ConvertSummary(**fields)


def paths(
    source: Location | Iterable[Location],
    *,
    all_keys: bool = False,
    variant: Texts = None,
    **options: Unpack[DocumentOptions],
) -> Listing:
    """The paths in the Variants of a table or of files, JSON too: types, counts and shredding.

    `all_keys` lists the keys of objects that are used as maps one by one.
    """
    operation = Operation({"all_keys": all_keys, "variant": variant, **options})
    return Listing(batch_of(operation.run(_native.paths, expand(source))["batch"]))


class VortexFile:
    """One Vortex file, by row number. `varlake.scan` filters and projects any number of them."""

    def __init__(self, path: Location, *, storage_options: StorageOptions = None) -> None:
        storage = named({"storage_options": storage_options})
        self._file = _native.VortexFile.open(location(path), storage)
        self.schema: pa.Schema = pa.schema(self._file)

    def __len__(self) -> int:
        return self._file.num_rows()

    def take(self, rows: Iterable[int], columns: Sequence[str] = ()) -> Listing:
        """These rows, in any order, of some columns or else of all. No others are decoded."""
        numbers = [range(len(self))[row] for row in rows]
        if unknown := [name for name in columns if name not in self.schema.names]:
            raise UsageError(f"there is no column {unknown[0]!r}, only {self.schema.names}")
        indexes = [self.schema.names.index(name) for name in columns]
        return Listing(batch_of(self._file.take(numbers, indexes)))
