"""What Varlake raises. Each class also derives from the built-in one that fits it."""

import re


class VarlakeError(Exception):
    """The base of all of them."""

    @property
    def error_class(self) -> str | None:
        """Spark's name for the cause, such as `INVALID_VARIANT_CAST`, where it has one."""
        found = re.search(r"\[([A-Z]+(?:_[A-Z]+)+)[].]", str(self))
        return found[1] if found else None


class UsageError(VarlakeError, ValueError):
    """A mistake in an option, an expression or a query."""


class DataError(VarlakeError, ValueError):
    """Input or stored data that is not what it must be."""


class StorageError(VarlakeError, OSError):
    """A file could not be read or written."""


class NotFoundError(StorageError, FileNotFoundError):
    """There is no such table or file."""


class CommitOutcomeUnknownError(StorageError):
    """Storage failed while a commit was published. `Table.history()` shows whether it landed."""


class UnsupportedError(VarlakeError, NotImplementedError):
    """Valid data that uses a feature which Varlake lacks."""


class VarlakeWarning(UserWarning):
    """Something was not stored exactly as given, or a query names a path that no row has."""
