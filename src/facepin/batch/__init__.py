"""Running one job over many files: here on every core, or on Ray.

A run over one photo takes milliseconds, so even hashlib, sqlite3 and tempfile load only when used.
"""
