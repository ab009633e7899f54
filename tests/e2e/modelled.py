"""A table that is driven through the command, beside a map that says what it must hold."""

import os
from collections import Counter
from dataclasses import dataclass

import pyarrow as pa

import nested
from stored import arrow_rows
from support import canonical, parse, run, to_text

KINDS = {
    "cow": ["--type", "cow"],
    "mor-parquet": ["--type", "mor", "--log-format", "parquet"],
    "mor-avro": ["--type", "mor", "--log-format", "avro"],
}
CDC_MODES = ["op_key_only", "data_before", "data_before_after"]
BY_P = ["--partition-by", "p"]


def lines(*arguments, **options):
    output = run(*arguments, "--output", "jsonl", **options).stdout
    return [parse(line) for line in output.splitlines()]


def read(table, *flags):
    """Through Arrow, which tells SQL NULL from Variant null."""
    output = run("scan", table, "--output", "arrow", *flags).stdout
    return arrow_rows(pa.ipc.open_stream(output).read_all())


def assert_rows(actual, expected, why=""):
    """In any order, and each as often."""
    actual, expected = Counter(map(canonical, actual)), Counter(map(canonical, expected))
    extra, missing = sorted(actual - expected)[:2], sorted(expected - actual)[:2]
    assert not extra + missing, f"{why}\nunexpected: {extra}\nmissing: {missing}"


def assert_json_rows(actual, expected, why=""):
    assert_rows(map(nested.without_nulls, actual), map(nested.without_nulls, expected), why)


def replay(state, changes):
    """Applies changes in their order. Each must start from exactly the row that is there."""
    state = {key: nested.without_nulls(row) for key, row in state.items()}
    for change in changes:
        before, after = (nested.without_nulls(change[image]) for image in ("before", "after"))
        key = (before or after)["id"]
        assert change["op"] == ("i" if before is None else "d" if after is None else "u")
        assert canonical(before) == canonical(state.pop(key, None)), change
        if after is not None:
            state[key] = after
    return state


@dataclass
class Commit:
    name: str
    instant: str
    rows: dict


class Modelled:
    """Keyed by `id` and ordered by `ts`."""

    def __init__(self, path, *flags, schema=nested.SCHEMA):
        self.path = path
        self.creation = ["--key", "id", "--order-by", "ts", "--schema", schema, *flags]
        self.rows = {}
        # By key, the ordering value to beat. It outlives a deleted row.
        self.latest = {}
        self.commits = []

    def write(self, documents, *flags, op="upsert"):
        flags = [*flags, *([] if self.commits or os.path.exists(self.path) else self.creation)]
        text = "".join(to_text(document) + "\n" for document in documents).encode()
        (summary,) = lines("write", self.path, "-", "--op", op, *flags, stdin=text)
        self.apply(documents, op)
        return self.record(op, summary["instant"])

    def apply(self, documents, op="upsert"):
        if op == "overwrite":
            self.rows, self.latest = {}, {}
        if op == "insert":
            documents = [document for document in documents if document["id"] not in self.rows]
        for document in documents:
            if "ts" in document:
                if document["ts"] < self.latest.get(document["id"], document["ts"]):
                    continue
                self.latest[document["id"]] = document["ts"]
            if op == "delete":
                self.rows.pop(document["id"], None)
            else:
                self.rows[document["id"]] = document

    def delete(self, keys):
        return self.write([{"id": key} for key in keys], op="delete")

    def delete_where(self, where, matches):
        (summary,) = lines("delete", self.path, "--where", where)
        kept = {key: row for key, row in self.rows.items() if not matches(row)}
        assert summary["deleted"] == len(self.rows) - len(kept)
        self.rows = kept
        return self.record("delete --where", summary["instant"])

    def rewrite(self, command, *flags):
        (summary,) = lines(command, self.path, *flags)
        return self.record(command, summary["instant"])

    def record(self, name, instant):
        if instant:
            self.commits.append(Commit(name, instant, dict(self.rows)))
        return instant

    def read(self, *flags):
        return read(self.path, *flags)

    def changes(self, *flags):
        return lines("changes", self.path, *flags)

    def check(self, why=""):
        assert_rows(self.read(), self.rows.values(), why)

    def check_changes(self, changes, first=0):
        """From commit `first` on, each commit's changes lead from the last state to its own."""
        instants = [change["instant"] for change in changes]
        assert instants == sorted(instants)
        assert set(instants) <= {commit.instant for commit in self.commits[first:]}
        state = self.commits[first - 1].rows if first else {}
        for commit in self.commits[first:]:
            own = [change for change in changes if change["instant"] == commit.instant]
            assert not (own and commit.name in ("compact", "cluster"))
            assert_json_rows(replay(state, own).values(), commit.rows.values(), commit.name)
            state = commit.rows
