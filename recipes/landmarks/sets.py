"""The labelled faces of a pack, split into those to learn from and those to validate on."""

from pathlib import Path

from recipes import arrays

HELD_OUT = {"300w-train": 64, "fairface": 256, "news": 192}  # the first faces of each


def labelled_faces(pack: Path) -> tuple[dict[str, arrays.Table], dict[str, arrays.Table]]:
    taught, held_out = {}, {}
    for path in sorted(pack.glob("faces/*.npz")):
        faces, count = arrays.load(path), HELD_OUT.get(path.stem, 0)
        taught[path.stem] = arrays.rows_of(faces, slice(count, None))
        if count:
            held_out[path.stem] = arrays.rows_of(faces, slice(count))
    return taught, held_out
