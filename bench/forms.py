"""Loading the events in other forms than JSON Lines."""

import json
from collections.abc import Iterator
from itertools import islice

from bench.report import Comparison, Row
from bench.systems import Bench, check_agreement

# Enough to hide the start of the process. Each form is a file of its own.
MOST_ROWS = 300_000


def forms(bench: Bench) -> Iterator[Row]:
    with bench.events.open() as events:
        lines = [line.rstrip() for line in islice(events, MOST_ROWS)]
    envelope = '{"op":"c","source":{"connector":"postgresql","lsn":%d},"after":%s}'
    pretty = (json.dumps(json.loads(line), indent=2) for line in lines)
    texts = {
        "JSON Lines": ("\n".join(lines), []),
        "one array": ("[" + ",".join(lines) + "]", []),
        "pretty-printed documents": ("\n".join(pretty), []),
        "Debezium events": (
            "\n".join(envelope % numbered for numbered in enumerate(lines)),
            ["--format", "debezium"],
        ),
    }
    times: dict[str, list[float]] = {name: [] for name in texts}
    for name, (text, _) in texts.items():
        (bench.scratch / f"{name}.json").write_text(text)
    for _ in range(bench.repeats):
        for name, (_, flags) in texts.items():
            table, source = bench.empty("form"), bench.scratch / f"{name}.json"
            times[name].append(bench.write(table, source, "--key", "id", *flags).cpu)
            ids = sorted(bench.column(table, "data:id::bigint"))
            check_agreement(
                f"the keys of {name}", varlake=ids == list(range(len(lines))), input=True
            )
    clean = times.pop("JSON Lines")
    for name, cpu in times.items():
        yield Comparison(f"Load {name}, CPU time", "s", cpu, "JSON Lines", clean).cost()
