"""Which graphs to draw, and by what method. No device is involved."""
