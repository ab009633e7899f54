"""Random operations against a map. VARLAKE_SEEDS sets how many lives are tried."""

import os
import random

import pytest

import nested
from modelled import BY_P, CDC_MODES, KINDS, Modelled, assert_json_rows, assert_rows, replay
from support import run

SEEDS = range(int(os.environ.get("VARLAKE_SEEDS", "6")))
LIVES = [(seed, "parquet") for seed in SEEDS] + [
    (seed, "vortex") for seed in SEEDS[: len(SEEDS) // 2]
]
LAYOUTS = ["auto", "off", "k string", "k bigint, more struct<tags: array<string>>", "s.inner=n int"]
LOGGING = [*(["--cdc", mode] for mode in CDC_MODES), []]
KEYS = range(80)


class Life:
    def __init__(self, path, seed, base_format):
        self.random = random.Random(seed)
        # Six seeds try each kind of table with and without partitions; twelve, with each logging.
        flags = [*list(KINDS.values())[seed % 3], *LOGGING[(seed + 2) % 4]]
        flags += [*(BY_P if seed % 2 else []), *self.layout()]
        flags += ["--active-commits", "4"] if seed % 4 < 2 else []
        self.table = Modelled(path, *flags, "--base-format", base_format)
        self.clock = 10
        self.extra_columns = 0

    def layout(self):
        return self.random.choice([[], *(["--shredding", layout] for layout in LAYOUTS)])

    def documents(self):
        """With repeated keys, ties, stale rows and moves between partitions."""
        self.clock += 2
        documents = []
        for key in self.random.choices(KEYS, k=self.random.choice([1, 10, 60])):
            ts = self.clock - self.random.choice([0, 0, 1, 2, 9])
            content = nested.row(key, self.random.randrange(1000))
            moved = {"p": self.random.choice(["w", "a/b"])} if self.random.random() < 0.1 else {}
            documents.append(content | {"ts": ts} | moved)
        return documents

    def upsert(self):
        self.table.write(self.documents(), *self.layout())

    def upsert_in_other_log_format(self):
        log_format = self.random.choice(["avro", "parquet"])
        is_mor = "mor" in self.table.creation
        self.table.write(self.documents(), *(["--log-format", log_format] if is_mor else []))

    def insert(self):
        self.table.write(self.documents(), *self.layout(), op="insert")

    def overwrite(self):
        self.table.write(self.documents(), *self.layout(), op="overwrite")

    def delete(self):
        self.table.delete(self.random.sample(KEYS, self.random.choice([2, 20, 70])))

    def delete_in_order(self):
        self.table.write(self.documents(), op="delete")

    def send_late_events(self):
        """For every key that has no row, an event on either side of its tombstone."""
        latest, rows = self.table.latest, self.table.rows
        late = {key: ts - self.random.choice([0, 1, 1]) for key, ts in latest.items()}
        self.table.write([nested.row(key, 0) | {"ts": late[key]} for key in late.keys() - rows])

    def delete_where(self):
        digit = str(self.random.randrange(10))
        self.table.delete_where(
            f"s.inner:k::string like '%{digit}' or id = {digit}",
            lambda row: (nested.inner_k(row) or "").endswith(digit) or row["id"] == int(digit),
        )

    def add_column(self):
        columns = {f"extra{n}": n for n in range(self.extra_columns + 1)}
        self.extra_columns += 1
        schema = nested.SCHEMA + "".join(f", {name} bigint" for name in columns)
        self.table.write([row | columns for row in self.documents()], "--schema", schema)

    def compact(self):
        self.table.rewrite("compact", *self.layout())

    def cluster(self):
        by = self.random.choice(["id", "ts, id", "s.inner:k::string", "v:n::bigint"])
        self.table.rewrite("cluster", "--by", by, *self.layout())

    def deck(self):
        """Every operation at least once, in a random order."""
        often = [self.upsert, self.upsert, self.upsert_in_other_log_format, self.compact]
        often += [self.insert, self.delete, self.send_late_events]
        once = [self.overwrite, self.delete_in_order, self.delete_where, self.add_column]
        operations = [*often, *often, *once, self.cluster, self.cluster]
        self.random.shuffle(operations)
        return operations


def assert_past(table, commits):
    for commit in commits:
        assert_rows(table.read("--as-of", commit.instant), commit.rows.values(), commit.name)


@pytest.mark.parametrize(("seed", "base_format"), LIVES)
def test_snapshots_past_instants_and_changes_equal_the_model(tmp_path, seed, base_format):
    live(Life(tmp_path / "table", seed, base_format), tmp_path / "cursor")


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 6])
def test_they_equal_the_model_on_s3_too(bucket, seed):
    os.environ["AWS_ENDPOINT_URL"] = bucket.options["aws_endpoint_url"]
    live(Life(bucket.url("table"), seed, "parquet"), bucket.url("cursor"))


def live(life, cursor):
    table, followed = life.table, {}
    table.write([nested.row(key, 10) for key in KEYS[::2]])

    def step(operation):
        nonlocal followed
        operation()
        print(operation.__name__, table.commits[-1].instant)
        table.check(operation.__name__)
        if life.random.random() < 0.3:
            followed = replay(followed, table.changes("--cursor", cursor))
            assert_json_rows(followed.values(), table.rows.values(), "the cursor")

    for operation in life.deck():
        step(operation)
    assert_past(table, table.commits)
    table.check_changes(table.changes("--since", "earliest"))
    followed = replay(followed, table.changes("--cursor", cursor))

    retained = life.random.randint(2, 6)
    run("clean", table.path, "--retain-commits", retained)
    first = len(table.commits) - retained
    for operation in [life.send_late_events, *life.deck()[:4]]:
        step(operation)
    assert_past(table, table.commits[first:])
    table.check_changes(table.changes("--since", table.commits[first].instant), first + 1)
    for command in (["scan", "--as-of"], ["changes", "--since"]):
        refusal = run(command[0], table.path, command[1], table.commits[0].instant, status=1)
        assert "clean" in refusal.stderr
