"""Carries out the slow actions that a click can ask for.

Each runs in a thread, one at a time, so that a double click cannot resume a session twice.
"""

from __future__ import annotations

import asyncio
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from yourturn import wording
from yourturn.errors import UserError
from yourturn.jump import execute, steps
from yourturn.jump.execute import Arrival, Visits
from yourturn.jump.plan import Target
from yourturn.jump.system import System
from yourturn.monitor import permissions
from yourturn.notices import Notices
from yourturn.paths import Paths
from yourturn.settings import Settings, template
from yourturn.state import selection
from yourturn.system import files, programs
from yourturn.system.threads import in_thread

_DOCTOR_TIMEOUT = 60.0  # Seconds.


class Result(NamedTuple):
    message: str = ""
    # True if the person can see the result, so no message need pop up.
    is_self_evident: bool = False
    lease: str | None = None  # The lease to acknowledge.


class Actions:
    def __init__(self, paths: Paths, notices: Notices, done: Callable[[Result], None]) -> None:
        self._paths, self._notices, self._done = paths, notices, done
        self.arrival: Arrival | None = None  # The result of the latest return.
        self._lock = asyncio.Lock()
        # Each running task, and its lease if the task is a return.
        self._tasks: dict[asyncio.Task[None], str | None] = {}

    @property
    def returning(self) -> frozenset[str]:
        """The leases to which a return is under way."""
        return frozenset(lease for task, lease in self._tasks.items() if lease and not task.done())

    def open(self, target: Target, lease: str | None, settings: Settings, token: str) -> None:
        def go() -> Result:
            select = functools.partial(selection.select, self._paths)
            visits = Visits(self._paths.visits, settings.open.terminal, select)
            _, arrival = visits.go(target, lease, token)
            message = f"{wording.place(target.project, target.host)}: {arrival.describe()}"
            self.arrival = arrival
            return Result(message, arrival.is_self_evident, lease if arrival.arrived else None)

        self._start(go, lease)

    def toggle(self, setting: str, on: bool) -> None:
        def change() -> Result:
            from yourturn.settings import edit

            edit.put(self._paths.settings, "alerts", setting, on)
            return Result()

        self._start(change)

    def edit_settings(self) -> None:
        self._start(lambda: _edit(self._paths.settings))

    def diagnose(self) -> None:
        self._start(lambda: _diagnose(self._paths.state / "doctor.txt"))

    def report_permissions(self, app: str) -> None:
        """Skips the queue, because the `doctor` that asks may be the action that is running."""

        async def report() -> None:
            with self._notices.guard("Reporting its permissions"):
                await in_thread(lambda: permissions.report(self._paths.permissions, app))

        self._tasks[task := asyncio.create_task(report())] = None
        task.add_done_callback(self._tasks.pop)

    def _start(self, action: Callable[[], Result], lease: str | None = None) -> None:
        self._tasks[task := asyncio.create_task(self._do(action))] = lease
        task.add_done_callback(self._tasks.pop)

    async def _do(self, action: Callable[[], Result]) -> None:
        async with self._lock:
            try:
                self._done(await in_thread(action))
            except (UserError, OSError) as error:
                self._done(Result(str(error)))
            except Exception as error:
                self._notices.failed("Acting on a click", error)


def _edit(path: Path) -> Result:
    template.write(path)
    return _show(path)


def _diagnose(path: Path) -> Result:
    doctor = [sys.executable, "-P", "-X", "utf8", "-m", "yourturn", "doctor"]
    ending = programs.run(doctor, _DOCTOR_TIMEOUT)
    if not ending.output:
        raise UserError("No report could be made. Run `yourturn doctor` in a terminal.")
    files.write(path, ending.output.encode())
    return _show(path)


def _show(path: Path) -> Result:
    execute.run_step(steps.edit(str(path), System()), System())
    return Result()
