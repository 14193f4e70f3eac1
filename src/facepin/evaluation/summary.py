"""An evaluation's figures, as data and as tables. Rates and errors are in percent."""

import math
from typing import Any, NamedTuple

from facepin.evaluation.judging import NORMS, Evaluation
from facepin.evaluation.landmarks import FAILURE


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        padded = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in lines)
        return "\n  ".join([self.title, *map("   ".join, padded)])


def figures(evaluation: Evaluation) -> dict[str, Any]:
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


def tables(data: dict[str, Any], most_points: int | None = None) -> list[Table]:
    """From `figures`. Points are listed worst first."""
    result = []
    if points := data["landmarks"]:
        title = f"Landmark error, in % of {NORMS[data['norm']]}"
        header = ["subset", "faces", "missed", "NME", f"over {FAILURE:.0%}", "AUC"]
        result.append(
            Table(title, header, _rows(points, "faces", "missed", "nme", "failed", "auc"))
        )
        errors = {
            name: {subset: scores["points"][name] for subset, scores in points.items()}
            for name in next(iter(points.values()))["points"]
        }
        worst = sorted(errors, key=lambda name: -max(e or 0 for e in errors[name].values()))
        shown = {name: errors[name] for name in worst[:most_points]}
        title = (
            "Error of each point" if len(shown) == len(worst) else f"The {len(shown)} worst points"
        )
        result.append(Table(title, ["point", *points], _rows(shown, *points)))
    if data["boxes"]:
        rows = _rows(data["boxes"], "faces", "found", "false", "ap")
        result.append(
            Table("Boxes, at an overlap of 0.5", ["subset", "faces", "found", "false", "AP"], rows)
        )
    return result


def _rows(entries: dict[str, dict[str, Any]], *keys: str) -> list[list[str]]:
    return [[name, *(_cell(entry[key]) for key in keys)] for name, entry in entries.items()]


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.2f}"


def _percent(fraction: float) -> float | None:
    return round(100 * float(fraction), 4) if math.isfinite(fraction) else None
