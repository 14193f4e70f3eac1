"""The detectors' networks, batches and losses."""
