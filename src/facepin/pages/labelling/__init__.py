"""The labelling page and its local server."""
