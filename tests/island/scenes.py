"""Made-up sessions and cards, for the tests and the screenshots."""

import time

from yourturn import wording
from yourturn.island.protocol import Scene, SceneCard, SceneMember, SceneSession, Subject
from yourturn.offers import Offer
from yourturn.terms import NeedKind, State


def session(project, state=State.WORKING, minutes=3, **fields):
    """`state` may be a kind of need. The key is the project's name, and the lease that after
    `lease-`."""
    need = state if isinstance(state, NeedKind) else None
    usual = {"key": project, "agent": "Claude Code", "action": "Go to pane"}
    usual |= {
        "label": wording.NEEDS[need].label if need else state,
        "is_command": need is NeedKind.APPROVAL,
    }
    usual |= {
        "folder": f"/code/{fields.get('key', project)}",
        "is_ended": fields.get("label") == "closed",
    }
    if need:
        lease = f"lease-{fields.get('key', project)}"
        usual |= {"lease": lease, "unread": True, "blocked": need.blocks}
        usual |= {"is_read": not fields.get("unread", True)}
    return SceneSession(
        **usual | fields,
        project=project,
        state=State.WAITING if need else state,
        need=need,
        since=time.time() - 60 * minutes,
    )


def member(waiting, preview=None, **fields):
    known = {name: getattr(waiting, name) for name in (*Subject.__struct_fields__, "need")}
    known |= {"mutes": waiting.project}
    return SceneMember(**known | {"preview": preview or waiting.preview} | fields)


def card(*members, name="card", interruptions=1):
    return SceneCard(id=name, interruptions=interruptions, members=members)


def burst(*projects, preview="Shall I go on?", interruptions=1, **flags):
    """A scene in which each project has ended a turn, all on one card."""
    sessions = tuple(session(project, NeedKind.FINISHED, title="A title") for project in projects)
    members = (member(each, preview) for each in sessions)
    return Scene(sessions=sessions, cards=(card(*members, interruptions=interruptions),), **flags)


def separate_cards(**needs):
    """A scene in which each project has a card of its own, named after it. The blocked lead."""
    sessions = sorted((session(*each) for each in needs.items()), key=lambda s: not s.blocked)
    cards = (card(member(each, "Shall I go on?"), name=each.key) for each in sessions)
    return Scene(sessions=tuple(sessions), cards=tuple(cards))


def working(count=1, **flags):
    return Scene(sessions=tuple(session(f"p{number}") for number in range(count)), **flags)


def asking(request, project="api", offer="offer", **flags):
    """A scene with one card, whose request can be answered."""
    waiting = session(project, request.kind, title="Ship the refunds", preview="A guess")
    offers = {waiting.lease: Offer(offer, request)}
    return Scene(sessions=(waiting,), cards=(card(member(waiting)),), offers=offers, **flags)
