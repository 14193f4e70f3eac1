"""Running one job over many files: here on every core, or on Ray."""
