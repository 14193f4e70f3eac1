"""Landmark schemes: what each point is called, and how the points relate."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Self

from facepin.errors import LabelError
from facepin.files import StrPath

_FOLDER = Path(__file__).parent
_KEYS = ("name", "points", "mirror", "groups", "edges", "five", "expressions", "triangles", "uv")


@dataclass(frozen=True, repr=False)
class Scheme:
    """The names of a set of landmarks, and how they relate.

    Points are referred to by index. Left and right in the shipped names are the subject's.

    Example:
        >>> scheme = Scheme.load("five")
        >>> scheme.points[scheme.mirror[0]]
        'left_eye'
    """

    name: str
    points: tuple[str, ...]
    mirror: tuple[int, ...] | None = None
    """The point that each becomes in a flipped picture; None if that is not known."""
    groups: Mapping[str, tuple[int, ...]] = field(default_factory=dict, hash=False)
    """The points of each part of the face, such as "right_eye"."""
    edges: tuple[tuple[int, int], ...] = ()
    """The pairs of points that a drawing joins."""
    five: tuple[tuple[int, ...], ...] | None = None
    """The points whose means are the `five` scheme's: eyes, nose tip, mouth corners."""
    expressions: tuple[str, ...] = ()
    """The names of the columns of `Faces.expressions`."""
    triangles: tuple[tuple[int, ...], ...] = ()
    """The surface, if the points are a mesh."""
    uv: tuple[tuple[float, ...], ...] = ()
    """The texture coordinates of a mesh's points."""

    def __repr__(self) -> str:
        expressions = f", {len(self.expressions)} expressions" if self.expressions else ""
        return f"Scheme({self.name!r}, {len(self)} points{expressions})"

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def numbered(cls, count: int) -> Self:
        """A scheme of which only the number of points is known.

        Example:
            >>> Scheme.numbered(3).points
            ('0', '1', '2')
        """
        return cls(f"{count}-points", tuple(map(str, range(count))))

    @classmethod
    def load(cls, name: StrPath) -> "Scheme":
        """Load a scheme.

        Args:
            name: a shipped scheme's name, or the path of a JSON file or of a `.txt` file with one
                point's name a line.

        Raises:
            LabelError: there is no such scheme, or the file is faulty.

        Example:
            >>> len(Scheme.load("ibug68"))
            68
        """
        if name in shipped_names():
            return _shipped(name)
        path = Path(name)
        try:
            text = path.read_text(encoding="utf-8-sig")
            if path.suffix.lower() == ".txt":
                data = [line.strip() for line in text.splitlines() if line.strip()]
            else:
                data = json.loads(text)
            scheme = cls.from_dict(data, path.stem)
            if not len(scheme):
                raise LabelError("the scheme has no points")
            return scheme
        except UnicodeError:
            raise LabelError(f"{path} is not UTF-8 text: save it as UTF-8") from None
        except RecursionError:
            raise LabelError(f"{path}: its lists or objects are nested too deeply") from None
        except FileNotFoundError:
            known = ", ".join(shipped_names())
            raise LabelError(f"no scheme {name}: give a file or one of {known}") from None
        except (OSError, ValueError, LabelError) as error:
            raise LabelError(f"{path}: {error}") from error

    @classmethod
    def from_dict(cls, data: Any, name: str = "custom") -> Self:
        """Make a scheme from its file form, which refers to points by name.

        Args:
            data: a dictionary with `points` and any of the other fields, or a bare list of names.
            name: the scheme's, unless `data` gives one.

        Raises:
            LabelError: a key is unknown, or a point is named twice or not at all.

        Example:
            >>> Scheme.from_dict({"points": ["l", "r"], "mirror": [["l", "r"]]}).mirror
            (1, 0)
        """
        data = {"points": data} if isinstance(data, list) else data
        if not isinstance(data, dict) or not isinstance(data.get("points"), list):
            raise LabelError('a scheme needs a list of names, such as {"points": ["nose", "chin"]}')
        if unknown := sorted(set(data) - set(_KEYS)):
            raise LabelError(f"unknown key {unknown[0]!r} in the scheme; known: {', '.join(_KEYS)}")
        if any(isinstance(point, list | dict) for point in data["points"]):
            raise LabelError('in a scheme, each of the "points" is a name, not a list or an object')
        points = tuple(map(str, data["points"]))
        index = {point: i for i, point in enumerate(points)}
        if len(index) < len(points):
            repeated = next(point for i, point in enumerate(points) if index[point] != i)
            raise LabelError(f"the scheme names the point {repeated!r} twice")

        def indices(names: Any) -> tuple[int, ...]:
            return tuple(index[str(point)] for point in names)

        try:
            mirror = _mirror_map(points, map(indices, data.get("mirror") or ()))
            five = tuple(map(indices, data["five"])) if data.get("five") else None
            if five and (len(five) != 5 or not all(five)):
                raise LabelError('"five" needs five lists of points: eyes, nose, mouth corners')
            return cls(
                name=str(data.get("name") or name),
                points=points,
                mirror=None if data.get("mirror") is None else mirror,
                groups={key: indices(names) for key, names in data.get("groups", {}).items()},
                edges=tuple((a, b) for a, b in map(indices, data.get("edges", ()))),
                five=five,
                expressions=tuple(map(str, data.get("expressions", ()))),
                triangles=tuple(map(indices, data.get("triangles", ()))),
                uv=tuple((float(u), float(v)) for u, v in data.get("uv", ())),
            )
        except KeyError as error:
            raise LabelError(f"the scheme refers to {error}, which is not in its points") from None
        except (TypeError, ValueError, AttributeError):
            raise LabelError(
                'in a scheme, "mirror" and "edges" are lists of pairs of point names, '
                'and "groups" maps a name to a list of them'
            ) from None

    def to_dict(self) -> dict[str, Any]:
        """The file form, which `from_dict` reads.

        Example:
            >>> Scheme("tip", ("nose_tip",)).to_dict()
            {'name': 'tip', 'points': ['nose_tip']}
        """

        def names(indices: tuple[int, ...]) -> list[str]:
            return [self.points[i] for i in indices]

        data: dict[str, Any] = {"name": self.name, "points": list(self.points)}
        if self.mirror is not None:
            data["mirror"] = [names((a, b)) for a, b in enumerate(self.mirror) if a < b]
        if self.groups:
            data["groups"] = {key: names(group) for key, group in self.groups.items()}
        if self.edges:
            data["edges"] = list(map(names, self.edges))
        if self.five:
            data["five"] = list(map(names, self.five))
        if self.expressions:
            data["expressions"] = list(self.expressions)
        if self.triangles:
            data["triangles"] = list(map(names, self.triangles))
        if self.uv:
            data["uv"] = list(map(list, self.uv))
        return data


NO_POINTS = Scheme("none", ())


@cache
def shipped_names() -> tuple[str, ...]:
    """The names that `Scheme.load` takes in place of a path."""
    return tuple(sorted(path.stem for path in _FOLDER.glob("*.json")))


@cache
def _shipped(name: str) -> Scheme:
    return Scheme.from_dict(json.loads((_FOLDER / f"{name}.json").read_bytes()), name)


def _mirror_map(points: tuple[str, ...], pairs: Iterable[tuple[int, ...]]) -> tuple[int, ...]:
    mirror = list(range(len(points)))
    for a, b in pairs:
        if (mirror[a], mirror[b]) not in ((a, b), (b, a)):
            raise LabelError(f"{points[a]!r} or {points[b]!r} is in two mirror pairs")
        mirror[a], mirror[b] = b, a
    return tuple(mirror)
