"""What a user brings, as one `Scene`: pixels, their units, and where they lie."""
