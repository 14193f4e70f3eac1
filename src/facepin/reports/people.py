"""The page of `facepin measure --report`."""

import heapq
from collections.abc import Iterable
from itertools import count, groupby

from facepin.measuring.people import Person
from facepin.reports import Report
from facepin.reports.curves import Band, Panel, clock, time_chart

_MOST_PEOPLE = 200
_SHORTEST_CHARTED = 2  # seconds
_COLOURS = {"blink": "#2a9d5c", "closure": "#d1283a", "wink": "#9a4fd0", "yawn": "#d9a400"}
_TERMS = {
    "Person": "One face, followed until a cut or until it leaves. Whoever comes back is a new one.",
    "Eyes seen": "The time in which an eye was large and clear enough to judge.",
    "Blinks a minute": "Of the time in which the eyes were seen.",
    "Eyes shut": "The share of that time that blinks and closures took.",
    "Closure": "Both eyes shut for over a second.",
    "Eyes": "The gap between the lids over the eye's width. Right and left are the person's own.",
    "Mouth": "The gap between the lips over the distance between the eyes.",
    "Head": "Degrees. Yaw is positive towards the picture's right, and pitch upwards.",
    "Gaps": "A curve stops where that part of the face could not be seen.",
}


def people_report(people: Iterable[tuple[str, Person]]) -> Report:
    """A page about these people, each given with the name of its video."""
    report, counter = Report("Eyes, mouth and head over time"), count()
    numbered = ((person, name, next(counter)) for name, person in people)
    shown = heapq.nlargest(_MOST_PEOPLE, numbered, key=lambda entry: entry[0].seconds_in_view)
    if not shown:
        report.paragraph("Nobody was followed through a video. Photos have only rows in the table.")
        return report
    if (total := next(counter)) > len(shown):
        report.paragraph(f"These are the {len(shown)} of {total:,} people longest in view.")
    in_order = sorted(shown, key=lambda entry: entry[2])
    for name, entries in groupby(in_order, key=lambda entry: entry[1]):
        report.heading(name)
        _add_people(report, [person for person, _, _ in entries])
    report.heading("Terms")
    report.terms(_TERMS)
    return report


def _add_people(report: Report, people: list[Person]) -> None:
    """Those longest in view come first, and those of whom there is little to say come last."""
    glimpsed = []
    for person in sorted(people, key=lambda person: -person.seconds_in_view):
        if person.events or person.seconds_in_view >= _SHORTEST_CHARTED:
            report.card(f"Person {person.id}", person.thumbnail, _facts(person), _chart(person))
        else:
            glimpsed.append(person)
    if glimpsed:
        report.paragraph(f"In view for under {_SHORTEST_CHARTED} s, and without events:")
    for person in glimpsed:
        seen = f"Person {person.id}: {person.seconds_in_view:.1f} s from {_duration(person.start)}"
        if person.thumbnail:
            report.embed(person.thumbnail, "jpeg", seen)
        else:
            report.paragraph(seen)


def _facts(person: Person) -> dict[str, str]:
    rate, shut = person.blink_rate, person.shut_share
    facts = {
        "First seen": _duration(person.start),
        "In view": _duration(person.seconds_in_view),
        "Eyes seen": _duration(person.seconds_eyes_seen),
        "Blinks a minute": "-" if rate is None else f"{rate:.1f}",
        "Eyes shut": "-" if shut is None else f"{shut:.1%}",
    }
    for kind in ("blink", "closure", "wink"):
        facts[f"{kind.title()}s"] = (
            f"{person.count_of(kind):,}" if person.seconds_eyes_seen else "-"
        )
    mouth_seen = len(person.curves["mouth_open"])
    return facts | {"Yawns": f"{person.count_of('yawn'):,}" if mouth_seen else "-"}


def _chart(person: Person) -> str:
    bands = [Band(*event, _COLOURS[event.event]) for event in person.events]
    curves = person.curves
    eyes = {"right": curves["right_eye_open"], "left": curves["left_eye_open"]}
    panels = [
        Panel("Eyes", eyes, 0, 0.6, [band for band in bands if band.name != "yawn"]),
        Panel(
            "Mouth", {"opening": curves["mouth_open"]}, 0, 1, [b for b in bands if b.name == "yawn"]
        ),
        Panel("Head", {"yaw": curves["yaw"], "pitch": curves["pitch"]}, -90, 90),
    ]
    seen = [panel for panel in panels if any(map(len, panel.lines.values()))]
    return time_chart(seen, person.start, person.end)


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 120 else clock(seconds)
