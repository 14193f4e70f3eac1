"""An evaluation's figures, as data and as tables. Rates and errors are in percent."""

import math
from typing import Any, NamedTuple

from facepin.evaluation.boxes import LEAST_OVERLAP
from facepin.evaluation.landmarks import FAILURE
from facepin.evaluation.scoring import NORMS, Evaluation

_SETTINGS = ("labels", "pictures", "found", "detector", "landmarker", "min_face", "threshold")
_POINTS_ON_SCREEN = 20


class Table(NamedTuple):
    """Its `str` is for a terminal: the first column to the left, and the others to the right."""

    title: str
    header: list[str]
    rows: list[list[str]]

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        name_width, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        text = [self.title]
        for name, *cells in lines:
            text.append("   ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]))
        return "\n  ".join(text)


def figures(evaluation: Evaluation) -> dict[str, Any]:
    """By subset, under "landmarks" and "boxes". One that does not exist is None."""
    points = {
        name: {
            "faces": len(score.errors),
            "missed": score.missed,
            "nme": _percent(score.nme),
            "failed": _percent(score.failure_rate),
            "auc": _percent(score.auc),
            "points": dict(
                zip(evaluation.scheme.points, map(_percent, score.by_point), strict=True)
            ),
        }
        for name, score in evaluation.landmark_scores().items()
    }
    boxes = {
        name: {
            "faces": score.faces,
            "found": int(score.right.sum()),
            "false": int((~score.right).sum()),
            "ap": _percent(score.ap),
        }
        for name, score in evaluation.box_scores().items()
    }
    about = {"scheme": evaluation.scheme.name, "norm": evaluation.norm}
    return about | {"landmarks": points, "boxes": boxes, "notes": evaluation.notes}


def as_text(figures: dict[str, Any]) -> str:
    """A run's settings, tables and notes, for a terminal."""
    tables = []
    if figures["landmarks"]:
        tables += [landmark_table(figures), point_table(figures, _POINTS_ON_SCREEN)]
    if figures["boxes"]:
        tables.append(box_table(figures))
    return "\n\n".join([settings_line(figures), *map(str, tables), *figures["notes"]])


def settings_line(figures: dict[str, Any]) -> str:
    """What was measured, and on what."""
    return ", ".join(f"{key} {figures[key]}" for key in _SETTINGS if key in figures)


def landmark_table(figures: dict[str, Any]) -> Table:
    """A row of landmark figures for each subset."""
    title = f"Landmark error, in % of {NORMS[figures['norm']]}"
    header = ["subset", "faces", "missed", "NME", f"over {FAILURE:.0%}", "AUC"]
    rows = _rows(figures["landmarks"], "faces", "missed", "nme", "failed", "auc")
    return Table(title, header, rows)


def point_table(figures: dict[str, Any], limit: int | None = None) -> Table:
    """Each point's error in each subset, the worst first."""
    subsets = figures["landmarks"]
    errors = {
        name: {subset: scores["points"][name] for subset, scores in subsets.items()}
        for name in next(iter(subsets.values()))["points"]
    }
    worst_first = sorted(errors, key=lambda name: -max(e or 0 for e in errors[name].values()))
    shown = {name: errors[name] for name in worst_first[:limit]}
    title = "Error of each point" if len(shown) == len(errors) else f"The {limit} worst points"
    return Table(title, ["point", *subsets], _rows(shown, *subsets))


def box_table(figures: dict[str, Any]) -> Table:
    """A row of detection figures for each subset."""
    header = ["subset", "faces", "found", "false", "AP"]
    rows = _rows(figures["boxes"], "faces", "found", "false", "ap")
    return Table(f"Boxes, at an IoU of {LEAST_OVERLAP}", header, rows)


def _rows(entries: dict[str, dict[str, Any]], *keys: str) -> list[list[str]]:
    return [[name, *(_cell(entry[key]) for key in keys)] for name, entry in entries.items()]


def _cell(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,}" if isinstance(value, int) else f"{value:.2f}"


def _percent(fraction: float) -> float | None:
    return round(100 * float(fraction), 4) if math.isfinite(fraction) else None
