"""The island's words, and the mark that goes with each state."""

from __future__ import annotations

import unicodedata
from collections.abc import Sized
from enum import StrEnum
from typing import NamedTuple

from yourturn import wording
from yourturn.island.protocol import Scene, SceneMember, SceneMute, SceneSession, Subject
from yourturn.terms import NeedKind, State
from yourturn.text import plain

SHOW_ALL = "Show all"
_BUSY = (State.WORKING, State.STALLED)


class Mark(StrEnum):
    """An icon. Each has its own shape, so that none depends on colour."""

    APPROVAL = "approval"
    QUESTION = "question"
    ERROR = "error"
    FINISHED = "finished"
    WORKING = "working"
    STALLED = "stalled"
    IDLE = "idle"
    UNKNOWN = "unknown"
    MUTED = "muted"
    WARNING = "trouble"
    BRANCH = "branch"
    CLOSE = "close"
    MENU = "menu"
    UP = "up"
    DOWN = "down"
    FORWARD = "onward"
    EXPAND = "expand"
    COLLAPSE = "collapse"
    UNREAD = "unread"


class Count(NamedTuple):
    mark: Mark
    number: int
    word: str


def mark(session: SceneSession) -> Mark:
    if session.state is State.WAITING:
        return Mark(session.need or NeedKind.FINISHED)
    return Mark(session.state)


def state(subject: Subject) -> str:
    return plain(subject.label).capitalize()


def counts(scene: Scene, notices: Sized = ()) -> list[Count]:
    """Returns the counts that are not zero. The blocked come first, with the most urgent mark."""
    blocked = [mark(session) for session in scene.sessions if session.blocked]
    unread = sum(session.counts_as_unread for session in scene.sessions)
    busy = [s.state for s in scene.sessions if s.state in _BUSY]
    counted = (s for s in scene.sessions if s.blocked or s.unread or s.state in _BUSY)
    muted = 0 if no_alerts_reason(scene) else sum(session.muted for session in counted)
    every = (
        Count(blocked[0] if blocked else Mark.IDLE, len(blocked), "blocked"),
        Count(Mark.FINISHED, unread, "unread"),
        Count(Mark.WORKING if State.WORKING in busy else Mark.STALLED, len(busy), "working"),
        Count(Mark.MUTED, muted, "muted"),
        Count(Mark.WARNING, len(notices), "problem" if len(notices) == 1 else "problems"),
    )
    return [count for count in every if count.number]


def no_alerts_reason(scene: Scene) -> str:
    """Returns why no cards will be shown, or nothing if they will."""
    is_off = not (scene.enabled or scene.enabled_by_rule)
    return "alerts off" if is_off else "muted" if scene.muted else scene.quiet


def summary(scene: Scene, notices: Sized = ()) -> str:
    said = [f"{count.number} {count.word}" for count in counts(scene, notices)]
    return sentence(*(said or ["Nothing needs you"]), no_alerts_reason(scene))


def sentence(*parts: str) -> str:
    return ", ".join(filter(None, map(plain, parts)))


def muted(mute: SceneMute, now: float) -> str:
    """Returns the words that follow a muted project's name."""
    return f"is muted; it ends {wording.moment(mute.until, now)}" if mute.until else "is muted"


def times(member: Subject, now: float) -> str:
    waited = f"waiting {wording.age(member.since, now)}" if now - member.since >= 60 else ""
    return " · ".join(filter(None, (member.took, waited)))


def who(subject: Subject) -> str:
    return plain(f"{subject.agent} on {subject.host}" if subject.host else subject.agent)


def byline(subject: Subject) -> str:
    """Returns the line below a project's name."""
    remark = plain(subject.remark) if isinstance(subject, SceneMember) else ""
    return " · ".join(filter(None, (who(subject), remark)))


def over(subject: Subject, scene: Scene) -> str:
    """Returns the label of a need that has gone. On an unreachable host it may still be open."""
    is_lost = any(s.key == subject.key and s.state is State.UNKNOWN for s in scene.sessions)
    return "No longer in sight" if is_lost else "No longer waiting"


def title(subject: Subject, scene: Scene) -> str:
    """Returns the title, unless the screen is locked: a title comes from the conversation."""
    return "" if scene.locked else plain(subject.title)


def preview(subject: Subject, scene: Scene) -> str:
    return "" if scene.locked else plain(subject.preview, 400)


def options(member: SceneMember, scene: Scene) -> str:
    """Returns the numbered options. No-break spaces keep each option on one line."""
    each = (f"{n}. {plain(option, 40)}" for n, option in enumerate(member.options, 1))
    return "" if scene.locked else "    ".join(option.replace(" ", "\xa0") for option in each)


def row(session: SceneSession, scene: Scene, now: float) -> str:
    """Returns what a screen reader says for a row."""
    activity = scene.activities.get(session.key)
    return sentence(
        session.project,
        session.branch,
        who(session),
        state(session),
        "unread" if session.unread else "",
        "muted" if session.muted else "",
        wording.age(session.since, now),
        title(session, scene),
        wording.context(session.context),
        activity.text if activity else preview(session, scene),
        "" if scene.locked else session.options,
    )


def right_to_left(text: str) -> bool:
    """Returns whether the text runs right to left. As in Unicode, its first letter decides."""
    classes = map(unicodedata.bidirectional, text)
    return next((c for c in classes if c in ("L", "R", "AL")), "L") != "L"
