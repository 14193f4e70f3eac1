"""The pages that open in a browser.

`server.py` serves any of them on this computer, behind the checks in `guard.py`, together with the
scripts and styles in `static/` that they share. A page is a package with its endpoints and a
`static/` of its own.
"""
