"""When a usage limit's reset is due and the session still waits, it has a new need."""

from math import inf

from yourturn.model import RESET, Need, Session
from yourturn.structs import replace

RESUMES_WITHIN = 180.0  # Seconds after the reset, for an agent that goes on by itself.


def due_at(session: Session) -> float:
    need = session.need
    if not need or not need.resets_at or need.resets_at <= need.at:
        return inf
    return need.resets_at + RESUMES_WITHIN * need.resumes


def as_of(now: float, session: Session) -> Session:
    """No record confirms a reset, so the new need keeps nothing that the old one said."""
    if not (old := session.need) or now < (at := due_at(session)):
        return session
    return replace(
        session, since=at, need=Need(old.kind, old.turn, at, RESET, inherited=old.inherited)
    )
