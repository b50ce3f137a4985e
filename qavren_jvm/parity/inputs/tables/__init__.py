"""The rows of Parquet, CSV, pandas and Arrow tables as feeds."""
