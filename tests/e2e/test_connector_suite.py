"""Spark's own VariantShreddingSuite, as published, with Varlake as its Parquet reader."""

import os
import re
import subprocess
from pathlib import Path

import pyspark
import pytest

from tools import peers

LOGGING = """
rootLogger.level = off
rootLogger.appenderRef.out.ref = out
appender.out.type = Console
appender.out.name = out
logger.varlake.name = io.varlake.spark
logger.varlake.level = info
"""
OPENED = (
    "java.lang",
    "java.lang.invoke",
    "java.net",
    "java.nio",
    "java.util",
    "sun.nio.ch",
    "sun.util.calendar",
)


@pytest.mark.skipif("VARLAKE_SPARK_SUITE" not in os.environ, reason="./dev test-spark fetches it")
def test_variant_shredding_suite(tmp_path):
    settings = peers.connector_settings()
    jars = Path(pyspark.__file__).with_name("jars"), os.environ["VARLAKE_SPARK_SUITE"]
    (tmp_path / "log4j2.properties").write_text(LOGGING)
    command = [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "-Xmx3g",
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED),
        f"-Djava.io.tmpdir={tmp_path}",
        "-Dlog4j2.configurationFile=log4j2.properties",
        "-Dspark.ui.enabled=false",
        "-Dspark.driver.host=127.0.0.1",
        f"-Dspark.sql.extensions={settings['spark.sql.extensions']}",
        f"--class-path={jars[0]}/*:{jars[1]}/*:{settings['spark.jars']}",
        *("org.scalatest.tools.Runner", "-oW", "-s", "org.apache.spark.sql.VariantShreddingSuite"),
    ]
    environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    output = re.sub(r"Varlake reads .*\n", "", result.stdout) + result.stderr
    assert result.returncode == 0, output
    passed = int(re.search(r"Tests: succeeded (\d+), failed 0, canceled 0, ignored 0", output)[1])
    print(f"{passed} tests, {result.stdout.count('Varlake reads')} scans")
    assert result.stdout.count("Varlake reads") >= passed > 0
    assert "Spark's own reader keeps" not in output
