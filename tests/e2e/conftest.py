import os

import pytest

from needs import lacking
from tools import peers
from tools.hudi_spark import HudiSpark
from tools.locations import SHARED_DATA

pytest.register_assert_rewrite("support", "orders", "modelled", "stored")

# Most jobs are too short to repay the optimising compiler.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m"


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
    session = peers.start_spark(tmp_path_factory.mktemp("spark"), threads=2)
    yield session
    session.stop()


@pytest.fixture
def duck():
    with peers.start_duckdb(threads=2) as connection:
        yield connection


@pytest.fixture
def table(tmp_path):
    return tmp_path / "table"
