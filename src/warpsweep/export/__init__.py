"""The results as TSV, SQLite, CSV, JSON and DataFrames."""
