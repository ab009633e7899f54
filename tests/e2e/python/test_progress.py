"""The line that long work draws on a terminal."""

import os
import pty
import re
import select
import subprocess
import sys
from contextlib import suppress

import pytest

#: Each lasts until its standard input ends.
WORK = {
    "write": "varlake.write(sys.argv[1], ({'id': it} for it in rows()))",
    "read": "varlake.sql('from r', tables={'r': reader}).to_arrow()",
}
SCRIPT = """
import select, sys, pyarrow as pa, varlake
def rows():
    print(flush=True)
    while not select.select([sys.stdin], [], [], 0.01)[0]:
        yield 1
batches = (pa.record_batch({'id': [it]}) for it in rows())
reader = pa.RecordBatchReader.from_batches(pa.schema({'id': pa.int64()}), batches)
"""


def start(work, table, stderr):
    command = [sys.executable, "-c", SCRIPT + WORK[work], table]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr)


@pytest.mark.parametrize("work", WORK)
def test_a_terminal_gets_a_line_that_is_erased_and_a_pipe_gets_none(work, tmp_path):
    screen, terminal = pty.openpty()
    with start(work, tmp_path / "a", subprocess.PIPE) as piped:
        piped.stdout.readline()  # It began first, so it has worked for longer than the other.
        with start(work, tmp_path / "b", terminal) as watched:
            os.close(terminal)
            shown = b""
            while shown.count(b" s") < 2:
                assert select.select([screen], [], [], 60)[0], shown
                shown += os.read(screen, 4096)
            watched.stdin.close()
            # Linux reports the other side's end as an error.
            with suppress(OSError):
                while more := os.read(screen, 4096):
                    shown += more
        os.close(screen)
        assert piped.communicate()[1] == b""
    assert (watched.returncode, piped.returncode) == (0, 0)
    first, *lines, blank, last = shown.decode().split("\r")
    assert (first, blank, last) == ("", " " * len(lines[-1].rstrip()), "")
    assert all(re.fullmatch(r"[\w ]+: [\d,]+ rows(, \d+%)?, \d+\.\d s *", line) for line in lines)
