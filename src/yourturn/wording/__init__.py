"""The text that a person reads about a need. It claims no more than that it is their turn."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from yourturn import durations, projects
from yourturn.terms import LOCAL, Driver, Hours, NeedKind, NeedVariant
from yourturn.text import abridged, abridged_command, plain, summarize

if TYPE_CHECKING:  # Status bars load this module.
    from yourturn.model import Card, Member, Need, Session


class Words(NamedTuple):
    label: str  # The card's heading, and the state's name in every list.
    arose: str  # How `explain` says that the need arose.


NEEDS: dict[str, Words] = {
    NeedKind.FINISHED: Words("your turn", "the turn ended"),
    NeedKind.APPROVAL: Words("needs approval", "it asked for approval"),
    NeedKind.QUESTION: Words("has a question", "it asked a question"),
    NeedKind.ERROR: Words("error", "it stopped on an error"),
    NeedVariant.PLAN: Words("has a plan", "it proposed a plan"),
    NeedVariant.CRASH: Words("crashed", "it quit in the middle of a turn"),
    NeedVariant.LIMIT: Words("limit reached", "it reached a usage limit"),
    NeedVariant.RESET: Words("reset is due", "its limit's reset came due"),
}
_DRIVERS = {Driver.PERSON: "", Driver.PARENT: " subagent", Driver.PROGRAM: " (headless)"}
GO_TO_PANE = "Go to pane"
OFF = "Alerts are off in the settings."
_DO_NOT_DISTURB = "Do-not-disturb is on, and holds new alerts back."
_MAX_IN_FULL = 4
_MIN_DURATION = 10.0  # Seconds. A shorter turn's duration is not shown.
_NAME_LENGTH = 60
_TITLE_LENGTH = 60
_PREVIEW_LENGTH = 160


def words(need: Need) -> Words:
    return NEEDS[need.variant or need.kind]


def project(path: str, repo: str = "") -> str:
    name = projects.short_name(path, repo, os.path.expanduser("~"))
    return abridged(plain(name, 600), _NAME_LENGTH) or projects.NO_PROJECT


def branch(name: str) -> str:
    return abridged(plain(name, 600), _NAME_LENGTH)


def remark(need: Need, now: float) -> str:
    """Returns a note on a usage limit's reset or a background command, or an empty string."""
    if not need.is_limit:
        return "a command is still running" if need.background else ""
    ahead = need.resets_at if need.resets_at and need.resets_at > need.at else None
    resets = f"resets {moment(ahead, now)}" if ahead else ""
    return ", and ".join(filter(None, (resets, "it will resume by itself" * need.resumes)))


def took(seconds: float | None) -> str:
    """Says how long a turn took, or nothing if that is unknown or very short."""
    return f"took {durations.format_short(seconds)}" if seconds and seconds >= _MIN_DURATION else ""


def age(since: float, now: float) -> str:
    """An age with no seconds, for a surface that is not redrawn every second."""
    return "<1m" if now - since < 60 else durations.format_short(now - since)


def running(activity: str, since: float | None, now: float) -> str:
    """Describes the running call. The time comes first, as a long command's end is cut off."""
    if not activity or since is None:  # The call may be waiting on an unseen dialog.
        return activity and f"Called {activity}"
    lasted = f" for {durations.format_short(now - since)}:" if now - since >= 60 else ""
    return f"Running{lasted} {activity}"


def context(percent: int | None) -> str:
    return "" if percent is None else f"context {percent}%"


def options(need: Need) -> str:
    return " / ".join(need.options)


def detail(need: Need, now: float) -> str:
    """What a table adds to the kind of need."""
    notes = ("" if need.is_limit else took(need.took), remark(need, now))
    return " ".join(f"{note[0].upper()}{note[1:]}." for note in notes if note)


def reason(name: str) -> str:
    """An event's reason, in the words that the buttons use."""
    return "dismissed or opened" if name == "acknowledged" else name.replace("_", " ")


def last_known(need: Need | None) -> str:
    """What a table says of a session whose host went out of reach while it waited."""
    return f"Last known: {words(need).label}." if need else ""


def moment(when: float, now: float) -> str:
    then, today = datetime.fromtimestamp(when), datetime.fromtimestamp(now)
    return f"at {then:%H:%M}" if then.date() == today.date() else f"on {then:%a %d %b at %H:%M}"


def agent(session: Session) -> str:
    return plain(session.agent, 40) + _DRIVERS[session.driver]


