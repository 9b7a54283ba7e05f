"""When a usage limit's reset is due and the session still waits, it has a new need."""

from math import inf

from yourturn.model import RESET, Need, Session
from yourturn.structs import replace

RESUMES_WITHIN = 180.0  # Seconds after the reset in which an agent may resume by itself.


def due_at(session: Session) -> float:
    need = session.need
    if not need or not need.resets_at or need.resets_at <= need.at:
        return inf
    return need.resets_at + RESUMES_WITHIN * need.resumes


def as_of(now: float, session: Session) -> Session:
    """Returns the session as it is at `now`, with the new need if its reset is due.

    No record confirms a reset, so the new need keeps none of the old one's text.
    """
    if not (old := session.need) or now < (at := due_at(session)):
        return session
    return replace(
        session, since=at, need=Need(old.kind, old.turn, at, RESET, inherited=old.inherited)
    )
