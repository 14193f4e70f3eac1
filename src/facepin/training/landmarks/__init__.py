"""The landmarkers' networks, batches and losses."""
