"""Where random numbers come from, and the constants that decide what a seed gives."""
