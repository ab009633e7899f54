import os

import pytest

from tools import peers
from tools.locations import SHARED_DATA

pytest.register_assert_rewrite("support", "orders")


def lacking(message):
    (pytest.fail if "CI" in os.environ else pytest.skip)(message)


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
def spark(tmp_path_factory):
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
