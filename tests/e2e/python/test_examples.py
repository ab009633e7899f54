"""Runs the examples of the README and of docs/. docs/development.md has the rules."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from support import run
from tools import datasets
from tools.locations import ROOT, VARLAKE

BLOCK = re.compile(
    r"^<!-- setup\n(?P<setup>.*?)^-->$"
    r"|^(?P<skip><!-- not run: [^\n]+ -->\n)?```(?P<language>\w*)\n(?P<code>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)
NOT_PROGRAMS = {"text", "json"}
# The other commands of ./dev build or run these tests, or have tests of their own.
DEV = f"""#!/bin/bash
case $1 in
  varlake | python) exec "$@" ;;
  *) {shlex.quote(str(ROOT / "dev"))} help | grep -q "^  $1 " ;;
esac
"""


def examples_of(page):
    for block in BLOCK.finditer(page.read_text()):
        if block["setup"]:
            yield "sh", block["setup"]
        elif not block["skip"] and block["language"] not in NOT_PROGRAMS:
            yield block["language"], block["code"]


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if any(examples_of(page))
]


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """The folder that each page's examples start in."""
    folder = tmp_path_factory.mktemp("start")
    (folder / "in").mkdir()
    shutil.copy(datasets.events(1000), folder / "events.jsonl")
    for name, source in ("day1", datasets.events(1000)), ("day2", datasets.updates(1000)):
        for place in folder, folder / "in":
            (place / f"{name}.jsonl.gz").write_bytes(gzip.compress(source.read_bytes()))
    run("convert", folder / "events.jsonl", folder / "events.parquet")
    run("write", folder / "lake/events", folder / "day1.jsonl.gz", *datasets.EVENT_KEY)
    (folder / "dev").write_text(DEV)
    (folder / "dev").chmod(0o755)
    return folder


def compile_command(code):
    """Compiles as the C++ example is compiled, with an array of Variants at hand."""
    headers = "".join(
        f'#include "{header}"\n' for header in sorted(ROOT.glob("include/varlake/*.h"))
    )
    headers += "#include <arrow/api.h>\n"
    body = f"arrow::Status Example(const arrow::Array* column) {{ {{\n{code}}}\nreturn {{}};\n}}"
    include = shlex.quote(str(ROOT / "include"))
    return f"clang++ -std=c++20 -fsyntax-only -I{include} -xc++ - <<'END'\n{headers}{body}\nEND"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, start, tmp_path):
    folder = shutil.copytree(start, tmp_path / "page")
    environment = os.environ | {"PATH": f"{VARLAKE.parent}{os.pathsep}{os.environ['PATH']}"}
    # One program, so that the blocks of Python share their variables.
    program = ["import subprocess"]
    for language, code in examples_of(page):
        assert language in ("sh", "python", "cpp"), f"no way to run {language!r}:\n{code}"
        script = compile_command(code) if language == "cpp" else code
        shell = f"if subprocess.call(['bash', '-euxo', 'pipefail', '-c', {script!r}]): exit(1)"
        program.append(code if language == "python" else shell)
    (tmp_path / "examples.py").write_text("\n".join(program))
    command = [sys.executable, tmp_path / "examples.py"]
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    result = subprocess.run(command, cwd=folder, env=environment, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stderr[-3000:]
