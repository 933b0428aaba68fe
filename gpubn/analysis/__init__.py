"""Questions about a batch, written once for both backends: arrays in, arrays out."""
