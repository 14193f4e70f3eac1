"""The labelling page on the local server."""

import time
from pathlib import Path

from starlette.routing import Route

from facepin.datasets.formats import NATIVE
from facepin.datasets.naming import stored_scheme
from facepin.engine.finder import Finder
from facepin.pages.endpoints import Body, endpoint, picture_response
from facepin.pages.labelling.proposer import default_landmarker
from facepin.pages.labelling.session import Session
from facepin.pages.server import LocalServer
from facepin.schemes import Scheme

_PAGE = Path(__file__).parent / "static"
_FIRST_WAIT = 1.5  # seconds for a small folder to be ranked, so that its order is right at once
_MOST_ROWS = 200


def open_session(
    folder: Path,
    scheme: Scheme | None = None,
    labels: Path | None = None,
    *,
    follow_links: bool = False,
    detector: str = "fast",
    landmarker: str | None = None,
    min_face: float = 20,
    threshold: float = 0.5,
) -> Session:
    """A `Session` whose `Finder` has these settings. By default its landmarker suits the scheme."""
    landmarker = landmarker or default_landmarker(
        scheme or stored_scheme(labels or folder / NATIVE)
    )
    finder = Finder(detector, landmarker, min_face, threshold, threads=1)
    return Session(folder, finder, scheme, labels, follow_links)


def server_for(session: Session, port: int | None = None) -> LocalServer:
    """Run it inside `with session:`, which ranks the photos meanwhile."""
    return LocalServer(_PAGE, _endpoints(session), session.store.path, port)


def _endpoints(session: Session) -> list[Route]:
    patience_ends = time.monotonic() + _FIRST_WAIT

    def about(body: Body) -> Body:
        session.ranker.caught_up.wait(max(0, patience_ends - time.monotonic()))
        scheme = session.store.scheme
        return {
            "command": session.training_command,
            "scheme": {"points": scheme.points, "edges": scheme.edges, "groups": scheme.groups},
        }

    def listing(body: Body) -> Body:
        skip, most = set(body.get("skip", ())), min(int(body.get("most", _MOST_ROWS)), _MOST_ROWS)
        return session.listing(body.get("done") is True, str(body.get("query", "")), skip, most)

    def save(body: Body, key: str) -> Body:
        faces, confirmed = list(body["faces"]), body.get("confirmed") is True
        return {"version": session.save(key, body["version"], faces, confirmed)}

    def skip(body: Body, key: str) -> Body:
        session.skip(key)
        return {}

    def propose(body: Body, key: str) -> Body:
        return {"faces": session.propose(key, body.get("box"))}

    def complete(body: Body, key: str) -> Body:
        return {"faces": session.complete(key, list(body["faces"]))}

    return [
        endpoint("GET", "about", about),
        endpoint("POST", "list", listing),
        endpoint("GET", "photos/{key}", lambda _, key: session.open(key)),
        endpoint("PUT", "photos/{key}", save),
        endpoint("POST", "photos/{key}/skip", skip),
        endpoint("POST", "photos/{key}/propose", propose),
        endpoint("POST", "photos/{key}/complete", complete),
        endpoint("GET", "photos/{key}/image", lambda _, key: picture_response(session.path(key))),
    ]
