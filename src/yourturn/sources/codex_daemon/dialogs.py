"""Gives each wait an identity and a date, and shows it on the session that a person sees.

The daemon says only that a thread waits, and not for which request or since when. So a dialog's
identity is the time at which it was first reported.
"""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct

from yourturn.model import Call, Need, Session
from yourturn.sources import Sessions
from yourturn.sources.codex_daemon.protocol import Wait
from yourturn.structs import replace
from yourturn.terms import LOCAL, Liveness, NeedKind, SessionRef, State

PROVIDER = "codex"
_RECORDED_WITHIN = 0.25  # Seconds by which a call's record may be dated after its dialog.
_MAX_DEPTH = 100


# `rename` keeps the names that the state folder stores.
class Dialog(Struct, frozen=True, rename={"received_at": "heard_at"}):
    request: str
    at: float
    received_at: float  # When the dialog's wait was reported. Each new connection reports it again.


def identified(
    known: Mapping[str, Dialog], waiting: Mapping[str, Wait], sessions: Sessions
) -> dict[str, Dialog]:
    """Returns the dialogs that are open now, by thread."""
    dialogs = {}
    for thread, wait in waiting.items():
        if dialog := _dialog(known.get(thread), wait, sessions.get(_ref(thread))):
            dialogs[thread] = dialog
    return dialogs


def blocked(
    dialogs: Mapping[str, Dialog], sessions: Sessions, *, confirmed: bool
) -> dict[SessionRef, Session]:
    """Returns the sessions that wait for approval. Each shows its oldest dialog, as Codex does."""
    amended: dict[SessionRef, Session] = {}
    for thread, dialog in sorted(dialogs.items(), key=lambda item: (item[1].at, item[0])):
        asker = sessions.get(_ref(thread))
        seen = asker and _topmost(asker, sessions)
        if not asker or not seen or seen.ref in amended:
            continue
        if seen.need and seen.need.dialog and seen.need.at <= dialog.at:
            continue
        calls = _calls_before(dialog, asker)
        need = Need(NeedKind.APPROVAL, thread, dialog.at, dialog.request, dialog=True)
        if len(calls) == 1:
            need = replace(need, preview=calls[0].preview, text_id=calls[0].text_id)
        amended[seen.ref] = replace(
            seen,
            # While the session is unknown, its lease neither ends nor alerts.
            state=State.WAITING if confirmed else State.UNKNOWN,
            since=dialog.at,
            need=need,
            files=seen.files[:1] + (asker.files[:1] if asker is not seen else ()),
            liveness=Liveness.ALIVE,
        )
    return amended


def _ref(thread: str) -> SessionRef:
    return SessionRef(LOCAL, PROVIDER, thread)


def _dialog(known: Dialog | None, wait: Wait, asker: Session | None) -> Dialog | None:
    if known and known.received_at == wait.received_at:
        return known
    at = wait.received_at
    if wait.found:
        if not asker:
            return known  # The wait cannot be dated until the thread's transcript has been read.
        if known and _may_be_open(known, asker):
            return replace(known, received_at=wait.received_at)
        at = min(at, max((call.at for call in asker.calls), default=asker.active_at))
    return Dialog(f"{wait.received_at:.3f}", at, wait.received_at)


def _may_be_open(dialog: Dialog, asker: Session) -> bool:
    """Whether, by the transcript, the dialog may have stayed open while we were disconnected."""
    return bool(_calls_before(dialog, asker)) if asker.calls else asker.prompted_at <= dialog.at


def _calls_before(dialog: Dialog, asker: Session) -> list[Call]:
    return [call for call in asker.calls if call.at <= dialog.at + _RECORDED_WITHIN]


def _topmost(session: Session, sessions: Sessions) -> Session | None:
    for _ in range(_MAX_DEPTH):  # The depth is limited in case the parents form a cycle.
        if not session.parent:
            return session
        if not (parent := sessions.get(_ref(session.parent))):
            break
        session = parent
    return None
