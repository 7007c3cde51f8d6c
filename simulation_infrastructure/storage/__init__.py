"""Stored runs: a folder with a JSON manifest and Parquet rows."""
