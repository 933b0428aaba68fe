"""Writing and reading networks."""
