"""Tables whose base files are Vortex. The model test and the nested matrix run on them too."""

import pytest
import vortex

import nested
import stored
from modelled import BY_P, Modelled, assert_rows
from support import run, snapshot


def vortex_table(path, *flags):
    table = Modelled(path, "--base-format", "vortex", *flags)
    table.write([nested.row(key, 1) for key in range(200)])
    return table


@pytest.mark.parametrize("kind", ["cow", "mor"])
def test_later_commits_stay_vortex_and_the_reference_reads_them(table, kind):
    table = vortex_table(table, "--type", kind, *BY_P)
    table.write([nested.row(key, 2) for key in range(150, 260)])
    table.delete(range(0, 200, 7))
    instant = table.rewrite("cluster", "--by", "id")
    run("clean", table.path, "--retain-commits", 1)
    table.check()

    files = stored.written_by(table.path, instant, "base")
    assert {file.suffix for file in files} == {".vortex"}
    assert not [file for file in stored.data_files(table.path) if file.suffix == ".parquet"]
    read = [vortex.open(str(file)).to_arrow().read_all() for file in files]
    assert_rows([row for rows in read for row in stored.arrow_rows(rows)], table.rows.values())
    for file, rows in zip(files, read, strict=True):
        assert set(rows["_hoodie_file_name"].to_pylist()) == {file.name}
    properties = (table.path / ".hoodie/hoodie.properties").read_text()
    assert "hoodie.table.base.file.format=VORTEX\n" in properties


def test_a_new_table_says_that_hudi_cannot_read_it(table):
    told = run("write", table, "-", "--base-format", "vortex", stdin=b'{"id":1}').stderr
    assert "no released version of Hudi" in told
    assert "--shredding off" not in told


def test_the_base_format_cannot_change(table):
    vortex_table(table)
    before = snapshot(table)
    refusal = run(
        "write", table, "-", "--base-format", "parquet", stdin=b'{"id":1,"ts":3}', status=2
    )
    assert 'the base format "vortex", which cannot become "parquet"' in refusal.stderr.replace(
        "'", '"'
    )
    assert snapshot(table) == before


def test_a_pin_that_no_base_file_could_have_is_refused(table):
    run("write", table, "-", "--base-format", "vortex", stdin=b'{"a":1}')
    before, pin = snapshot(table), ".".join("a" * 25) + "::bigint"
    for command in ("write", table, "-"), ("paths", table):
        assert "at most 24 levels" in run(*command, "--pin", pin, stdin=b"{}", status=2).stderr
    assert snapshot(table) == before


def test_compaction_rewrites_a_base_file_only_for_another_layout(table):
    table = vortex_table(table, "--shredding", "k string")
    run("compact", table.path, "--shredding", "k string")
    assert len(stored.data_files(table.path)) == 1
    table.rewrite("compact", "--shredding", "n bigint")
    assert len(stored.data_files(table.path)) == 2
    table.check()
