"""Output that lasts: the Parquet store, and folders of files."""
