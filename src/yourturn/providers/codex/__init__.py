"""Codex. A rollout marks each turn's start and end; a lock says that its thread is loaded.

Observed in 0.177.3, and in 0.130.0 and 0.90.0. The files below `~/.codex` are:

- `sessions/<y>/<m>/<d>/rollout-<time>-<id>.jsonl`: the rollout, with turns, questions, plans and
  errors (`rollout.py`). After a rewind there are two, and the newer one counts.
- `thread-writer-locks/<id>.lock`: locked while the thread is loaded.
- `session_index.jsonl`: titles. Its last 256 KiB are read.

In a rollout, a command that waits for approval looks exactly like a slow one. Codex's daemon tells
them apart (`sources/codex_daemon`), and with `--no-daemon` the terminal's title does.

By default the daemon holds the locks, and frees one 60 s after its terminal closes. A finished
turn's card goes with the terminal. A dialog's stays, since the daemon keeps it waiting.

A lock that was held and no longer is means an exit. On Linux so does one that is found unheld at
the start, until its rollout goes on. A newer lock that was never seen held may be another
machine's, and the rollout decides alone. A missing lock means an exit from 0.177 on.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from yourturn.model import Call, DetectionGap, Session
from yourturn.providers import records as read
from yourturn.providers.codex.passages import fold
from yourturn.providers.codex.rollout import Rollout, begin
from yourturn.providers.contract import (
    App,
    Contents,
    Evidence,
    Locks,
    Log,
    Provider,
    ReturnMethods,
    Transcripts,
    TurnCount,
    has_removed_claim,
)
from yourturn.providers.program import Program
from yourturn.providers.titles import TitlePatterns
from yourturn.structs import replace
from yourturn.terms import Client, Driver, State
from yourturn.text import is_name, plain

_FIRST_WITH_LOCKS = (0, 177)
_LAST_WITHOUT_TURNS = (0, 90)
_TURNS = DetectionGap(
    "the end of a turn", "Upgrade Codex.", effect="the end of a turn will not alert"
)
_APPROVALS = DetectionGap(
    "approval", "A thread that runs in Codex's shared daemon shows that.", is_in_title=True
)


def _marks_turns(rollout: Rollout) -> bool:
    return not () < read.release(rollout.thread.version)[:2] <= _LAST_WITHOUT_TURNS


def _count_turns(rollout: Rollout) -> TurnCount:
    """Counts unmarked turns. A turn with an id shows that a later version resumed the thread."""
    is_unmarked = not (_marks_turns(rollout) or rollout.turn.id)
    return TurnCount(rollout.turn.over and not is_unmarked, int(is_unmarked), is_sure=True)


def _read(evidence: Evidence[Rollout]) -> Session | None:
    rollout = evidence.digest
    thread, turn = rollout.thread, rollout.turn
    if thread.internal or not rollout.active_at:
        return None
    # A thread can pass between `codex exec` and the terminal, so its latest turn's driver counts.
    driver = thread.driver if thread.driver is Driver.PARENT else turn.driver or thread.driver
    release = read.release(thread.version)
    need = turn.need
    if need:
        need = replace(need, background=turn.over and bool(turn.shells))
        need = replace(need, inherited=True) if turn.copied else need
    elif not turn.over and (turn.heartbeat or thread.client is Client.DESKTOP):
        need = turn.earlier  # In the app, any turn may yet prove to be a heartbeat.
    marks_turns = _marks_turns(rollout)
    running = State.WORKING if marks_turns else State.UNKNOWN
    in_daemon = thread.client is Client.TERMINAL and release >= _FIRST_WITH_LOCKS
    asks_unseen = not (in_daemon or thread.never_asks)
    title = plain((evidence.side_file(_NAMES) or {}).get(evidence.id, ""))
    return Session(
        provider=PROVIDER.name,
        id=evidence.id,
        need=need,
        state=running if turn.running else State.IDLE,
        since=turn.began_at,
        activity=_activity(rollout, in_daemon=in_daemon),
        project=thread.cwd,
        title=title or rollout.first_prompt,
        is_named=is_name(title, rollout.first_prompt),
        active_at=rollout.active_at,
        liveness=evidence.liveness(writes_claims=release >= _FIRST_WITH_LOCKS),
        driver=driver,
        parent=thread.parent,
        client=thread.client,
        prompted_at=rollout.prompted_at,
        calls=tuple(each.call for each in turn.calls),
        version=thread.version,
        context=rollout.context,
        readings=rollout.readings,
        detection_gaps=(*[_TURNS] * (not marks_turns), *[_APPROVALS] * asks_unseen),
    )


def _activity(rollout: Rollout, *, in_daemon: bool) -> Call | None:
    """Returns the current call, or the running command that it polls.

    A slow command outlasts its call. The model then polls it, in calls that do not name it.
    """
    calls, shells = rollout.turn.calls, rollout.turn.shells
    if not calls:
        return None
    if shells and not any(each.call.preview for each in calls):
        return replace(shells[0][1], preview=shells[0][1].preview or calls[-1].tool)
    latest = calls[-1]
    runs = rollout.thread.never_asks or (in_daemon and not latest.escalates)
    return Call(latest.call.at, latest.call.preview or latest.tool, runs)


def _names(contents: Contents, previous: Mapping[str, str] | None) -> Mapping[str, str]:
    return read.latest_by_session(contents.text, previous, "id", "thread_name")


# This file is not watched, because busy databases lie in the same folder.
_NAMES = Log("{root}/session_index.jsonl", _names)


def _resume(session: str) -> tuple[str, ...]:
    return "codex", "resume", *(["--"] if session.startswith("-") else []), session


PROVIDER: Provider[Rollout] = Provider(
    name="codex",
    label="Codex",
    root=".codex",
    root_variable="CODEX_HOME",
    transcripts=Transcripts(
        "sessions",
        # A rewind goes on in a second file, whose name adds "_" and another id.
        re.compile(r"(?:.+/)?rollout-[\d-]{10}T[\d-]{8}-(?P<session>[^/_.]+)(?:_[^/.]+)?\.jsonl"),
        has_header=True,
    ),
    claims=Locks("thread-writer-locks", re.compile(r"(?P<session>[^.]+)\.lock")),
    has_exited=has_removed_claim,
    side_files=(_NAMES,),
    count_turns=_count_turns,
    program=Program(
        "codex",
        child_variables=frozenset({"CODEX_THREAD_ID", "CODEX_SANDBOX"}),
        headless=frozenset({"exec", "e", "sandbox", "login"}),
        server=frozenset({"mcp-server"}),
        daemon=frozenset({"app-server"}),
        standalone=frozenset({"--no-daemon"}),
        takes_name=frozenset({"--add-dir", "-p", "--profile"}),
        takes_folder=frozenset({"-C", "--cd"}),
    ),
    # In 0.177 the title has a status sign, the thread's name and the folder, divided by bars.
    titles=TitlePatterns(
        dialog=r"^\[ . \] Action Required",
        working="^[⠀-⣿]",
        idle=r"^\w.* \| ",
        session=r"^(?!\[ . \]).+ \| ",
        no_session=r"^[^|⠀-⣿]+$",
        turned_off_by="`tui.terminal_title` is changed",
    ),
    begin=begin,
    fold=fold,
    read=_read,
    return_methods=ReturnMethods(
        _resume,
        app=App("Codex", "com.openai.codex", "codex-desktop"),
        links={Client.DESKTOP: "codex://threads/{id}"},
        resume_joins=True,  # In 0.177 the new terminal shows the dialog that is open.
    ),
)
