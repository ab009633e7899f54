"""SQL on DuckDB, over Varlake's scans. docs/sql.md describes what is pushed into them."""
