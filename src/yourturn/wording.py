"""What a person reads about a need. It claims that it is their turn, and nothing more."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from datetime import datetime

from yourturn.model import Card, Driver, Kind, Member, Need
from yourturn.text import plain

_WANTS = {
    Kind.FINISHED: "ended its turn",
    Kind.APPROVAL: "needs approval",
    Kind.QUESTION: "has a question",
    Kind.ERROR: "stopped on an error",
}
_DRIVERS = {Driver.PERSON: "", Driver.PARENT: " subagent", Driver.PROGRAM: " (headless)"}
_TITLE_LENGTH = 60
_PREVIEW_LENGTH = 160


def project(path: str) -> str:
    """The folder's own name, whichever system's separators the path has."""
    name = re.split(r"[/\\]", path.rstrip("/\\"))[-1]
    return plain(name or path, 40) or "no project"


def wants(need: Need, now: float) -> str:
    if need.resets_at:
        return f"hit a usage limit that resets {moment(need.resets_at, now)}"
    return _WANTS[need.kind] + (", with a command still running" if need.background else "")


def detail(need: Need, now: float, *, preview: bool) -> str:
    """What a table adds to the kind of need."""
    notes = [
        f"Resets {moment(need.resets_at, now)}." if need.resets_at else "",
        "A command is still running." if need.background else "",
        plain(need.preview, _PREVIEW_LENGTH) if preview else "",
    ]
    return " ".join(filter(None, notes))


def moment(when: float, now: float) -> str:
    then, today = datetime.fromtimestamp(when), datetime.fromtimestamp(now)
    return f"at {then:%H:%M}" if then.date() == today.date() else f"on {then:%a %d %b at %H:%M}"


def heading(card: Card) -> str:
    others = len(card.members) - 1
    more = f" and {others} more" if others else ""
    return f"Your turn: {project(card.members[0].session.project)}{more}"


def lines(card: Card, now: float, *, preview: bool) -> list[str]:
    """The leader in full, then a line for each other member, so that none goes unnamed."""
    leader, *others = card.members
    return member_lines(leader, now, preview=preview) + [
        f"+ {project(other.session.project)}: {member_lines(other, now, preview=False)[0]}"
        for other in others
    ]


def member_lines(member: Member, now: float, *, preview: bool) -> list[str]:
    session, need = member.session, member.need
    line = f"{session.agent}{_DRIVERS[session.driver]} {wants(need, now)}"
    if session.title:
        line += f" · {plain(session.title, _TITLE_LENGTH)}"
    return [line, plain(need.preview, _PREVIEW_LENGTH)] if preview and need.preview else [line]


def watching(roots: Sequence[str]) -> str:
    home = os.path.expanduser("~") + os.sep
    short = [f"~{os.sep}{root[len(home) :]}" if root.startswith(home) else root for root in roots]
    return f"Watching {', '.join(map(plain, short))}"
