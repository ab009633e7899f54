"""Java Hudi on Spark 3.5, answering one JSON request a line. `hudi_spark.py` is the client.

Usage: hudi_spark_server.py CLASS_PATH SCRATCH THREADS MEMORY
"""

import json
import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

# The timeline server would listen on every interface, and Varlake keeps no metadata table.
HUDI_DEFAULTS = """\
hoodie.embed.timeline.server=false
hoodie.write.markers.type=DIRECT
hoodie.metadata.enable=false
hoodie.datasource.meta.sync.enable=false
"""


def start(class_path: str, scratch: Path, threads: str, memory: str) -> SparkSession:
    (scratch / "hudi-defaults.conf").write_text(HUDI_DEFAULTS)
    os.environ |= {
        "HUDI_CONF_DIR": str(scratch),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    settings: dict[str, bool | float | int | str | None] = {
        "spark.master": f"local[{threads}]",
        "spark.default.parallelism": threads,
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraClassPath": class_path,
        "spark.driver.extraJavaOptions": "-Djol.skipHotspotSAAttach=true -Duser.timezone=UTC",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": memory,
        "spark.kryo.registrator": "org.apache.spark.HoodieSparkKryoRegistrar",
        "spark.local.dir": str(scratch / "local"),
        "spark.log.level": "ERROR",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.hudi.catalog.HoodieCatalog",
        "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
        "spark.sql.jsonGenerator.ignoreNullFields": False,
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": threads,
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def rows(frame: DataFrame) -> list[str]:
    if not frame.columns:
        return []
    return [row[0] for row in frame.selectExpr("to_json(struct(*))").collect()]


def use_java_client(jvm: Any, request: dict[str, Any]) -> None:
    """Hudi's engine-free client, which unlike Spark 3.5 can write and merge Variants."""
    hudi, table = jvm.org.apache.hudi, request["client"]
    storage = hudi.storage.hadoop.HadoopStorageConfiguration(True)
    properties = jvm.java.util.Properties()
    for name, value in request["options"].items():
        properties.setProperty(name, value)
    meta_client = hudi.common.table.HoodieTableMetaClient
    if not Path(table).exists():
        meta_client.newTableBuilder().fromProperties(properties).initTable(storage, table)
    stored = meta_client.builder().setConf(storage).setBasePath(table).build().getTableConfig()
    config = (
        hudi.config.HoodieWriteConfig.newBuilder()
        .withEngineType(hudi.common.engine.EngineType.JAVA)
        .withProperties(stored.getProps())
        .withProperties(properties)
        .withPath(table)
        .withSchema(request["schema"])
        .build()
    )
    schema = jvm.org.apache.avro.Schema.Parser().parse(request["schema"])
    records = jvm.java.util.ArrayList()
    for key, partition, datum in request["records"]:
        record = hudi.avro.HoodieAvroUtils.bytesToAvro(bytes.fromhex(datum), schema)
        place = hudi.common.model.HoodieKey(key, partition)
        records.add(hudi.common.model.HoodieAvroIndexedRecord(place, record))
    engine = hudi.client.common.HoodieJavaEngineContext(storage)
    with closing(hudi.client.HoodieJavaWriteClient(engine, config)) as client:
        instant = client.startCommit()
        statuses = client.upsert(records, instant)
        for status in statuses:
            if status.hasErrors():
                raise RuntimeError(status.getErrors().toString())
        client.commit(instant, statuses)


def answer(spark: SparkSession, request: dict[str, Any]) -> Any:
    if "sql" in request:
        return rows(spark.sql(request["sql"]))
    schema, options = request["schema"], request["options"]
    if "read" in request:
        return rows(spark.read.load(request["read"], "hudi", schema, **options))
    if "write" in request:
        source = spark.read.json(request["source"], schema)
        source.write.save(request["write"], "hudi", "append", **options)
    else:
        use_java_client(spark._jvm, request)
    return None


def main() -> None:
    # The JVM inherits standard output and prints to it.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    class_path, scratch, threads, memory = sys.argv[1:]
    spark = start(class_path, Path(scratch), threads, memory)
    for line in sys.stdin:
        try:
            reply = {"result": answer(spark, json.loads(line))}
        except Exception as error:
            print(error, file=sys.stderr, flush=True)
            causes = [line for line in str(error).splitlines() if not line.startswith("\t")]
            reply = {"error": "\n".join(causes)}
        print(json.dumps(reply), file=replies, flush=True)
    spark.stop()


if __name__ == "__main__":
    main()
