"""The monitor and its desktop, and what can be seen of them from outside."""

from __future__ import annotations

import asyncio
import contextlib
import json
import re
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

import psutil

from soak import screen
from soak.clock import Clock
from soak.growth import Sample
from soak.record import BURST_WINDOW, DELAY, FRESH_FOR, Event, MonitorRun, Record
from tests.support.desktop import Desktop
from tests.support.running import NO_OVERRIDE, Running, paths, yourturn

POLL_INTERVAL = 0.1  # Seconds.
_SETTINGS = f"""\
[alerts]
surface = "notifications"
delay = {DELAY}
burst_window = {BURST_WINDOW}
fresh_for = {FRESH_FOR}
"""


class Harness:
    def __init__(self, home: Path, desktop: Desktop, clock: Clock) -> None:
        self.home, self.desktop, self.clock, self.paths = home, desktop, clock, paths(home)
        self.record, self.tally = Record(), Counter[str]()
        self.turns, self.over = 0, False
        self.latest: dict[str, Event] = {}  # By lease.
        self.on_screen: set[str] = set()  # Projects.
        self.wipes: list[float] = []
        # With no player on the path, every sound is asked of dunst, where it can be counted.
        self._env = {**desktop.env, **clock.env, "PATH": str(home / "nothing")}
        self.monitor = self._new_monitor()
        self._alive, self._events_taken = False, 0
        self._listed: set[str] = set()
        self._status_wanted = asyncio.Event()
        self.paths.settings.parent.mkdir(parents=True)
        self.write_settings()

    def write_settings(self) -> None:
        draft = self.paths.settings.with_name("draft")
        draft.write_text(_SETTINGS)
        draft.replace(self.paths.settings)

    def command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return yourturn(self.home, *arguments, **self._env)

    async def start(self) -> None:
        self.monitor, self._events_taken = self._new_monitor(), 0
        await asyncio.to_thread(self.monitor.__enter__)
        self.record.monitor_runs.append(MonitorRun(self.monitor.named("ready")[0]["seen"]))
        self._alive = True

    def kill(self) -> None:
        self._listen()
        self._alive = False
        self.monitor.kill()
        self.record.monitor_runs[-1].killed = time.time()
        self._take_events()

    def close(self) -> None:
        if hasattr(self.monitor, "pid"):
            self.monitor.kill()

    async def watch(self) -> None:
        while True:
            self._listen()
            self.on_screen = set().union(*map(screen.projects, self.desktop.notifications()))
            await asyncio.sleep(POLL_INTERVAL)

    def is_listed(self, lease: str) -> bool:
        """Whether the last `status` showed it waiting. If not, another is run."""
        if lease not in self._listed:
            self._status_wanted.set()
        return lease in self._listed

    async def run_status(self) -> None:
        while await self._status_wanted.wait():
            done = await asyncio.to_thread(self.command, "status", "--json")
            assert not done.returncode, f"`status` failed:\n{done.stderr}"
            rows = json.loads(done.stdout)["sessions"]
            self._listed = {row["lease"] for row in rows if row["state"] == "waiting"}
            self._status_wanted.clear()

    def sample(self) -> Sample:
        process, ledger = psutil.Process(self.monitor.pid), self.paths.ledger
        size = sum(part.stat().st_size for part in ledger.parent.glob(f"{ledger.name}*"))
        memory = process.memory_info().rss
        files, threads = open_files(process.pid), process.num_threads()
        return Sample(len(self.latest), memory // 1024, files, threads, size // 1024)

    def finish_record(self) -> Record:
        self._listen()
        self.record.left_on_screen = self.desktop.displayed()
        self.record.periods = screen.periods(self.desktop.sent, self.desktop.closed, self.wipes)
        self.record.sounds = screen.sounds(self.desktop.sent)
        return self.record

    def _new_monitor(self) -> Running:
        """We are root in our namespace, so the agents can write where it cannot read."""
        return Running(self.home, prefix=[shutil.which("setpriv"), *NO_OVERRIDE], **self._env)

    def _listen(self) -> None:
        if self._alive:
            self._take_events()
            said = self.monitor.stderr
            assert "Traceback" not in said, f"the monitor raised:\n{said}"
            with contextlib.suppress(psutil.NoSuchProcess):
                if psutil.Process(self.monitor.pid).status() != psutil.STATUS_ZOMBIE:
                    return
            raise AssertionError(
                f"the monitor ended by itself, with {self.monitor.kill()}:\n{said}"
            )

    def _take_events(self) -> None:
        lines = self.monitor.events[self._events_taken :]
        self._events_taken += len(lines)
        for line in lines:
            if "lease" in line:
                event = self.latest[line["lease"]] = Event(
                    line["event"],
                    line["lease"],
                    monitor_run=len(self.record.monitor_runs) - 1,
                    decided=self.clock.real(line["time"], by=line["seen"]),
                    received=line["seen"],
                    wall_time=line["time"],
                    card=line.get("card", ""),
                    reason=line.get("reason", ""),
                )
                self.record.events.append(event)


def open_files(pid: int) -> int:
    """Counts descriptors, but for one pidfd for each live process, as agents come and go.

    A second pidfd for a process counts, and so does one whose process has gone (its pid is -1).
    """
    infos = []
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):  # It was closed meanwhile.
            infos.append(path.read_text())
    return len(infos) - len(set(re.findall(r"(?m)^Pid:\s+(\d+)", "".join(infos))))
