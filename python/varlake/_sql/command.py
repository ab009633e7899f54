"""The Python half of `varlake sql`. It sends rows as an Arrow stream, which the command prints."""

import os
import signal
import sys
import warnings

import pyarrow as pa

from varlake._sql.query import Query
from varlake.errors import UsageError, VarlakeError

_ONLY_DUCKDB_PRINTS = ("INTERVAL", "TIME WITH TIME ZONE", "BIT", "BIGNUM", "UNION", "GEOMETRY")


def _make_printable(query: Query) -> None:
    relation, columns = query._bound[0].bind(), []
    for number, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        is_odd = str(kind).partition("(")[0].rstrip("[]") in _ONLY_DUCKDB_PRINTS
        cast = "::varchar" if is_odd else "::variant" if str(kind) == "JSON" else ""
        columns.append((f"#{number}{cast}", name.replace('"', '""')))
    if any("::" in column for column, _ in columns):
        select = ", ".join(f'{column} as "{name}"' for column, name in columns)
        query._plan.text = f"select {select} from ({query._plan.text})"
        query._bound.pop().close()


def _send(query: Query) -> None:
    batches = query.to_batches()
    first = next(batches, None)
    with pa.ipc.new_stream(sys.stdout.buffer, query.schema) as stream:
        if first is not None:
            stream.write_batch(first)
        for batch in batches:
            stream.write_batch(batch)


def main(mode: str, threads: str, memory_limit: str, text: str) -> int:
    """`mode` is "explain", or "arrow" or "text" for what the rows will become."""
    for number in signal.SIGINT, signal.SIGPIPE:
        signal.signal(number, signal.SIG_DFL)
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    options = {"threads": int(threads), "memory_limit": int(memory_limit) or None}
    try:
        query = Query(os.fsencode(text).decode(), (), {}, True, options)
        if mode == "explain":
            plan = pa.table({"plan": query.explain().splitlines()})
            query = Query("from plan", (), {"plan": plan}, False, options)
        elif mode == "text":
            _make_printable(query)
        _send(query)
    except (VarlakeError, UnicodeDecodeError) as error:
        print(f"varlake: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError | UnicodeDecodeError) else 1
    return 0
