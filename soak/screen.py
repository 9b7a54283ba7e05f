"""Reads what dunst showed from the bus's traffic."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from soak.record import DisplayPeriod
from tests.support.desktop import Closed, Notification

_TAG = "x-dunst-stack-tag"


def project_name(number: int) -> str:
    return f"p{number:03}"


def projects(notification: Notification) -> set[str]:
    if _card(notification) in (
        "message",
        "standing",
    ):  # No card, though it may name a project's file.
        return set()
    return set(re.findall(r"\bp\d{3,}\b", f"{notification.summary}\n{notification.body}"))


def periods(
    sent: Sequence[Notification], closed: Sequence[Closed], wipes: Sequence[float]
) -> list[DisplayPeriod]:
    """`wipes` are the times at which dunst had ended, and all its notifications with it."""
    sent = _tagged(sent)
    changes: list[tuple[float, int | None, set[tuple[str, str]]]] = [
        *((n.time, n.id, {(_card(n), project) for project in projects(n)}) for n in sent),
        *((c.time, c.id, set()) for c in closed),
        *((moment, None, set()) for moment in wipes),
    ]
    over: list[DisplayPeriod] = []
    current: dict[int, dict[tuple[str, str], DisplayPeriod]] = {}
    for moment, number, named in sorted(changes, key=lambda change: change[0]):
        for each in list(current) if number is None else [number]:
            old = current.pop(each, {})
            over += [replace(period, end=moment) for key, period in old.items() if key not in named]
            if named:
                current[each] = {key: old.get(key) or DisplayPeriod(*key, moment) for key in named}
    return over + [period for shown in current.values() for period in shown.values()]


def sounds(sent: Sequence[Notification]) -> list[tuple[str, float]]:
    return [(_card(n), n.time) for n in _tagged(sent) if "sound-name" in n.hints]


def _tagged(sent: Sequence[Notification]) -> list[Notification]:
    """An update has no tag of its own, and is of the card that last had its id."""
    tags: dict[int, object] = {}
    tagged = []
    for each in sent:
        tags[each.id] = each.hints.get(_TAG, tags.get(each.replaces, ""))
        tagged.append(replace(each, hints={**each.hints, _TAG: tags[each.id]}))
    return tagged


def _card(notification: Notification) -> str:
    return str(notification.hints.get(_TAG, "")).removeprefix("yourturn-")
