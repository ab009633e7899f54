"""What the tests of the Spark connector share."""

import os
import re
from decimal import localcontext
from functools import cache

import pyspark
from py4j.protocol import Py4JJavaError
from pyspark.errors.exceptions.captured import CapturedException
from pyspark.sql import Row
from pyspark.sql.types import VariantVal

from needs import lacking
from support import EXACT

SPARK = tuple(map(int, pyspark.__version__.split(".")[:2]))
#: Every combination, where the usual run takes them in turn.
THOROUGH = os.environ.get("VARLAKE_SPARK_THOROUGH") == "1"

EXTENSION = "spark.varlake.parquet.enabled"
PUSH = "spark.sql.variant.pushVariantIntoScan"
VECTORIZED = "spark.sql.parquet.enableVectorizedReader"
ZONE = "spark.sql.session.timeZone"

#: In Thrift: the last field of a schema element, in either form of its header, which has field 16,
#: which has version 1.
VARIANT_ANNOTATION = re.compile(
    rb"(?:[\x1c\x2c\x3c\x4c\x5c]|\x0c\x14)\x0c\x20\x13\x01\x00\x00(?=\x00)"
)


def session(spark, settings=None):
    """One that shares the JVM, and has Varlake read Parquet unless the settings say otherwise."""
    if not spark.conf.get("spark.jars", None):
        lacking("the Spark connector is not built; ./dev test builds it")
    # Spark 4.0 has the second and third off.
    usual = {EXTENSION: True, PUSH: True, "spark.sql.variant.allowReadingShredded": True}
    return _session(spark, tuple((usual | (settings or {})).items()))


@cache
def _session(spark, settings):
    new = spark.newSession()
    for name, value in settings:
        new.conf.set(name, value)
    new.conf.set("spark.sql.adaptive.enabled", False)
    new.conf.set("spark.sql.maxMetadataStringLength", 10_000)
    return new


def load(spark, path, **options):
    return spark.read.format("varlake").options(**options).load(str(path))


def by_extension(spark, path, schema=None):
    return (spark.read.schema(schema) if schema else spark.read).parquet(str(path))


def by_source(spark, path, schema=None):
    return (spark.read.schema(schema) if schema else spark.read).format("varlake").load(str(path))


def for_sparks_reader(file, folder):
    """Spark 4.0 cannot open a file that has the VARIANT annotation, so it gets a copy without."""
    if SPARK >= (4, 1) or file.is_dir():
        return file
    content = file.read_bytes()
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    footer = VARIANT_ANNOTATION.sub(b"", content[start:-8])
    copy = folder / f"unmarked-{file.name}"
    copy.write_bytes(content[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    return copy


def plan(frame):
    return frame._jdf.queryExecution().executedPlan().toString()


def scan_of(frame):
    """The plan's one scan, with nothing cut short."""
    scan = frame._jdf.queryExecution().sparkPlan().collectLeaves().head()
    return scan.nodeName() + " " + scan.schema().catalogString()


def is_ours(frame):
    return "varlake" in scan_of(frame).lower()


def error_class(error):
    """The innermost that has one, as a scan wraps errors in FAILED_READ_FILE."""
    cause = error._origin if isinstance(error, CapturedException) else error.java_exception
    names = []
    while cause is not None:
        name = cause.getClass().getSimpleName()
        found = re.match(r"\[([A-Z_]+)[].]", cause.getMessage() or "")
        names += [found[1]] if found else [name] if name == "NullPointerException" else []
        cause = cause.getCause()
    return names[-1] if names else str(error)


def outcome(make_frame):
    """The rows, with Variants as their bytes, or else the class of the error."""
    try:
        return [convert(row, lambda v: (v.metadata, v.value)) for row in make_frame().collect()]
    except (CapturedException, Py4JJavaError) as error:
        return error_class(error)


def convert(value, variant):
    if isinstance(value, VariantVal):
        return variant(value)
    if isinstance(value, Row):
        members = zip(value.__fields__, value, strict=True)
        return {name: convert(member, variant) for name, member in members if member is not None}
    if isinstance(value, dict):
        return {key: convert(member, variant) for key, member in value.items()}
    if isinstance(value, list):
        return [convert(element, variant) for element in value]
    return "NaN" if value != value else value


def documents(frame):
    """In the form of nested.py, where a member that is SQL NULL is absent."""
    with localcontext(EXACT):
        return [convert(row, VariantVal.toPython) for row in frame.collect()]
