"""Three other readers of Hudi tables. Each gives rows as `stored.decoded` does."""

import json
import subprocess
from base64 import b64decode
from dataclasses import dataclass
from pathlib import Path

import pyspark
from hudi import HudiTableBuilder

from stored import arrow_rows, decoded
from tools.hudi_spark import HudiError

META_COLUMNS = ["commit_time", "commit_seqno", "record_key", "partition_path", "file_name"]


def read_with_hudi_rs(table, options=None):
    batches = HudiTableBuilder.from_base_uri(str(table)).build().read(options)
    return [row for batch in batches for row in arrow_rows(batch)]


def read_with_spark(java_hudi, table, schema=None, options=None):
    """Spark 3.5 opens a table that has Variants only with a schema that calls them structs."""
    if schema is not None:
        schema = schema.replace("variant", "struct<metadata: binary, value: binary>")
        schema = "".join(f"_hoodie_{name} string, " for name in META_COLUMNS) + schema
    return decoded(java_hudi.read(table, options, schema), b64decode)


def latin1(text):
    return text.encode("latin-1")


@dataclass
class JavaOutput:
    columns: set

    def records(self, table):
        error = Path(f"{table}.jsonl.error")
        if error.exists():
            raise HudiError(error.read_text())
        return [json.loads(line) for line in Path(f"{table}.jsonl").read_bytes().splitlines()]

    def rows(self, table):
        return decoded(self.records(table), latin1)


def read_with_java(jar, tables):
    """Hudi's engine-free reader. Spark 4.1's jars provide Hadoop, Avro and Parquet 1.16."""
    class_path = f"{Path(pyspark.__file__).parent}/jars/*:{jar}"
    program = Path(__file__).with_name("ReadHudiTable.java")
    command = ["java", "-Djol.skipHotspotSAAttach=true", "-XX:TieredStopAtLevel=1"]
    command += ["-cp", class_path, program]
    command += [name for table in tables for name in (table, f"{table}.jsonl")]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return JavaOutput(set(result.stdout.splitlines()))
