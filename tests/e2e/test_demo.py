import os
import subprocess
import sys

import pytest

from support import write_jsonl
from tools.locations import ROOT


def demo(folder, *arguments):
    command = [sys.executable, "-m", "tools.demo", "--folder", folder, *arguments]
    environment = {**os.environ, "VARLAKE_CACHE": str(folder)}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def test_generated_events(tmp_path):
    result = demo(tmp_path, "--rows", "100")
    assert "0 inserted, 90 updated, 10 stale" in result.stderr
    assert '"id":10,' in result.stdout


@pytest.mark.parametrize(
    ("documents", "shown"),
    [
        ([{"a b": {"é": "it's \\ so"}}] * 500 + [{"a b": {"é": []}}], "it's"),
        ([{"x": {"id": 71}, "y": {"id": 72}, "select": True, "": 1}], "71"),
        ([{"n": 71}] * 500 + [{"n": "many"}], "71"),
        ([71, 71, 72], "71"),
        ([[1], {"a": None}], "no strings"),
        ([], "no strings"),
    ],
)
def test_any_file(tmp_path, documents, shown):
    output = demo(tmp_path, write_jsonl(tmp_path / "in.jsonl", documents)).stdout
    filtered = output.split("# Filter")[-1].split("# See")[0]
    assert shown in "".join(line for line in filtered.splitlines() if not line.startswith("$"))
