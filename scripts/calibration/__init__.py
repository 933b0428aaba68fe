"""Evidence that the default steps are enough."""
