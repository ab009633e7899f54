"""Carries what an iterable gives from the caller's thread to that of the write.

The iterable runs on the caller's, to which a database cursor or a context may be tied.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from itertools import islice
from queue import Empty, SimpleQueue
from threading import Lock, Semaphore
from time import monotonic
from typing import Any

import pyarrow as pa

from varlake import _native, variant
from varlake._arrow import array_of

_BATCH_ROWS = 2048
_BATCHES_AHEAD = 8
_PATIENCE_SECONDS = 0.05


class Feed:
    """Of record batches. Empty ones fill its pauses, so that a write can commit by time."""

    def __init__(self, schema: pa.Schema, items: Iterator[Any]) -> None:
        self._schema, self._items = schema, items
        self._queue: SimpleQueue[pa.RecordBatch | BaseException | None] = SimpleQueue()
        self._room = Semaphore(_BATCHES_AHEAD)
        self._has_ended = False

    def fill(self, write: Future[Any], tick: Callable[[], object]) -> None:
        """Returns when the items or the write have ended."""
        write.add_done_callback(self._end)
        try:
            while not self._has_ended:
                if self._room.acquire(timeout=_PATIENCE_SECONDS) and not self._put_next():
                    break
                tick()
            self._queue.put(None)
        except BaseException:
            # The end of the stream would be taken for the end of the input, and committed.
            self._queue.put(InterruptedError("the input failed"))
            raise

    def _end(self, write: Future[Any]) -> None:
        self._has_ended = True

    def _put_next(self) -> bool:
        for batch in self._items:
            self._queue.put(batch)
            return True
        return False

    def _when_idle(self) -> pa.RecordBatch:
        return pa.RecordBatch.from_pylist([], self._schema)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        while True:
            try:
                batch = self._queue.get(timeout=_PATIENCE_SECONDS)
            except Empty:
                yield self._when_idle()
                continue
            if batch is None:
                return
            if isinstance(batch, BaseException):
                raise batch
            self._room.release()
            yield batch

    def __arrow_c_stream__(self) -> object:
        return pa.RecordBatchReader.from_batches(self._schema, self._batches()).__arrow_c_stream__()


class DocumentFeed(Feed):
    """Of Python objects. Those of a slow iterable do not wait for their batch to fill."""

    def __init__(self, objects: Iterator[Any]) -> None:
        super().__init__(pa.schema([variant.field("data")]), objects)
        self._waiting: list[Any] = []
        self._first_row = 0
        self._lock = Lock()

    def _put_next(self) -> bool:
        count, is_late = 0, False
        # Progress is reported only between batches.
        deadline = monotonic() + _PATIENCE_SECONDS
        for document in islice(self._items, _BATCH_ROWS):
            self._waiting.append(document)
            count += 1
            if self._has_ended or (is_late := monotonic() > deadline):
                break
        with self._lock:
            self._queue.put(self._take_waiting())
        return is_late or count == _BATCH_ROWS

    def _take_waiting(self) -> pa.RecordBatch:
        objects = self._waiting.copy()
        documents = array_of(_native.from_objects(objects, self._first_row))
        del self._waiting[: len(objects)]
        self._first_row += len(objects)
        return pa.record_batch([documents], schema=self._schema)

    def _when_idle(self) -> pa.RecordBatch:
        with self._lock:
            return self._take_waiting() if self._queue.empty() else super()._when_idle()
