"""Java Hudi on Spark 3.5, in a process of its own because this one has Spark 4.1."""

import json
import os
import subprocess
from decimal import Decimal
from pathlib import Path
from typing import Any

Rows = list[dict[str, Any]]
Options = dict[str, str]


class HudiError(Exception):
    """Spark or Hudi refused a request."""


class HudiSpark:
    """Rows come back as JSON does: binary as base64, and so a Variant as two base64 fields."""

    def __init__(self, scratch: Path, threads: int, memory: str = "2g", jvm: str = "") -> None:
        self.log = scratch / "spark.log"
        python = os.environ["VARLAKE_HUDI_PYTHON"]
        jars = ":".join(
            os.environ[name] for name in ("VARLAKE_HUDI_JAR", "VARLAKE_HUDI_CLIENT_JAR")
        )
        server = Path(__file__).with_name("hudi_spark_server.py")
        # Starting Spark 4.1 leaves its SPARK_ variables behind.
        environment = {name: text for name, text in os.environ.items() if "SPARK" not in name}
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [python, "-I", server, jars, scratch, str(threads), memory],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=scratch,
                env=environment | {"SPARK_SUBMIT_OPTS": jvm},
                text=True,
            )

    def close(self) -> None:
        self.process.communicate()

    def sql(self, statement: str) -> Rows:
        return _parse(self._ask(sql=statement))

    def read(self, table: Path, options: Options | None = None, schema: str | None = None) -> Rows:
        """Spark 3.5 has no Variant type, so a table with one needs a schema in DDL."""
        return _parse(self._ask(read=str(table), options=options or {}, schema=schema))

    def write(self, table: Path, source: Path, schema: str, options: Options) -> None:
        """Writes a JSON Lines file, read with a schema in DDL."""
        self._ask(write=str(table), source=str(source), schema=schema, options=options)

    def upsert_with_java_client(
        self, table: Path, schema: str, records: list[tuple[str, str, bytes]], options: Options
    ) -> None:
        """Takes each record's key, partition and Avro datum. Creates the table if need be."""
        encoded = [(key, partition, datum.hex()) for key, partition, datum in records]
        self._ask(client=str(table), schema=schema, records=encoded, options=options)

    def _ask(self, **request: Any) -> Any:
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        print(json.dumps(request), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            raise RuntimeError(f"Spark 3.5 has stopped; see {self.log}")
        reply = json.loads(line)
        if "error" in reply:
            raise HudiError(reply["error"])
        return reply["result"]


def _parse(lines: list[str]) -> Rows:
    return [json.loads(line, parse_float=Decimal) for line in lines]
