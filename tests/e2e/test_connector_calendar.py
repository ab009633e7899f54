"""Dates that Spark would move from the legacy calendar are refused, and all others are read."""

import pytest

from connector import by_extension, by_source, session


@pytest.mark.parametrize("way", [by_extension, by_source])
def test_old_dates_in_the_legacy_calendar_are_refused(spark, tmp_path, way):
    legacy = session(spark, {"spark.sql.parquet.datetimeRebaseModeInWrite": "LEGACY"})
    columns = "date '1000-01-01' old, array(date '1582-10-15') new, parse_json('1') v"
    legacy.sql(f"select {columns}").write.parquet(str(tmp_path / "old"))
    frame = way(session(spark), tmp_path / "old")
    assert tuple(frame.selectExpr("string(new)", "int(v)").collect()[0]) == ("[1582-10-15]", 1)
    with pytest.raises(Exception, match="legacy calendar"):
        frame.where("old = date '1000-01-01'").collect()


def test_a_date_is_sound_where_only_int96_is_in_the_legacy_calendar(spark, tmp_path):
    legacy = session(spark, {"spark.sql.parquet.int96RebaseModeInWrite": "LEGACY"})
    columns = "date '0001-01-01' day, timestamp '1000-01-01' at"
    legacy.sql(f"select {columns}").write.parquet(str(tmp_path / "old"))
    frame = by_source(session(spark), tmp_path / "old")
    assert frame.selectExpr("string(day)").first()[0] == "0001-01-01"
    with pytest.raises(Exception, match="legacy calendar"):
        frame.collect()


@pytest.mark.parametrize("kind", ["date", "timestamp"])
def test_old_shredded_dates_are_refused(spark, tmp_path, kind):
    settings = {
        "spark.sql.parquet.datetimeRebaseModeInWrite": "LEGACY",
        "spark.sql.variant.writeShredding.enabled": True,
        "spark.sql.variant.forceShreddingSchemaForTest": f"at {kind}",
    }
    for year in 1000, 2000:
        value = f"to_variant_object(named_struct('at', {kind} '{year}-01-01')) v"
        session(spark, settings).sql(f"select {value}").write.parquet(str(tmp_path / str(year)))
    path = "string(variant_get(v, '$.at', 'date'))"
    for way in by_extension, by_source:
        old, new = (way(session(spark), tmp_path / year, "v variant") for year in ("1000", "2000"))
        assert new.selectExpr(path).collect()[0][0] == "2000-01-01"
        for frame in old, old.selectExpr(path):
            with pytest.raises(Exception, match="legacy calendar"):
                frame.collect()
