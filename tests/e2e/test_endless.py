"""Input without an end: commits along the way, and real processes killed at random moments."""

import gzip
import json
import random
import subprocess
import time

import pytest

from support import column, run
from tools.locations import VARLAKE


def text(numbers):
    return "".join(json.dumps({"n": n, "pad": "é" * (n % 40)}) + "\n" for n in numbers).encode()


def numbers_in(table):
    return sorted(column(table, "data:n::int"))


def commits(table):
    return {file.name for file in table.glob(".hoodie/timeline/*_*.deltacommit")}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_a_silent_pipe_does_not_hold_back_what_it_has_given(table):
    command = [VARLAKE, "write", table, "-", "--commit-every", "100ms", "--output", "jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdin.write(text(range(3)) + b'{"n":')
        writer.stdin.flush()
        wait_until(lambda: commits(table))
        time.sleep(0.3)
        assert numbers_in(table) == [0, 1, 2]
        assert len(commits(table)) == 1
        summary = json.loads(writer.communicate(b"3}\n")[0])
    assert (writer.returncode, summary["read"], summary["inserted"]) == (0, 4, 4)
    assert numbers_in(table) == [0, 1, 2, 3]


@pytest.mark.parametrize("flags", [[], ["--key", "n", "--type", "mor"]], ids=["keyless", "keyed"])
def test_each_line_is_taken_once_whenever_the_writer_is_killed(tmp_path, table, flags):
    chance = random.Random(len(flags))
    inbox = tmp_path / "in"
    inbox.mkdir()
    (inbox / "array.json").write_text(json.dumps([{"n": n} for n in range(300)], indent=1))
    arguments = ["write", table, inbox, "--resume", "--commit-every", "40", "--active-commits", "2"]
    arguments += flags
    written, kills = 300, 0
    for turn in range(8):
        name = chance.choice(["a.jsonl", "b.jsonl.gz", f"new {turn}.jsonl"])
        more = text(range(written, written := written + 130))
        with (inbox / name).open("ab") as file:
            file.write(gzip.compress(more) if name.endswith(".gz") else more)
        known = commits(table)
        with subprocess.Popen([VARLAKE, *arguments], stderr=subprocess.PIPE) as writer:
            wait_until(lambda known=known: commits(table) - known or writer.poll() is not None)
            time.sleep(chance.random() * 0.03)
            writer.kill()
            assert writer.wait() in (0, -9), writer.stderr.read()
        kills += writer.returncode != 0
        taken = numbers_in(table)
        assert len(taken) == len(set(taken))
    assert kills > 0

    last = json.loads(run(*arguments, "--output", "jsonl").stdout)
    assert last["read"] == last["inserted"] == written - len(taken)
    assert numbers_in(table) == list(range(written))
    assert json.loads(run(*arguments, "--output", "jsonl").stdout)["read"] == 0


def test_a_pipe_cannot_be_resumed(table):
    assert "only a file" in run("write", table, "-", "--resume", status=2).stderr


@pytest.mark.parametrize(("path", "warnings"), [("p", 0), ("q", 1)])
def test_the_default_partition_is_reported_for_the_whole_write(table, path, warnings):
    flags = ("--partition-by", path, "--commit-every", 1)
    said = run("write", table, "-", *flags, stdin=b'{}\n{"p":1}\n{}\n').stderr
    assert said.count("all are in the default partition") == warnings
