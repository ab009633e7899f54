"""Runs long work on a thread of its own, leaving the caller's free for Ctrl-C and progress."""

import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, TypeVar

from varlake import _native
from varlake._keywords import named
from varlake.errors import VarlakeWarning
from varlake.summaries import Progress

T = TypeVar("T")

_SECONDS_PER_TICK = 0.1
_QUIET_SECONDS = 1.0


def interruptibly(
    work: Callable[[], T],
    stop: Callable[[], object],
    tick: Callable[[], object] = lambda: None,
    meanwhile: Callable[[Future[T]], object] = lambda outcome: None,
) -> T:
    """Gives the work's result. An exception on this thread stops the work, and waits for that."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    # A second Ctrl-C abandons a thread that is stuck, say on a silent pipe.
    thread = threading.Thread(target=run, name="varlake", daemon=True)
    try:
        thread.start()
        meanwhile(outcome)
        while not wait([outcome], _SECONDS_PER_TICK).done:
            tick()
    except BaseException:
        stop()
        while thread.is_alive():
            thread.join(_SECONDS_PER_TICK)
            stop()
        raise
    thread.join()
    return outcome.result()


class ProgressLine:
    """A line on standard error that is redrawn in place, once the work has taken a while."""

    def __init__(self, forced: bool | None = None) -> None:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._shown = watched if forced is None else forced
        self._start = time.monotonic()
        self._width = 0

    def __call__(self, progress: Progress) -> None:
        seconds = time.monotonic() - self._start
        if self._shown and seconds >= _QUIET_SECONDS:
            percent = "" if progress.fraction is None else f", {min(progress.fraction, 1):.0%}"
            self._draw(f"{progress.stage}: {progress.rows:,} rows{percent}, {seconds:.1f} s")

    def erase(self) -> None:
        if self._width:
            self._draw("")
            self._draw("")

    def _draw(self, text: str) -> None:
        print("\r" + text.ljust(self._width), end="", file=sys.stderr, flush=True)
        self._width = len(text)


class Operation:
    """One call of an operation in the extension, with the keywords that its user gave."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        progress = keywords.get("progress")
        self._options = named({**keywords, "progress": None, "on_commit": None})
        self._line = ProgressLine(False if callable(progress) else progress)
        self._report = progress if callable(progress) else self._line
        self._on_commit: Any = keywords.get("on_commit")
        self._job = _native.Job()

    def tick(self) -> None:
        if now := self._job.progress():
            self._report(Progress(*now))

    def run(
        self,
        function: Callable[..., dict[str, Any]],
        *arguments: object,
        meanwhile: Callable[[Future[Any]], object] = lambda outcome: None,
    ) -> dict[str, Any]:
        """Gives the fields of its summary."""

        failures: list[BaseException] = []

        def tell(commit: dict[str, Any]) -> bool:
            try:
                self._on_commit(commit)
            except BaseException as error:
                failures.append(error)
            return not failures

        def work() -> dict[str, Any]:
            self._job.on_commit = self._on_commit and tell
            try:
                return function(self._job, *arguments, self._options)
            finally:
                self._job.on_commit = None
                # It is why the work stopped, and so replaces that error.
                if failures:
                    raise failures[0] from None

        try:
            fields: dict[str, Any] = interruptibly(work, self._job.stop, self.tick, meanwhile)
        finally:
            self._line.erase()
        warn(fields.get("warnings", ()))
        return fields


def warn(messages: Iterable[str]) -> None:
    """Warns at the line outside this package that called into it."""
    for message in messages:
        level, frame = 1, sys._getframe()
        while frame.f_back and Path(frame.f_code.co_filename).is_relative_to(Path(__file__).parent):
            level, frame = level + 1, frame.f_back
        warnings.warn(message, VarlakeWarning, stacklevel=level)
