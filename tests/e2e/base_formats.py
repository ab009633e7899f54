"""Runs a table test once for each base format."""

import pytest

import support


@pytest.fixture(params=["parquet", "vortex"])
def base_format(request, monkeypatch, tmp_path):
    """Each `write` of the test gets `--base-format`."""
    monkeypatch.setattr(support, "WRITE_FLAGS", ("--base-format", request.param))
    yield request.param
    tables = [folder.parent for folder in tmp_path.rglob(".hoodie")]
    suffixes = {file.suffix for table in tables for file in support.base_files(table)}
    assert suffixes == {f".{request.param}"}
