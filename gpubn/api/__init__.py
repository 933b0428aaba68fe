"""The public calls: a file for each command, named for it."""
