"""The person's own programs as a sink: each is run once for every event that it asks for."""

from __future__ import annotations

import asyncio
import json
import os
import shutil
import time
from collections import deque
from collections.abc import Sequence

from yourturn.leases.values import Event, ready_event
from yourturn.notices import Notices
from yourturn.settings import Script
from yourturn.sinks import Sink, Wanted
from yourturn.system import programs
from yourturn.terms import Notice, Severity, Topic
from yourturn.text import plain

TIMEOUT = 10.0  # Seconds.
BACKLOG = 1000  # Events that may wait for one script.
_SHUTDOWN_TIMEOUT = 3.0  # Seconds allowed for the events that still wait.
_FIRST_LINE = "A script needs a #! line that names a program and has no Windows line end"


class ScriptSink(Sink):
    task = "Running scripts"

    def __init__(self, notices: Notices) -> None:
        self._notices = notices
        self._runners: list[_Runner] = []

    def show(self, wanted: Wanted) -> None:
        """A script keeps its runner when only its place in the settings changes."""
        if wanted.settings.scripts == tuple(runner.script for runner in self._runners):
            return
        old, self._runners = self._runners, []
        for script in wanted.settings.scripts:
            same = (r for r in old if (r.script.on, r.script.run) == (script.on, script.run))
            if runner := next(same, None):
                old.remove(runner)
                runner.script = script
            self._runners.append(runner or _Runner(script, self._notices))
        for gone in old:
            gone.dismiss()

    def ready(self) -> None:
        self._send(ready_event(time.time()))

    def on_events(self, events: Sequence[Event], wanted: Wanted) -> None:
        for event in events if self._runners else ():
            self._send(event.to_json())

    async def close(self) -> None:
        if tasks := [runner.task for runner in self._runners if runner.task]:
            await asyncio.wait(tasks, timeout=_SHUTDOWN_TIMEOUT)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def _send(self, event: dict[str, object]) -> None:
        line = json.dumps(event).encode() + b"\n"
        for runner in self._runners:
            if not runner.script.on or event["event"] in runner.script.on:
                runner.add(line)


class _Runner:
    """Runs one script for one event at a time, so that it gets the events in order."""

    def __init__(self, script: Script, notices: Notices) -> None:
        self.task: asyncio.Task[None] | None = None
        self.script, self._notices = script, notices
        self._subject = str(id(self))  # The script's number can change, so it is not used here.
        self._lines: deque[bytes] = deque(maxlen=BACKLOG)
        self._has_dropped = False

    def add(self, line: bytes) -> None:
        self._has_dropped |= len(self._lines) == BACKLOG
        self._lines.append(line)
        if not self.task or self.task.done():
            self.task = asyncio.create_task(self._work())

    def dismiss(self) -> None:
        if self.task:
            self.task.cancel()
        self._notices.clear(Topic.SCRIPT, self._subject)

    async def _work(self) -> None:
        while self._lines:
            argv, line = self.script.run, self._lines.popleft()
            self._report_result(await programs.run_async(argv, TIMEOUT, given=line, confined=True))
        self._has_dropped = False

    def _report_result(self, ending: programs.Completed) -> None:
        """Posts or clears the script's notice.

        Notices go to the log, so they never quote arguments or output, which may hold a token.
        """
        if ending.code is None:
            fault = f"was stopped after {TIMEOUT:g} s"
        elif ending.errors:
            why = why_unavailable(self.script) or f"{plain(ending.errors)}. {_FIRST_LINE}"
            fault = f"could not be started: {why}"
        elif ending.code:
            fault = f"failed with exit code {ending.code}"
        elif self._has_dropped:
            fault = f"fell {BACKLOG:,} events behind, and missed the oldest"
        else:
            self._notices.clear(Topic.SCRIPT, self._subject)
            return
        cause, cure = f"{name_of(self.script)} {fault}.", "Try it by hand, or take it out."
        self._notices.post(Notice(Topic.SCRIPT, Severity.ERROR, cause, cure, self._subject))


def name_of(script: Script) -> str:
    """Names a script without its arguments, even if they were written as part of the program."""
    program = script.run[0]
    program = program if os.path.exists(program) else program.partition(" ")[0]
    return f"[[scripts]] entry {script.number} ({plain(os.path.basename(program), 40)})"


def why_unavailable(script: Script) -> str:
    """Returns why the script's program cannot be started, as far as is known without trying."""
    if shutil.which(program := script.run[0]):
        return ""
    if os.path.exists(program):
        return "it is not an executable file"
    if shutil.which(program.partition(" ")[0]):
        return 'each argument needs quotes of its own, as in ["my-lamp", "--quiet"]'
    return "there is no such file" if os.path.dirname(program) else "it is not on the PATH"
