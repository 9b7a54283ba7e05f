"""Says whether a Codex folder's approvals can be seen, and if not, why and what to do."""

from __future__ import annotations

import asyncio

from yourturn import wording
from yourturn.model import Process, Session
from yourturn.providers import PROVIDERS
from yourturn.providers.titles import HOOK
from yourturn.sources.codex_daemon import connection
from yourturn.sources.codex_daemon.connection import UnusableError
from yourturn.sources.codex_daemon.protocol import Threads
from yourturn.structs import replace
from yourturn.terms import Driver, Liveness, Notice, Severity, Topic
from yourturn.wording.titles import why_unread

_NOT_VISIBLE = "Codex approvals are not visible"


def check(root: str, sessions: list[Session]) -> tuple[bool, str]:
    """Asks the daemons, and returns whether approvals are visible and a message.

    It blocks for a few seconds at most, and runs its own event loop.
    """
    live = [s for s in sessions if s.liveness is Liveness.ALIVE and s.driver is Driver.PERSON]
    try:
        answers = [_ask(root, each) for each in {None, *map(connection.contained_daemon, live)}]
    except UnusableError as error:
        return False, unusable(root, str(error)).message
    received = [threads for threads in answers if threads]
    loaded = frozenset(thread for threads in received for thread in threads.loaded)
    return diagnose(replace(received[0], loaded=loaded) if received else None, live)


def diagnose(threads: Threads | None, live: list[Session]) -> tuple[bool, str]:
    """`threads` is None if no daemon runs."""
    outside = [s for s in live if not threads or s.id not in threads.loaded]
    if unseen := [session for session in outside if not session.is_title_read]:
        projects = ", ".join(sorted({wording.project(session.project) for session in unseen}))
        return False, (
            f"{_NOT_VISIBLE} in {projects}, where Codex runs without its daemon: with "
            "`--no-daemon`, or in an editor or app. "
            f"Resume it with plain `codex resume`.{_of_titles(unseen)}"
        )
    if outside:
        also = "through its daemon, and without that " * bool(threads)
        return True, f"Codex approvals are visible {also}in its terminal's title."
    if not threads:
        return False, (
            f"{_NOT_VISIBLE} now, as its daemon is not running. `codex` starts it, unless it is "
            "given `--no-daemon` or is too old to have one."
        )
    return True, "Codex approvals are visible through its daemon."


def _of_titles(sessions: list[Session]) -> str:
    titles = PROVIDERS[sessions[0].provider].titles
    why = max((why_unread(each, titles.turned_off_by) for each in sessions if titles), default="")
    return why and f" {why} {HOOK}"


def unusable(root: str, fault: str) -> Notice:
    cause = f"{_NOT_VISIBLE}, as its daemon cannot be used: {fault}. Finished turns still alert."
    cure = "Update yourturn, or run `codex app-server daemon restart` when no turn is running."
    return Notice(Topic.CODEX_DAEMON, Severity.WARNING, cause, cure, root)


def _ask(root: str, contained: Process | None) -> Threads | None:
    received = []

    def on_threads(threads: Threads) -> bool:
        received.append(threads)
        return False

    if sock := connection.open_socket(root, contained):
        asyncio.run(connection.listen(sock, on_threads))
    return received[0] if received else None
