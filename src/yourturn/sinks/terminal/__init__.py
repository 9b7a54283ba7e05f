"""What `run` writes to its own standard output: JSON lines, or a plain log."""

from __future__ import annotations

import errno
import json
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import TextIO

from yourturn import wording
from yourturn.leases.values import Event, EventKind, ready_event
from yourturn.sinks import Sink, Wanted

_SHUTDOWN_TIMEOUT = 2.0  # Seconds allowed for writing what is left.
_MAX_BACKLOG = 100_000  # Writes. A reader that far behind has stopped reading.
_READER_GONE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


class Output(Sink):
    """Writes from its own thread, so that a full pipe or Ctrl-S leaves no card stale."""

    task = "Writing to the terminal"

    def __init__(self) -> None:
        self.broken = False  # True once the reader has gone or has stopped reading.
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def show_message(self, message: str) -> None:
        self._print(f"yourturn: {message}", sys.stderr)

    async def close(self) -> None:
        self._jobs.put(None)
        self._thread.join(_SHUTDOWN_TIMEOUT)

    def _print(self, line: str, stream: TextIO) -> None:
        self._later(lambda: print(line, file=stream, flush=True))

    def _later(self, job: Callable[[], object]) -> None:
        self.broken |= self._jobs.qsize() > _MAX_BACKLOG
        self._jobs.put(job)

    def _work(self) -> None:
        while job := self._jobs.get():
            try:
                job()
            except OSError as error:  # A log on a full disk is no reason to stop alerting.
                if error.errno in _READER_GONE:
                    self.broken = True
                    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class JsonLines(Output):
    def ready(self) -> None:
        self._print(json.dumps(ready_event(time.time())), sys.stdout)

    def on_events(self, events: Sequence[Event], wanted: Wanted) -> None:
        self._print("\n".join(json.dumps(event.to_json()) for event in events), sys.stdout)


class Detached(Output):
    """Reports to `yourturn start` until the monitor is ready, and then closes those pipes."""

    READY = "ready"

    def ready(self) -> None:
        def redirect() -> None:
            print(self.READY, flush=True)
            with open(os.devnull, "wb") as nowhere:
                for stream in (sys.stdout, sys.stderr):
                    os.dup2(nowhere.fileno(), stream.fileno())

        self._later(redirect)


class Log(Output):
    """Writes a line for each card that comes or goes, where a table cannot be redrawn."""

    def ready(self) -> None:
        self.say("Watching your agents.")

    def on_events(self, events: Sequence[Event], wanted: Wanted) -> None:
        members = {member.lease: member for card in wanted.cards for member in card.members}
        for event in events:
            project = wording.place(event.lease.project, event.lease.key.host)
            member, reason = members.get(event.lease.key.id), wording.reason(event.reason or "")
            if event.name is EventKind.WITHDRAWN:
                self.say(f"Withdrawn: {project} ({reason})")
            elif event.name is EventKind.HELD:
                self.say(f"Held: {project} ({reason})")
            elif event.name is EventKind.ANSWERED:
                self.say(f"Answered on the island: {project} ({reason})")
            elif event.name in (EventKind.PUSHED, EventKind.REMINDED):
                self.say(f"To the phone: {project}")
            elif member and event.lease.card:
                lines = wording.member_lines(member, event.time, preview=True)
                project = wording.place(
                    event.lease.project, member.session.host, member.session.repo
                )
                needed = wording.words(member.need).label.capitalize()
                self.say(f"{needed}: {project} · {' · '.join(lines)}")

    def say(self, line: str) -> None:
        self._print(f"{time.strftime('%H:%M:%S')}  {line}", sys.stdout)
