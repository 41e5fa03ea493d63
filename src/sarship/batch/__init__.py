"""Many scenes: workers, stored results, merging, and the register of fixed structures."""
