"""Which probability tables to draw, how large they will be, and how a batch holds them."""
