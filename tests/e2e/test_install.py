"""A project of its own finds, links and runs the installed library."""

import re
import subprocess

import pytest

from support import write_jsonl
from tools.locations import ROOT, VARLAKE

BUILD = VARLAKE.parent.parent


def output_of(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_setting(name):
    return re.search(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_the_examples_build_and_run_against_the_installed_copy(prefix, tmp_path, table):
    build = tmp_path / "build"
    settings = [
        f"-DCMAKE_PREFIX_PATH={prefix};{build_setting('CMAKE_PREFIX_PATH')}",
        f"-DCMAKE_C_COMPILER={build_setting('CMAKE_CXX_COMPILER').removesuffix('++')}",
        f"-DCMAKE_CXX_COMPILER={build_setting('CMAKE_CXX_COMPILER')}",
    ]
    output_of("cmake", "-GNinja", "-S", ROOT / "examples", "-B", build, *settings)
    output_of("cmake", "--build", build)
    rows = [{"id": 1, "user": {"name": "old"}}, {"id": 1, "user": {"name": "new"}}]
    source = write_jsonl(tmp_path / "in.jsonl", rows)
    assert output_of(build / "upsert_and_scan", table, source) == "1 inserted, 1 updated\nnew\n"
    assert output_of(build / "upsert_and_scan_c", table, source) == "0 inserted, 2 updated\nnew\n"
    assert output_of(prefix / "bin/varlake", "scan", table, "--select", "id") == '{"id":1}\n'


def test_the_library_exports_only_what_its_headers_declare(prefix):
    (library,) = prefix.glob("lib*/libvarlake.so")
    symbols = output_of("nm", "--dynamic", "--defined-only", "--demangle", library)
    exported = set(re.findall(r"^\w+ \w varlake::(\w+)", symbols, re.M))
    headers = "".join(header.read_text() for header in prefix.glob("include/varlake/*.h"))
    assert {"Write", "Scan"} <= exported <= set(re.findall(r"\w+", headers))
    in_c = set(re.findall(r"^\w+ T (varlake_\w+)$", symbols, re.M))
    assert in_c == set(re.findall(r"\b(varlake_\w+)\(", headers))
