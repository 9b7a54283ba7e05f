"""What a push says. It passes through other people's servers, so by default it says little."""

from __future__ import annotations

from dataclasses import dataclass, replace

from yourturn import wording
from yourturn.model import Card
from yourturn.settings import Settings

_LONGEST_BODY = 1800  # Bytes. Discord takes 2,000 characters, and ntfy 4,095 bytes.


@dataclass(frozen=True, slots=True)
class Message:
    title: str
    body: str
    rings: bool = True
    blocked: bool = False


def compose(push: Card, settings: Settings, now: float, *, rings: bool) -> Message:
    details = settings.phone.details
    if not details:
        untitled = (replace(m, session=replace(m.session, title="")) for m in push.members)
        push = replace(push, members=tuple(untitled))
    body = "\n".join(wording.lines(push, now, preview=details and settings.alerts.preview))
    if len(encoded := body.encode()) > _LONGEST_BODY:
        body = encoded[:_LONGEST_BODY].decode(errors="ignore") + "…"
    # ntfy and mail decode "=?UTF-8?B?...?=" in a title, which could then say anything.
    title = wording.heading(push).replace("=?", "=\N{ZERO WIDTH SPACE}?")
    if rings and push.interruptions > 1:
        title = f"Reminder · {title}"
    return Message(title, body, rings, push.members[0].need.kind.blocks)
