"""This machine's sessions, for a monitor elsewhere. It has no engine, ledger or lock."""

from __future__ import annotations

import asyncio
import contextlib
import os
import threading
import time
from collections.abc import Callable, Mapping
from typing import BinaryIO

from yourturn.jump import hosted
from yourturn.jump.plan import Target
from yourturn.jump.system import System
from yourturn.model import LOCAL, Driver, Liveness, Ref, Session
from yourturn.monitor import wiring
from yourturn.monitor.hints import Hints
from yourturn.monitor.reload import SettingsFile
from yourturn.monitor.sight import Sight
from yourturn.monitor.waking import Alarm, on_signals
from yourturn.notices import Notices
from yourturn.paths import Paths
from yourturn.scan.events import Folder
from yourturn.scan.scanner import Scanner, find_roots
from yourturn.sources.hosts import wire, writer
from yourturn.sources.hosts.wire import Name
from yourturn.text import plain


class _Watch:
    """A sight of this machine alone, which follows its settings and its files."""

    def __init__(self, paths: Paths, wake: Callable[[], None]) -> None:
        self.notices = Notices(lambda message: None)  # Heartbeats carry them.
        self._file = SettingsFile(paths.settings, self.notices)
        files = {str(paths.settings), os.path.realpath(paths.settings)}
        self._hints = Hints([Folder(*os.path.split(file)) for file in files], self.notices, wake)
        sources = wiring.local_sources(paths, self.notices, wake, own="feed")
        self.sight = Sight(Scanner(self._hints.watcher.enter), sources)
        self._configure()
        self._has_looked = False

    def _configure(self) -> None:
        self._roots = find_roots(os.environ, self._file.settings.folders)
        for source in self.sight.sources:
            source.configure(self._file.settings, self._roots)

    def _deliver(self, now: float) -> None:
        self._hints.deliver(self.sight, self._roots, now, poll=self._file.settings.watch.poll)

    def look(self, now: float) -> bool:
        sight, first = self.sight, not self._has_looked
        self._has_looked = True
        if first or self._hints.waiting or sight.polling or now >= self._file.deadline:
            self._deliver(now)  # First, as the settings' folder may be new and not yet watched.
            if self._file.reload(now):
                self._configure()
                self._deliver(now)
        changed = sight.look(now)
        while first and sight.scanner.behind:  # What the first list lacks is taken to be gone.
            sight.settle(now)
        return changed or first

    def attend(self, now: float) -> None:
        """Any need that is fresh or blocks may be on a card at the other end."""
        stale = now - self._file.settings.alerts.fresh_for
        urgent = [
            ref
            for ref, s in self.sight.sessions.items()
            if s.need and s.liveness is not Liveness.ENDED and (s.need.dialog or s.need.at > stale)
        ]
        self.sight.attend(urgent, now)

    def next_look(self, now: float, at_latest: float) -> float:
        return self.sight.next_look(now, min(at_latest, self._file.deadline))

    async def close(self) -> None:
        self._hints.watcher.close()
        for source in self.sight.sources:
            await source.close()


class _Lines:
    """Writes what has changed since it last did."""

    def __init__(self, output: BinaryIO, began: float) -> None:
        self._output, self._began = output, began
        self._sent: dict[Name, Session] = {}
        self._in_tmux: dict[Name, bool] = {}

    def send(self, sessions: Mapping[Ref, Session], beat: wire.Heartbeat, *, always: bool) -> bool:
        gone, changed = writer.news(self._sent, writer.chosen(sessions.values()), time.time())
        if not (gone or changed or always):
            return False
        system = hosted.Glance()
        for name, session in changed.items():
            self._locate(name, session, system)
        now = time.time()
        listed = [
            writer.listed(session, now, began=self._began, in_tmux=self._in_tmux[name])
            for name, session in changed.items()
        ]
        self._output.write(wire.encode(*gone, *listed, beat))
        self._output.flush()
        self._sent |= changed
        for name in (Name(line.provider, line.session) for line in gone):
            del self._sent[name], self._in_tmux[name]
        return True

    def _locate(self, name: Name, session: Session, system: System) -> None:
        """It can mean going through every process, which a reply must not wait for."""
        old = self._sent.get(name)
        moved = not old or (old.process, old.liveness) != (session.process, session.liveness)
        if moved or (old and session.need and session.need != old.need):
            seen = session.driver is Driver.PERSON
            self._in_tmux[name] = seen and hosted.in_tmux(Target.of(session), system)


class _Requests:
    """Read in a thread, because not every kind of standard input can be waited on."""

    def __init__(self, descriptor: int, wake: Callable[[], None]) -> None:
        self.closed = False
        self._latest: wire.Read | None = None
        self._loop, self._wake = asyncio.get_running_loop(), wake
        threading.Thread(target=self._read, args=(descriptor,), daemon=True).start()

    def take(self) -> wire.Read | None:
        latest, self._latest = self._latest, None
        return latest

    def close(self) -> None:
        self.closed = True
        self._wake()

    def _receive(self, request: wire.Read) -> None:
        earlier = self._latest.sessions if self._latest else ()
        self._latest = wire.Read(request.number, tuple({*earlier, *request.sessions}))
        self._wake()

    def _read(self, descriptor: int) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            # Not `sys.stdin` itself, whose lock the interpreter needs in order to exit.
            with contextlib.suppress(OSError), open(descriptor, "rb", closefd=False) as lines:
                while line := lines.readline(wire.LONGEST_REQUEST):
                    if request := wire.decode_request(line):
                        self._loop.call_soon_threadsafe(self._receive, request)
            self._loop.call_soon_threadsafe(self.close)


async def serve(paths: Paths, version: str, descriptor: int, output: BinaryIO) -> None:
    """Returns when the input at `descriptor` closes."""
    alarm = Alarm()
    watch = _Watch(paths, alarm.ring)
    try:
        output.write(wire.encode(wire.Hello(wire.FORMAT, version)))
        output.flush()
        requests = _Requests(descriptor, alarm.ring)
        on_signals(requests.close)
        for source in watch.sight.sources:
            await source.start()
        now = time.time()
        lines, beat_at = _Lines(output, now), 0.0
        while True:
            changed = watch.look(now)
            if request := requests.take():
                watch.sight.recheck([Ref(LOCAL, *name) for name in request.sessions], now)
            due = bool(request) or time.monotonic() >= beat_at
            if changed or due:
                watch.attend(now)
                beat = _heartbeat(request, watch.notices)
                if lines.send(watch.sight.sessions, beat, always=due):
                    beat_at = time.monotonic() + wire.HEARTBEAT
            if requests.closed:
                return
            await alarm.sleep_until(watch.next_look(now, time.time() + beat_at - time.monotonic()))
            now = time.time()
    finally:
        await watch.close()


def _heartbeat(request: wire.Read | None, notices: Notices) -> wire.Heartbeat:
    current = list(notices.current.values())[: wire.MOST_NOTICES]
    return wire.Heartbeat(request.number if request else 0, tuple(map(plain, current)))
