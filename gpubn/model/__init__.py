"""`Network` and `Networks`, their names, and the record of where they came from."""
