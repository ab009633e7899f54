"""The connector for Apache Spark 4.

spark = SparkSession.builder.config("spark.jars", varlake.spark.jar_path()).getOrCreate()
spark.read.format("varlake").load("lake/events")
"""

import os
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from varlake import _native
from varlake._keywords import named
from varlake.errors import NotFoundError, UnsupportedError
from varlake.options import StorageOptions

__all__ = ["PARQUET_EXTENSION", "compact", "jar_path"]

#: For `spark.sql.extensions`: Varlake then reads the Parquet files that have Variants.
PARQUET_EXTENSION = "io.varlake.spark.ParquetExtension"

_SPARK_VERSIONS = ("4.0", "4.1", "4.2")


def jar_path() -> str:
    """The jar for the installed PySpark, for `spark.jars`. It carries its native libraries."""
    try:
        installed = version("pyspark")
    except PackageNotFoundError:
        installed = None  # As under spark-submit, which brings its own.
    if installed and ".".join(installed.split(".")[:2]) not in _SPARK_VERSIONS:
        raise UnsupportedError(
            f"the connector is for Spark {', '.join(_SPARK_VERSIONS)}, but PySpark is {installed}"
        )
    jar = Path(__file__).with_name("_jars") / f"varlake-spark_2.13-{_native.version}.jar"
    if not jar.exists():
        raise NotFoundError(
            "this installation was built without the Spark connector. Install it again where Maven "
            "can download, with VARLAKE_WITHOUT_SPARK unset; or run './dev jar' in a checkout"
        )
    return str(jar)


def compact(
    spark: Any,
    table: str | os.PathLike[str],
    *,
    storage_options: StorageOptions = None,
    **options: str | int,
) -> None:
    """Merges each file group's logs into a new base file, on the executors of a SparkSession.

    The options are `shredding`, and `threads` and `memory_limit` for each task.
    """
    texts = {name: str(value) for name, value in options.items()}
    texts.update(named({"storage_options": storage_options}))
    spark._jvm.io.varlake.spark.Writes.compact(spark._jsparkSession, os.fspath(table), texts)
