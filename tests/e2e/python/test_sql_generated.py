"""Random queries on drifting data: pushing must never change an answer, or turn it into an error."""

import os
import random
from collections import Counter

import pytest

import varlake
from support import canonical

SEEDS = range(int(os.environ.get("VARLAKE_SEEDS", "6")))
QUERIES = 25
DRIFT = [None, "7", "x", "a\\b", 1.5, 2e-7, 2**53 + 1, True, [], [1, "a"], {"n": 1}, "2024-02-29"]
PATHS = ["n", "x", "s", "b", "d", "o.n"] * 2 + ["o", "l", "l[0]", "absent"]
ORDERS = ["asc", "desc", "nulls first", "desc nulls first"]
LIMITS = ["", " limit 7", " limit 7 offset 2"]
NATURAL = {"n": "bigint", "x": "double", "s": "string", "b": "boolean", "d": "date", "o.n": "int"}
LITERALS = {
    "bigint": ["0", "3", "2.5", "-1", "9007199254740993", "3e0", "'3'"],
    "double": ["0.1", "1.5", "2", "1e-1", "9007199254740993"],
    "string": ["'a'", "'é'", "'7'", "''", "'a\\b'", "'it''s'"],
    "boolean": ["true", "false"],
    "date": ["'2024-02-29'", "date '2024-03-01'", "timestamp '2024-02-29 12:00:00'"],
}
LITERALS |= dict.fromkeys(["int", "decimal(20,1)"], LITERALS["bigint"])
LITERALS["timestamp"] = LITERALS["date"]


def document(rng, key):
    fields = {
        "n": rng.randint(-1, 4),
        "x": rng.choice([0.1, 1.5, 2, float("nan")]),
        "s": rng.choice(["a", "ab", "é", "", "it's"]),
        "b": rng.random() < 0.5,
        "d": rng.choice(["2024-02-29", "2024-03-01T12:00:00Z"]),
        "o": {"n": key // 8, "é": 1, "a": None},
        "l": [rng.randint(0, 3) for _ in range(rng.randint(0, 3))],
    }
    drifted = {name: rng.choice(DRIFT) for name in ("n", "x", "s", "l") if rng.random() < 0.08}
    return {name: value for name, value in (fields | drifted).items() if rng.random() < 0.9} | {
        "id": key
    }


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Two tables of files with different layouts, and logs."""
    rng, folder = random.Random(0), tmp_path_factory.mktemp("generated")
    for name, count in ("t", 48), ("u", 12):
        for step, shredding in enumerate(["auto", "n string, o struct<n: bigint>", "off"], 1):
            rows = [document(rng, key) for key in range(0, count * step, step * 2)]
            varlake.write(folder / name, rows, key="id", shredding=shredding)
    return {name: varlake.Table(folder / name) for name in "tu"}


class Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.pick = self.rng.choice

    def value(self, names):
        """An expression, and its type or None."""
        name, path, odds = self.pick(names), self.pick(PATHS), self.rng.random()
        operand, kind = f"{name}.data:{path}", NATURAL.get(path, "string")
        if odds < 0.1:
            return f"{name}.id", "bigint"
        if odds < 0.35:
            return operand, None
        if odds < 0.6:
            return f"{operand}::{kind}", kind
        if odds < 0.85:
            kind = self.pick([kind, self.pick(list(LITERALS))])
            return f"try_cast({operand} as {kind})", kind
        if odds < 0.95:
            return f"{self.pick(['to_json', 'upper', 'schema_of_variant'])}({operand})", "string"
        return f"case when {self.condition(names, 0)} then {operand}::{kind} end", kind

    def condition(self, names, depth=2):
        if depth and self.rng.random() < 0.5:
            left, right = (self.condition(names, depth - 1) for _ in "lr")
            return self.pick([f"{left} and {right}", f"({left} or {right})", f"not ({left})"])
        value, kind = self.value(names)
        likely = kind or NATURAL.get(value.partition(":")[2], self.pick(list(LITERALS)))
        one, other = sorted(self.pick(LITERALS[likely]) for _ in "ab")
        sign, negation = self.pick(["=", "!=", "<", "<=", ">", ">="]), self.pick(["", "not "])
        tests = [f"{value} {sign} {one}", f"{one} {sign} {value}", f"{value} is {negation}null"]
        tests += [f"{value} {negation}in ({one}, {other})", f"{value} between {one} and {other}"]
        if kind in (None, "string"):
            pattern = self.pick(["a%", "_", "a\\b", "%"])
            tests += [f"{value} {negation}like '{pattern}'"]
        if kind is None:
            tests += [value, f"is_variant_null({value})", f"{value} {sign} {self.value(names)[0]}"]
        return self.pick(tests)

    def relation(self, table, name):
        inner = f"from {table} i where {self.condition(['i'], 0)}{self.pick(['', ' or id < 30'])}"
        forms = [f"(select * {inner})", f"(select data, id {inner} order by id limit 9)"]
        forms += [f"(select distinct * {inner})", "c"]
        return f"{self.pick([table] * 4 + forms)} {name}"

    def query(self):
        """Its text, and whether it fixes the order of its rows."""
        names, source = ["a"], self.relation("t", "a")
        if self.rng.random() < 0.4:
            join = self.pick(["join", "left join", "right join", "full join", "semi join"])
            on = self.pick(
                ["a.id = b.id", "a.data:o.n = b.data:o.n", "a.data:s::string = b.data:s::string"]
            )
            source += f" {join} {self.relation('u', 'b')} on {on}"
            names += [] if join == "semi join" else ["b"]
        one, other = (self.value(names)[0] for _ in "ab")
        where = self.condition(names)
        if self.rng.random() < 0.1:
            where += f" and exists (from u z where z.id = a.id and {self.condition(['z', 'a'])})"
        rest = f"from {source} where {where}"
        # The keys break every tie.
        order = f"{self.pick(ORDERS)}, {', '.join(f'{it}.id' for it in names)}{self.pick(LIMITS)}"
        ordered = [
            f"select {one} k, {other}, a.id {rest} order by k {order}",
            f"select * {rest} order by {one} {order}",
        ]
        text = self.pick(
            [
                f"select {one}, {other}, {self.condition(names, 1)} {rest}",
                f"select *, {one} {rest}",
                f"select {one}, count({other}), count(*) {rest} group by {self.pick([one, '1', 'all'])}",
                f"select a.id, rank() over (partition by {one} order by a.id) {rest}",
                *ordered,
                f"select a.id, e::string, e > 1 from {source}, unnest(a.data:l) n(e) where {where}",
            ]
        )
        return f"with c as (select * from u) {text}", text in ordered


def answer(query, is_ordered):
    rows = [canonical([repr(value) for value in row]) for row in query.fetchall()]
    return query.schema.names, rows if is_ordered else Counter(rows)


@pytest.mark.filterwarnings("ignore::varlake.VarlakeWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_pushing_changes_no_answer(tables, seed):
    generator, answered, filtered = Generator(seed), 0, 0
    for text, is_ordered in (generator.query() for _ in range(QUERIES)):
        try:
            expected = answer(varlake.sql(text, tables=tables, pushdown=False), is_ordered)
        except varlake.DataError:
            continue  # A cast failed, on a row that pushing may skip.
        pushed = varlake.sql(text, tables=tables)
        assert answer(pushed, is_ordered) == expected, text
        answered += bool(expected[1])
        filtered += "\n  filter" in pushed.explain()
    assert min(answered, filtered) >= QUERIES // 5
