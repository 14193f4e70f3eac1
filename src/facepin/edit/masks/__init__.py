"""Masks, from finding them to painting them.

`scan.py` gives each frame's masks. They may be stored in a masks file (`lines.py`, `file.py`) and
changed by `edits.py`. `keeping.py` settles what each frame is covered with, and `rendering.py`
writes the copy with `painting.py`.
"""
