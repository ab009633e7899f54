"""How ./dev sets up a machine that has no conda, against a stand-in release page on loopback."""

import hashlib
import shutil
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tools.locations import ROOT

SYSTEM_TOOLS = (
    "awk bash chmod curl cut dirname flock mkdir mv realpath rm sha256sum touch uname wget"
)
MICROMAMBA = b"""#!/bin/sh
echo "$*" >>"$VARLAKE_CACHE/calls"
echo chatter
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2"
[ ! -e "$VARLAKE_CACHE/fail" ]
"""


class Machine:
    def __init__(self, folder, url):
        self.cache, self.page = folder / "cache", folder / "page"
        for name in "cache", "page", "bin":
            (folder / name).mkdir()
        for tool in filter(shutil.which, SYSTEM_TOOLS.split()):
            (folder / "bin" / tool).symlink_to(shutil.which(tool))
        (self.page / "micromamba").write_bytes(MICROMAMBA)
        (self.page / "micromamba.sha256").write_text(hashlib.sha256(MICROMAMBA).hexdigest())
        self.environment = {
            "PATH": str(folder / "bin"),
            "VARLAKE_CACHE": self.cache,
            "VARLAKE_MICROMAMBA_URL": f"{url}/micromamba",
            "root": ROOT,
        }

    def start(self, step):
        command = ["bash", "-euc", f'source "$root/tools/setup.sh"; {step}']
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=self.environment, text=True, **pipes)

    def finish(self, process, status=0):
        output, errors = process.communicate(timeout=60)
        assert (process.returncode, output) == (status, ""), errors
        return errors

    def run(self, step, status=0):
        return self.finish(self.start(step), status)

    def calls(self):
        return (self.cache / "calls").read_text().splitlines()


@pytest.fixture
def machine(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "page")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield Machine(tmp_path, f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


def test_runs_at_once_install_once_and_later_runs_are_silent(machine):
    for process in [machine.start("need_toolchain") for _ in range(3)]:
        machine.finish(process)
    assert machine.run("need_toolchain") == ""
    (call,) = machine.calls()
    assert "--override-channels --channel conda-forge clangxx=" in call
    assert "nodefaults" not in call


def test_the_demo_adds_only_python(machine):
    machine.run("need_packages demo")
    assert machine.calls()[1].endswith("--freeze-installed python=3.12")


def test_an_unfinished_installation_is_done_again(machine):
    (machine.cache / "fail").touch()
    machine.run("need_toolchain", status=1)
    (machine.cache / "fail").unlink()
    machine.run("need_toolchain")
    assert len(machine.calls()) == 2


def test_a_download_with_another_checksum_is_never_run(machine):
    (machine.page / "micromamba").write_bytes(MICROMAMBA + b"\n")
    for _ in range(2):
        assert "does not match its published checksum" in machine.run("need_toolchain", status=1)
    assert not (machine.cache / "calls").exists()


def test_a_failed_download_says_what_to_do(machine):
    (machine.page / "micromamba").unlink()
    assert "install micromamba, mamba or conda" in machine.run("need_toolchain", status=1)
