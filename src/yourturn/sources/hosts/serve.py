"""Runs `yourturn feed`, which sends this machine's sessions to a monitor elsewhere.

It has no engine, ledger or lock.
"""

from __future__ import annotations

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable
from typing import BinaryIO

from yourturn.leases.rules import Policy
from yourturn.model import Session
from yourturn.notices import Notices
from yourturn.paths import Paths
from yourturn.scan.events import Watch
from yourturn.scan.stored_bindings import StoredBindings
from yourturn.settings import Settings
from yourturn.settings.reload import SettingsFile
from yourturn.sources import Sessions, whole
from yourturn.sources.hosts import wire, writer
from yourturn.sources.hosts.logins import Logins
from yourturn.sources.hosts.wire import Name
from yourturn.sources.registry import local_sources
from yourturn.sources.tracker import Tracker
from yourturn.structs import replace
from yourturn.system import clock
from yourturn.system.waking import Alarm, on_signals
from yourturn.terms import LOCAL, SessionRef, Severity
from yourturn.text import plain


class _Lines:
    """Writes the sessions that have changed since the last batch."""

    def __init__(self, output: BinaryIO, began: float) -> None:
        self.unsent: set[SessionRef] = set()
        self._output, self._began = output, began
        self._sent: dict[Name, Session] = {}

    def send(
        self, sessions: Sessions, policy: Policy, heartbeat: wire.Heartbeat, *, always: bool
    ) -> bool:
        # At the limit, any session may enter or leave the list that is sent.
        if max(len(sessions), len(self._sent)) >= wire.MAX_SESSIONS:
            self.unsent.update(sessions)
        names = (Name(*ref[1:]) for ref in self.unsent)
        sent = {name: self._sent[name] for name in names if name in self._sent}
        unsent = filter(None, map(sessions.get, self.unsent))
        chosen = writer.chosen(policy.rules_for(each).shown(each) for each in unsent)
        gone, changed = writer.changes(sent, chosen, time.time())
        self.unsent = {s.ref for n, s in chosen.items() if n not in changed and s != sent[n]}
        if not (gone or changed or always):
            return False
        now = time.time()
        listed = [
            writer.wire_session(session, now, began=self._began) for session in changed.values()
        ]
        self._output.write(wire.encode(*gone, *listed, heartbeat))
        self._output.flush()
        self._sent |= changed
        for name in (Name(line.provider, line.session) for line in gone):
            del self._sent[name]
        return True


class _Requests:
    """Reads the monitor's requests on a thread, as the loop cannot wait on every kind of input."""

    def __init__(self, descriptor: int, logins: Logins, wake: Callable[[], None]) -> None:
        self.closed = self.is_stop_requested = False
        self.kept: set[SessionRef] | None = None  # This is None until the first request.
        self._latest: wire.Read | None = None
        self._logins = logins
        self._loop, self._wake = asyncio.get_running_loop(), wake
        threading.Thread(target=self._read, args=(descriptor,), daemon=True).start()

    def take(self) -> wire.Read | None:
        latest, self._latest = self._latest, None
        return latest

    def close(self) -> None:
        self.closed = True
        self._wake()

    def stop(self) -> None:
        self.is_stop_requested = True
        self.close()

    def _receive(self, request: wire.Request) -> None:
        if isinstance(request, wire.Select):
            self._logins.select(SessionRef(LOCAL, request.provider, request.session), request.login)
            return
        self.kept = {SessionRef(LOCAL, *name) for name in request.keep}
        earlier = self._latest.sessions if self._latest else ()
        self._latest = replace(request, sessions=tuple({*earlier, *request.sessions}))
        self._wake()

    def _read(self, descriptor: int) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            # `sys.stdin` is not used, since the interpreter needs its lock in order to exit.
            with contextlib.suppress(OSError), open(descriptor, "rb", closefd=False) as lines:
                while line := lines.readline(wire.MAX_REQUEST_BYTES):
                    if request := wire.decode_request(line):
                        self._loop.call_soon_threadsafe(self._receive, request)
            self._loop.call_soon_threadsafe(self.close)


async def serve(paths: Paths, version: str, descriptor: int, output: BinaryIO) -> None:
    """Returns when the input at `descriptor` closes."""
    # Notices are not printed here, since heartbeats carry them to the monitor.
    alarm, notices = Alarm(), Notices(lambda message: None)
    file = SettingsFile(paths.settings, notices)
    logins = Logins(notices, alarm.ring)
    sources = [*local_sources(paths, paths.state / "feed", notices, alarm.ring), logins]
    bindings = StoredBindings(paths.state / "feed" / paths.bindings.name)
    tracker = Tracker(notices, sources, alarm.ring, [Watch(str(paths.settings))], bindings=bindings)
    output.write(wire.encode(wire.Hello(wire.FORMAT, version)))
    output.flush()
    requests = _Requests(descriptor, logins, alarm.ring)
    on_signals(requests.stop)
    async with contextlib.aclosing(tracker):
        tracker.configure(file.settings)
        await tracker.start()
        lines, heartbeat_at, urgent = _Lines(output, time.time()), 0.0, set[SessionRef]()
        while True:
            if file.reload(clock.steady()):
                tracker.configure(file.settings)
                # New settings may change what can be shown of any session.
                lines.unsent.update(tracker.sessions)
            if requests.kept is not None:
                tracker.keep(requests.kept)
            changed, sessions = tracker.observe().changed, tracker.sessions
            is_behind = tracker.is_walking or tracker.scanner.is_behind
            if request := None if is_behind else requests.take():
                changed |= tracker.recheck(
                    {SessionRef(LOCAL, *n) for n in request.sessions}
                ).changed
            may_be_shown, now = file.settings.policy.may_be_shown, time.time()
            urgent = {
                r for r in urgent | changed if r in sessions and may_be_shown(sessions[r], now)
            }
            tracker.set_urgent(urgent)
            lines.unsent |= changed
            at_latest = file.deadline
            # Wait for the walk, since the monitor takes a session missing from the first list as
            # gone.
            if not tracker.is_walking:
                due, heartbeat = (
                    bool(request) or clock.steady() >= heartbeat_at,
                    _heartbeat(request, notices),
                )
                if request and request.show:
                    output.write(
                        _shown(sessions.get(SessionRef(LOCAL, *request.show)), file.settings)
                    )
                if lines.send(sessions, file.settings.policy, heartbeat, always=due):
                    heartbeat_at = clock.steady() + wire.HEARTBEAT_INTERVAL
                if requests.closed and not is_behind:
                    return
                at_latest = min(at_latest, heartbeat_at)
            elif requests.is_stop_requested:
                return
            await alarm.sleep_until(tracker.next_deadline(at_latest))


def _shown(session: Session | None, settings: Settings) -> bytes:
    if not (session and session.need):
        return b""
    return wire.encode(*writer.parts(whole.of_session(session, settings)))


def _heartbeat(request: wire.Read | None, notices: Notices) -> wire.Heartbeat:
    notices.update()
    current = sorted(notices.current, key=lambda notice: notice.severity is Severity.INFO)
    messages = tuple(plain(notice.message) for notice in current[: wire.MAX_NOTICES])
    harmless = bool(current) and current[0].severity is Severity.INFO
    return wire.Heartbeat(request.number if request else 0, messages, harmless)
