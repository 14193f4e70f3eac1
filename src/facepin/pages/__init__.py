"""The pages that open in a browser, and their local server."""
