"""The page on which masks are looked through and mended."""
