"""Reads the whole need of a session from the agent's files, at the moment that it is asked for.

Every function here blocks, may be called from any thread, and keeps nothing. The session must have
a need. If that cannot be read, the result has the preview and a `reason`.
"""

from __future__ import annotations

from typing import Any

from yourturn.model import MAX_WHOLE_LENGTH, Need, Session, SessionFiles, WholeNeed
from yourturn.notices import log_failure
from yourturn.providers import PROVIDERS
from yourturn.providers.contract import Provider, Transcripts
from yourturn.providers.passages import Turn, subject_of, turn_of
from yourturn.scan import passages
from yourturn.scan.lines import MAX_LINE_BYTES
from yourturn.settings import Settings
from yourturn.state.listing import waiting_session_of
from yourturn.state.snapshot import SessionView
from yourturn.structs import replace
from yourturn.terms import LOCAL, State
from yourturn.text import plain
from yourturn.wording import whole as wording

# How far back to read, in bytes. The start of the turn is sought within `_MAX_TURN_BYTES`. The last
# window is used only if the need's text has still not been found.
_MAX_TURN_BYTES = 2**23
_WINDOWS = (2**16, 2**18, 2**21, _MAX_TURN_BYTES, MAX_LINE_BYTES + _MAX_TURN_BYTES)
_MAX_FILES = 1000


def of_row(row: SessionView, settings: Settings) -> WholeNeed:
    """Reads the whole need of a listed session, outside the monitor, from its own files only."""
    if session := waiting_session_of(row):
        return of_session(session, settings)
    if not row.need:
        raise ValueError("the session has no need")
    return WholeNeed(row.need, reason=wording.HIDDEN)


def of_session(session: Session, settings: Settings) -> WholeNeed:
    """Reads as much as the settings allow. The caller must check that the screen is unlocked."""
    if not settings.policy.rules_for(session).preview:
        return WholeNeed(_need_of(session).kind, reason=wording.HIDDEN)
    return read_local(session) if session.host == LOCAL else _from_host(session, settings)


def _from_host(session: Session, settings: Settings) -> WholeNeed:
    # This is imported late, since most people have no hosts.
    from yourturn.sources.hosts import whole

    if session.state is State.UNKNOWN:  # The host is out of reach, and the monitor is retrying.
        return preview_only(_need_of(session), wording.out_of_reach(session.host))
    host = next((host for host in settings.hosts if host.name == session.host), None)
    found = whole.read(host, session) if host else "Its host is no longer in the settings."
    if isinstance(found, str):
        return preview_only(_need_of(session), found)
    return _limited(replace(found, kind=_need_of(session).kind, reason=plain(found.reason, 400)))


def read_local(session: Session) -> WholeNeed:
    """Reads the whole need of a local session, without regard to the settings."""
    need, provider = _need_of(session), PROVIDERS.get(session.provider)
    if not provider or not session.files:
        return preview_only(need, wording.NO_FILES)
    try:
        return _limited(_from_files(provider, need, *session.files))
    except OSError as error:
        return preview_only(need, wording.unreadable(error.strerror or type(error).__name__))
    except Exception as error:
        log_failure("Reading a whole need", error)
        return preview_only(need, wording.NOT_UNDERSTOOD)


def preview_only(need: Need, reason: str) -> WholeNeed:
    options = (f"{number}. {option}" for number, option in enumerate(need.options, 1))
    return WholeNeed(need.kind, "\n".join((need.preview, *options)), reason=reason)


def _need_of(session: Session) -> Need:
    if not session.need:
        raise ValueError("the session has no need")
    return session.need


def _from_files(
    provider: Provider[Any], need: Need, own: SessionFiles, asker: SessionFiles | None = None
) -> WholeNeed:
    """`asker` is the subagent that opened the dialog. The prompt and edits come from `own`."""
    whole = asker and _search(provider, need, asker, wants_text=True, wants_turn=False)[0]
    wants_text = bool(need.text_id) and not whole
    found, turn = _search(provider, need, own, wants_text=wants_text, wants_turn=True)
    whole = whole or found
    if not whole or not (whole.text or whole.reason):
        has_gone = bool(need.text_id and need.preview) and not whole
        whole = preview_only(need, wording.GONE if has_gone else wording.not_recorded(need))
    return replace(whole, prompt=turn.prompt, files=turn.files, cut=not turn.has_start)


def _search(
    provider: Provider[Any], need: Need, stored: SessionFiles, *, wants_text: bool, wants_turn: bool
) -> tuple[WholeNeed | None, Turn]:
    for window in _WINDOWS:
        found, has_more = passages.read(provider, stored, window, need.at)
        turn, is_all = turn_of(need, found), not has_more or window >= _MAX_TURN_BYTES
        if wants_turn and not (turn.has_start or is_all):
            continue
        whole = subject_of(need, found, is_all=is_all)
        if whole or not wants_text or not has_more:
            break
    is_pruned = (
        isinstance(storage_spec := provider.transcripts, Transcripts) and storage_spec.is_pruned
    )
    return whole, replace(turn, has_start=turn.has_start or not (has_more or is_pruned))


def _limited(whole: WholeNeed) -> WholeNeed:
    texts = whole.text, whole.diff, whole.prompt
    is_cut = max(map(len, texts)) > MAX_WHOLE_LENGTH or len(whole.files) > _MAX_FILES
    text, diff, prompt = (each[:MAX_WHOLE_LENGTH] for each in texts)
    files = whole.files[:_MAX_FILES]
    return replace(whole, text=text, diff=diff, prompt=prompt, files=files, cut=whole.cut or is_cut)
