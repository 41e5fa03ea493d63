"""AIS reports: reading them, following each vessel to the time of the image, and matching."""
