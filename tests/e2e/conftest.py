import os
from functools import cache
from unittest import mock

import pytest
from py4j.java_gateway import JavaPackage, JVMView

import s3_server
from needs import lacking
from s3_bucket import Bucket
from tools import peers
from tools.hudi_spark import HudiSpark
from tools.locations import SHARED_DATA

pytest.register_assert_rewrite("support", "orders", "modelled", "stored")

# Outside the fixture `bucket`, an s3:// path is refused before any host is asked.
os.environ |= {"AWS_ENDPOINT_URL_S3": "none", "AWS_EC2_METADATA_DISABLED": "true"}

# Most jobs are too short to repay the optimising compiler.
QUICK_JVM = (
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m -Xmn512m "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A JVM takes long to warm up, so the tests that need one share a process."""
    for item in items:
        for peer in ("java_hudi", "spark"):
            if peer in item.fixturenames:
                item.add_marker(pytest.mark.xdist_group(peer))
                break


@pytest.fixture(scope="session")
def shared_json():
    if not SHARED_DATA.is_dir():
        lacking(f"no test data in {SHARED_DATA}; set VARLAKE_SHARED")
    return SHARED_DATA / "json"


@pytest.fixture(scope="session")
def hudi_jar():
    if "VARLAKE_HUDI_JAR" not in os.environ:
        lacking("VARLAKE_HUDI_JAR does not name a Hudi bundle; ./dev test fetches one")
    return os.environ["VARLAKE_HUDI_JAR"]


@pytest.fixture(scope="session")
def java_hudi(hudi_jar, tmp_path_factory):
    server = HudiSpark(tmp_path_factory.mktemp("java-hudi"), threads=2, jvm=QUICK_JVM)
    yield server
    server.close()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    os.environ["SPARK_SUBMIT_OPTS"] = QUICK_JVM
    try:
        connector = peers.connector_settings()
    except (ImportError, FileNotFoundError):
        connector = {}  # Its own tests say that it is not built.
    quick = {
        # Many tests make tasks fail, and logging those takes longer than running them.
        "spark.log.level": "OFF",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.sql.ui.explainMode": "simple",
        # So that all sessions share the code that Spark generates.
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.sql.codegen.cache.maxEntries": "5000",
    }
    session = peers.start_spark(tmp_path_factory.mktemp("spark"), 2, others=connector | quick)
    # For each name of a package, py4j has the JVM search all of Spark's jars for such a class.
    for names in JVMView, JavaPackage:
        names.__getattr__ = cache(names.__getattr__)
    yield session
    session.stop()


@pytest.fixture(scope="session")
def s3_port(tmp_path_factory):
    with s3_server.minio(tmp_path_factory.mktemp("minio")) as port:
        yield port


@pytest.fixture
def bucket(s3_port):
    """A new one. The environment leads to it through its proxy."""
    with (
        s3_server.Proxy(s3_port) as proxy,
        mock.patch.dict(os.environ, s3_server.environment(proxy.server_port), clear=True),
    ):
        yield Bucket(s3_port, proxy)


@pytest.fixture
def duck():
    with peers.start_duckdb(threads=2) as connection:
        yield connection


@pytest.fixture
def table(tmp_path):
    return tmp_path / "table"
