"""A finder's settings, small enough to send to any worker."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from facepin.engine.catalogue import Role, model_path
from facepin.engine.finder import Finder, shared_finder
from facepin.schemes import NO_POINTS, Scheme


@dataclass(frozen=True)
class Models:
    detector: str = "fast"
    landmarker: str | None = "fast"
    min_face: float = 20
    threshold: float = 0.5
    device: str = "cpu"
    threads: int | None = 1

    def finder(self) -> Finder:
        """Loaded once in each process."""
        return shared_finder(**vars(self))

    def scheme(self) -> Scheme:
        """That of the faces found. Asking needs no GPU."""
        finder = replace(self, device="cpu").finder()
        return getattr(finder.landmarker or finder.detector, "scheme", NO_POINTS)

    def fingerprint(self) -> dict[str, Any]:
        """What decides the results. A model is known by its content, not by its name."""
        import hashlib

        settings = asdict(self)
        del settings["threads"]
        roles: tuple[Role, ...] = ("detector", "landmarker")
        for role in roles:
            if settings[role] not in (None, "none"):
                content = model_path(role, settings[role]).read_bytes()
                settings[role] = f"sha256:{hashlib.sha256(content).hexdigest()[:16]}"
        return settings
