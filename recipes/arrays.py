"""Tables of parallel arrays, one of which may hold encoded pictures."""

from pathlib import Path

import cv2
import numpy as np

Table = dict[str, np.ndarray]


def stacked(rows: list[dict]) -> Table:
    kinds = {name: object if name == "jpeg" else None for name in rows[0]}
    return {name: np.array([row[name] for row in rows], kind) for name, kind in kinds.items()}


def joined(tables: list[Table]) -> Table:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def rows_of(table: Table, index) -> Table:
    return {name: values[index] for name, values in table.items()}


def save(path: Path, table: Table) -> None:
    arrays = dict(table)
    if (pictures := arrays.pop("jpeg", None)) is not None:
        arrays["jpeg_bytes"] = np.frombuffer(b"".join(pictures), np.uint8)
        arrays["jpeg_ends"] = np.cumsum([len(picture) for picture in pictures])
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, **arrays)


def load(path: Path) -> Table:
    table = dict(np.load(path))
    if "jpeg_bytes" in table:
        parts = np.split(table.pop("jpeg_bytes"), table.pop("jpeg_ends")[:-1])
        table["jpeg"] = np.array([part.tobytes() for part in parts], object)
    return table


def encoded(rgb: np.ndarray, quality: int) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    options = cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1
    return cv2.imencode(".jpg", bgr, options)[1].tobytes()


def decoded(jpeg: bytes) -> np.ndarray:
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
