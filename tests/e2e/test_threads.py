"""Each path that uses threads gives the rows that one thread gives. `./dev races` watches them."""

import pytest

from support import run
from tools import datasets

EVENTS = 20_000


@pytest.mark.parametrize(
    "kind",
    [["--partition-by", "kind"], ["--type", "cow", "--cdc", "data_before"],
     ["--base-format", "vortex", "--log-format", "avro"]],
    ids=["logs", "copies", "vortex"],
)  # fmt: skip
def test_four_threads_do_what_one_does(tmp_path, kind):
    def live(table, *resources):
        def lines(*arguments):
            return sorted(run(*arguments, *resources).stdout.splitlines())

        flags = [*datasets.EVENT_KEY, *kind, "--file-size", "1MB"]
        lines("write", table, datasets.events(EVENTS), *flags)
        lines("write", table, datasets.updates(EVENTS), "--commit-every", EVENTS // 20)
        lines("delete", table, "--where", "id < 100")
        seen = [lines("scan", table, "--select", "id", "--where", "data:kind = 'commit'")]
        seen.append(len(lines("changes", table, "--since", "earliest")))
        lines("compact", table)
        lines("cluster", table, "--by", "data:did::string")
        lines("clean", table, "--retain-commits", 1)
        lines("verify", table)
        return [*seen, len(lines("paths", table)), lines("scan", table)]

    # So little memory makes it spill.
    together = live(tmp_path / "four", "--threads", 4, "--memory-limit", "16MB")
    assert len(together[-1]) > EVENTS * 0.9
    assert together == live(tmp_path / "one", "--threads", 1)
