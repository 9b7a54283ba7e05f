"""Runs the monitor in real time: waits for a hint, a command or a deadline, then ticks."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import os
import signal
import time
from collections.abc import Callable, Sequence
from math import inf

from yourturn.control import inbox, snapshot
from yourturn.control.instance import sole_monitor
from yourturn.leases.values import Command
from yourturn.ledger import Ledger
from yourturn.monitor.core import Monitor
from yourturn.monitor.hints import Hints
from yourturn.monitor.reload import SettingsFile
from yourturn.notices import Notices
from yourturn.paths import Paths
from yourturn.scan.events import Folder
from yourturn.scan.scanner import Root, Scanner
from yourturn.settings import Settings
from yourturn.sinks.notifications import NotificationSink
from yourturn.sinks.output import Output

_LISTING_LAG = 0.05  # Seconds. The listing is written after the cards, and once for a flurry.


class Loop:
    def __init__(
        self, paths: Paths, find_roots: Callable[[Settings], Sequence[Root]], output: Output
    ) -> None:
        self._paths, self._find_roots, self._output = paths, find_roots, output
        self._notices = Notices(output.tell)
        self._file = SettingsFile(paths.settings, self._notices)
        self._woken = asyncio.Event()
        self._stopping = False
        self._clicks: list[Command] = []
        self._listed: snapshot.Snapshot | None = None
        self._list_at = inf
        self._roots: Sequence[Root] = ()

    def stop(self) -> None:
        self._stopping = True
        self._woken.set()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        async with contextlib.AsyncExitStack() as stack:
            stack.enter_context(sole_monitor(self._paths, self._notices))
            stack.callback(snapshot.remove, self._paths.snapshot)
            for name in {"SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"} & set(dir(signal)):
                number = getattr(signal, name)
                if name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # As by nohup.
                    signal.signal(number, lambda *_: loop.call_soon_threadsafe(self.stop))
            ledger = stack.enter_context(
                contextlib.closing(Ledger(self._paths.ledger, self._notices))
            )
            sink = NotificationSink(ledger, self._notices, self._click)
            stack.push_async_callback(sink.close)
            hints = Hints(self._own_folders(), self._notices, self._woken.set)
            stack.callback(hints.watcher.close)
            monitor = Monitor(Scanner(hints.watcher.enter), ledger, self._file.settings.alerts)
            await self._serve(monitor, hints, sink)

    async def _serve(self, monitor: Monitor, hints: Hints, sink: NotificationSink) -> None:
        self._apply_settings(monitor)
        self._look_around(monitor, hints, sink, time.time())
        self._list(monitor, time.time())
        self._output.ready([root.path for root in monitor.scanner.profiles])
        gc.freeze()  # What is loaded by now stays, and need not be searched for garbage again.
        while not self._stopping and not self._output.broken:
            await self._wait(min(monitor.deadline, self._file.deadline, self._list_at))
            now = time.time()
            if hints.waiting or monitor.polling or now >= self._file.deadline:
                self._look_around(monitor, hints, sink, now)
            else:
                self._tick(monitor, sink, [], now)
            if now >= self._list_at:
                self._list(monitor, now)

    def _look_around(
        self, monitor: Monitor, hints: Hints, sink: NotificationSink, now: float
    ) -> None:
        if self._file.reload(now):
            self._apply_settings(monitor)
        hints.deliver(monitor.scanner, self._roots, now)
        monitor.polling = self._file.settings.watch.poll or not hints.watcher.reliable
        with inbox.receive(self._paths.inbox, now) as received:
            self._stopping |= inbox.Stop() in received
            self._tick(monitor, sink, [c for c in received if not isinstance(c, inbox.Stop)], now)
            if received:
                self._list(monitor, now)  # Its sender may ask for the status next.

    def _tick(
        self, monitor: Monitor, sink: NotificationSink, commands: list[Command], now: float
    ) -> None:
        commands, self._clicks = commands + self._clicks, []
        if outcome := monitor.tick(now, commands):
            sink.show(outcome.cards, monitor.alerts)
            self._output.happened(outcome, monitor.alerts)
            self._list_at = min(self._list_at, now + _LISTING_LAG)

    async def _wait(self, deadline: float) -> None:
        timer = None
        if deadline < inf:
            seconds = max(0.0, deadline - time.time())
            timer = asyncio.get_running_loop().call_later(seconds, self._woken.set)
        await self._woken.wait()
        self._woken.clear()
        if timer:
            timer.cancel()

    def _apply_settings(self, monitor: Monitor) -> None:
        monitor.alerts = self._file.settings.alerts
        if monitor.alerts.surface == "island":
            self._notices.post("surface", "This release has no island. Using notifications.")
        self._roots = self._find_roots(self._file.settings)

    def _own_folders(self) -> list[Folder]:
        # The settings may be a link into a dotfiles repository.
        files = {str(self._paths.settings), os.path.realpath(self._paths.settings)}
        settings = [Folder(*os.path.split(path)) for path in files]
        return [*settings, Folder(str(self._paths.inbox), inbox.SUFFIX)]

    def _click(self, command: Command) -> None:
        self._clicks.append(command)
        self._woken.set()

    def _list(self, monitor: Monitor, now: float) -> None:
        self._list_at = inf
        if (listed := monitor.snapshot(now)) == self._listed:
            return
        self._listed = listed
        self._output.listed(listed)
        try:
            snapshot.write(self._paths.snapshot, listed)
            self._notices.clear("snapshot")
        except OSError as error:
            message = f"Cannot write {self._paths.snapshot} ({error.strerror})."
            self._notices.post("snapshot", f"{message} `status` will look for itself.")
