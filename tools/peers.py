"""Spark and DuckDB, set up to stay on this machine."""

import os
import sys
from importlib import import_module
from pathlib import Path

import duckdb
from pyspark.sql import SparkSession


def connector_settings() -> dict[str, str]:
    """Parquet stays with Spark's own reader until a session asks for Varlake's."""
    connector = import_module("varlake.spark")  # The other peers do without the package.
    return {
        "spark.jars": connector.jar_path(),
        "spark.sql.extensions": connector.PARQUET_EXTENSION,
        "spark.varlake.parquet.enabled": "false",
    }


def start_spark(
    scratch: Path, threads: int, memory: str = "2g", others: dict[str, str] | None = None
) -> SparkSession:
    os.environ |= {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    settings: dict[str, bool | float | int | str | None] = {
        "spark.master": f"local[{threads}]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": memory,
        "spark.local.dir": str(scratch / "local"),
        "spark.log.level": "ERROR",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.caseSensitive": True,
        "spark.sql.parquet.compression.codec": "zstd",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": threads,
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        **(others or {}),
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def start_duckdb(threads: int) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "threads": threads,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
    )
    connection.execute("set enable_progress_bar = false")
    return connection