def place(path: str, host: str, repo: str = "") -> str:
    return project(path, repo) + ("" if host == LOCAL else f" on {plain(host, 40)}")


def preview_of(need: Need, limit: int = _PREVIEW_LENGTH) -> str:
    """Prose keeps its closing question, and a command keeps both of its ends."""
    if need.is_command:
        return abridged_command(need.preview, limit)
    return (summarize if need.is_prose else plain)(need.preview, limit)


def heading(card: Card, named: int = 1) -> str:
    """Says what is needed in the projects of the first `named` members, and counts the rest."""
    places: dict[str, list[str]] = {}  # The projects under each label.
    for member in card.members[:named]:
        session, label = member.session, words(member.need).label
        places.setdefault(label, []).append(place(session.project, session.host, session.repo))
    said = " · ".join(f"{label.capitalize()}: {', '.join(at)}" for label, at in places.items())
    if not (rest := card.members[named:]):
        return said
    is_alike = {words(member.need).label for member in card.members} == {label}
    return f"{said} and {len(rest)} more" if is_alike else f"{said} · {len(rest)} more waiting"


def lines(card: Card, now: float, *, preview: bool) -> list[str]:
    """The card's body: the leader in full, and then the other members by name."""
    leader, *others = card.members
    first = member_lines(leader, now, preview=preview)
    places = [place(s.project, s.host, s.repo) for s in (each.session for each in card.members)]
    if len(others) > _MAX_IN_FULL:  # Servers cut a tall notification short.
        counted = [f"{name} ({n})" if n > 1 else name for name, n in Counter(places[1:]).items()]
        return [*first, f"+ {', '.join(counted)}"]
    named = zip(places, card.members, strict=True)
    said = [
        (name, words(member.need).label, member_lines(member, now, preview=False)[0])
        for name, member in named
    ]
    marks = disambiguators(said, [member.session.id for member in card.members])
    rest = [
        f"+ {name}: {label} · {line}{mark}"
        for (name, label, line), mark in zip(said, marks, strict=True)
    ]
    return [first[0] + marks[0], *first[1:], *rest[1:]]


def no_return_reason(member: Member, *, named: bool = False) -> str:
    session = member.session
    destination = f" to {place(session.project, session.host, session.repo)}" if named else ""
    return (
        f"No way back{destination}: {plain(member.no_return_reason, 200)}."
        if member.no_return_reason
        else ""
    )


def member_lines(member: Member, now: float, *, preview: bool) -> list[str]:
    session, need = member.session, member.need
    about = (plain(session.title, _TITLE_LENGTH), branch(session.branch), took(need.took))
    line = " · ".join(filter(None, (agent(session), remark(need, now), *about)))
    more = (preview_of(need), plain(options(need), _PREVIEW_LENGTH)) if preview else ()
    return [line, *filter(None, more)]


def disambiguators(descriptions: Sequence[object], ids: Sequence[str]) -> list[str]:
    """Returns a suffix for each description: the start of its id, if another reads the same."""
    marks = []
    for own, name in zip(descriptions, ids, strict=True):
        alike = [other for said, other in zip(descriptions, ids, strict=True) if said == own]
        starts = (name[:n] for n in range(8, len(name)))
        start = next((s for s in starts if sum(o.startswith(s) for o in alike) == 1), name)
        marks.append(f" · {plain(start, 40)}" if name and alike[1:] else "")
    return marks


def from_home(text: str) -> str:
    """Shortens the paths in `text`."""
    return re.sub(rf"(?<!\S){re.escape(os.path.expanduser('~'))}(?=[/\\])", "~", text)


def muted(name: str) -> str:
    """Describes what a mute of that name covers."""
    shown = from_home(plain(name, 400))
    return (
        f"{shown.removesuffix(projects.ALONE) or '/'} itself"
        if name.endswith(projects.ALONE)
        else shown
    )


def short_mute(name: str) -> str:
    """Like `muted`, in a word or two. The home folder, or one above, covers every project."""
    host, path = projects.split_host(name)
    short = place(path.removesuffix(projects.ALONE) or "/", host)
    is_all = projects.covers(path, projects.Project(home := os.path.expanduser("~"), home=home))
    return f"everything in {short}" if is_all and not path.endswith(projects.ALONE) else short


def quiet_times(hours: Sequence[Hours], do_not_disturb: bool = False) -> list[str]:
    said = [f"Quiet hours ({each}) hold new alerts back." for each in hours]
    return [*said, _DO_NOT_DISTURB] if do_not_disturb else said
