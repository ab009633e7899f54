"""pip builds the wheel from source, and it works in a new environment with nothing of conda's."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tools.locations import CACHE, ROOT

PROGRAM = """
import ctypes, sys
if sys.argv[1] == "last":
    ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)
    import duckdb, pyarrow.parquet
import varlake, pyarrow.parquet, pathlib
rows = [{"id": 1, "at": "2024-07-01 12:00:00 Europe/Paris", "tags": [{"n": 1.5}]}]
varlake.write("lake/events", rows, key="id")
query = "select hour(data:at::timestamp), t:n from 'lake/events', unnest(data:tags) u(t)"
assert varlake.sql(query).fetchall() == [(10, 1.5)]
assert pyarrow.parquet.read_table(next(pathlib.Path("lake/events").glob("*.parquet"))).num_rows == 1
try:
    varlake.scan("lake/events", "data:tags::int").to_arrow()
except varlake.DataError:
    print(open("/proc/self/maps").read())
"""


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def foreign_python():
    """The machine's own, if it can serve: it shows that the wheel is not tied to conda's."""
    folders = [folder for folder in os.get_exec_path() if not Path(folder).is_relative_to(CACHE)]
    found = shutil.which("python3", path=os.pathsep.join(folders))
    probe = "import ensurepip, sys; assert sys.version_info >= (3, 11)"
    is_fit = found and subprocess.run([found, "-Ic", probe], capture_output=True).returncode == 0
    return found if is_fit else sys.executable


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    output_of(foreign_python(), "-m", "venv", folder, env=environment)
    # A clone takes a minute longer, as it links again what ccache gives it.
    source = f"git+{ROOT.as_uri()}" if "VARLAKE_INSTALL_FROM_GIT" in os.environ else ROOT
    output_of(folder / "bin/pip", "install", "--no-compile", source, env=environment)
    return folder / "bin"


def test_the_package_and_its_command_work_beside_pyarrow(installed, tmp_path):
    bare = {"cwd": tmp_path, "env": {"PATH": "/usr/bin:/bin"}}
    orders = "first", "last"
    mapped = "".join(output_of(installed / "python", "-c", PROGRAM, it, **bare) for it in orders)
    assert "/libarrow-varlake.so" in mapped
    assert "/libarrow.so" in mapped
    if not (installed / "python").resolve().is_relative_to(CACHE):
        assert str(CACHE) not in mapped

    command = installed / "varlake"
    output_of(command, "write", "lake/events", "-", input='{"id": 2}\n', **bare)
    query = "select sum(data:id::int) n from 'lake/events'"
    assert output_of(command, "sql", query, **bare) == '{"n":3}\n'
    (program,) = installed.parent.glob("lib/*/site-packages/varlake/_bin/varlake")
    assert str(CACHE) not in output_of("ldd", program, **bare)


def test_the_package_has_the_spark_connector_or_says_how_to_get_it(installed, tmp_path):
    command = installed / "python", "-Ic", "import varlake.spark as s; print(s.jar_path())"
    jar = Path(output_of(*command).strip())
    assert jar.is_relative_to(installed.parent)
    with zipfile.ZipFile(jar) as archive:
        names = {Path(name).name.partition(".so")[0] for name in archive.namelist()}
    assert {"VarlakeSource.class", "libvarlake_jni", "libarrow-varlake"} <= names
    shutil.move(jar, tmp_path)
    assert "./dev jar" in subprocess.run(command, capture_output=True, text=True).stderr


def test_the_command_leaves_the_systems_libcurl_its_own_openssl(installed, bucket, tmp_path):
    (program,) = installed.parent.glob("lib/*/site-packages/varlake/_bin/varlake")
    watched = os.environ | {"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": str(tmp_path / "log")}
    output_of(program, "write", bucket.url("table"), "-", input="{}", env=watched)
    bindings = "".join(log.read_text() for log in tmp_path.glob("log.*"))
    targets = re.findall(r"binding file \S+/lib(?:curl|ssl)\S* .* to (\S+)", bindings)
    assert targets
    assert not [target for target in targets if "libparquet" in target]
