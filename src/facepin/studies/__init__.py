"""The papers' experiments. They need the `all` extra."""
