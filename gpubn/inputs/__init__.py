"""What users bring, turned once into checked arrays. Nothing else asks what type it was given."""
