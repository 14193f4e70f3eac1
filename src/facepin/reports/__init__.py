"""Self-contained HTML reports. All text is escaped and all pictures are embedded."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

from facepin.files import StrPath, atomic
from facepin.geometry import Pixels
from facepin.media.images import encode

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: 1rem 0 }
th, td { border-bottom: 1px solid #ccc; padding: .2rem .7rem; text-align: right }
th:first-child, td:first-child { text-align: left }
figure { display: inline-block; margin: .3rem; vertical-align: top }
figcaption { color: #555; font-size: 13px; width: 0; min-width: 100%; overflow-wrap: anywhere }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1rem; font-size: 14px }
dt { font-weight: 600 }
dd { margin: 0 }
img { max-width: 100% }
h2 { overflow-wrap: anywhere }
.card { border-top: 1px solid #ccc; padding: 1rem 0; break-inside: avoid }
.card header { display: flex; gap: 1.2rem; align-items: center }
.card h3 { margin: 0 0 .4rem }
.card img { border-radius: .4rem }
.card dl { display: flex; flex-wrap: wrap; gap: .4rem 1.5rem; margin: 0 }
.card dt { color: #555; font-weight: 400 }
.card dd { font-size: 20px }
"""


class Report:
    """A page that is built from top to bottom.

    Example:
        ```python
        report = Report("Errors")
        report.table(["model", "NME"], [["fast", 3.1]])
        report.write("errors.html")
        ```
    """

    def __init__(self, title: str) -> None:
        self._parts = [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>",
        ]

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        def line(cells: Sequence[object], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells)

        body = "".join(line(row, "td") for row in rows)
        self._parts.append(f"<table>{line(header, 'th')}{body}</table>")

    def terms(self, meanings: Mapping[str, str]) -> None:
        """A list that explains each of these words."""
        items = (f"<dt>{escape(term)}<dd>{escape(text)}" for term, text in meanings.items())
        self._parts.append(f"<dl>{''.join(items)}</dl>")

    def picture(self, pixels: Pixels, caption: str = "") -> None:
        """Pictures that follow each other flow side by side."""
        self.embed(encode(pixels, "JPEG"), "jpeg", caption)

    def plot(self, figure: "Figure", caption: str = "") -> None:
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=100)
        self.embed(buffer.getvalue(), "png", caption)

    def card(self, title: str, jpeg: bytes | None, facts: Mapping[str, str], chart: str) -> None:
        """A picture beside a few figures, above a `chart` from `reports.curves`."""
        picture = f'<img src="{_data_uri(jpeg, "jpeg")}" alt="{escape(title)}">' if jpeg else ""
        items = (f"<div><dt>{escape(name)}<dd>{escape(text)}</div>" for name, text in facts.items())
        about = f"<div><h3>{escape(title)}</h3><dl>{''.join(items)}</dl></div>"
        self._parts.append(
            f'<section class="card"><header>{picture}{about}</header>{chart}</section>'
        )

    def write(self, path: StrPath) -> None:
        with atomic(path) as draft:
            draft.write_text("\n".join(self._parts), encoding="utf-8", errors="replace")

    def embed(self, data: bytes, kind: str, caption: str) -> None:
        """A picture that is already encoded, as "jpeg" or "png"."""
        self._parts.append(
            f'<figure><img src="{_data_uri(data, kind)}" alt="{escape(caption)}">'
            f"<figcaption>{escape(caption)}</figcaption></figure>"
        )


def _data_uri(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
