"""Running models: the two stages and the finder that joins them."""
