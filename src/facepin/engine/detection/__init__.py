"""Finding boxes: the search network and its verifier."""
