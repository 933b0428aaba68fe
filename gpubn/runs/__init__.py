"""From options to batches: the plan, its memory and time, and the workers that carry it out."""
