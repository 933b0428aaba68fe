"""Times the shipped code through its public interfaces."""
