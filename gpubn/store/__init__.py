"""The Parquet store: its manifest and parts, and how they are written, read and replaced."""
