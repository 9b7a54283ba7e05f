"""Runs the monitor in real time: waits for a hint, a request or a deadline, then ticks."""

from __future__ import annotations

import contextlib
import gc
import os
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from math import inf

from yourturn import listing
from yourturn.control import inbox, snapshot
from yourturn.control.instance import sole_monitor
from yourturn.leases.engine import key_of
from yourturn.leases.values import Acknowledge, Command, Outcome, Phase
from yourturn.ledger import Ledger
from yourturn.model import Liveness, Ref
from yourturn.monitor import wiring
from yourturn.monitor.core import Monitor
from yourturn.monitor.errands import Errands, Report
from yourturn.monitor.hints import Hints
from yourturn.monitor.lookout import Brief, Findings, Lookout, Watched
from yourturn.monitor.reload import SettingsFile
from yourturn.monitor.waking import Alarm, on_signals
from yourturn.notices import Notices
from yourturn.paths import Paths
from yourturn.scan.events import Folder
from yourturn.scan.scanner import Root, Scanner
from yourturn.settings import Settings
from yourturn.sinks import EditSettings, Listing, Open, Request, Stop, Toggle, Wanted
from yourturn.sinks.output import Output

_LISTING_LAG = 0.05  # Seconds. The listing is written after the cards, and once for a flurry.
_MOST_LABELLED = 30

FindRoots = Callable[[Settings], Sequence[Root]]


@contextlib.asynccontextmanager
async def running(paths: Paths, find_roots: FindRoots, output: Output) -> AsyncIterator[Loop]:
    notices = Notices(output.tell)
    file = SettingsFile(paths.settings, notices)
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(sole_monitor(paths, notices))
        stack.callback(snapshot.remove, paths.snapshot)
        ledger = stack.enter_context(contextlib.closing(Ledger(paths.ledger, notices)))
        loop = Loop(paths, find_roots, output, notices, file, ledger)
        stack.push_async_callback(loop.close)
        on_signals(loop.stop)
        yield loop


class Loop:
    def __init__(
        self,
        paths: Paths,
        find_roots: FindRoots,
        output: Output,
        notices: Notices,
        file: SettingsFile,
        ledger: Ledger,
    ) -> None:
        self._paths, self._find_roots, self._output = paths, find_roots, output
        self._notices, self._file = notices, file
        self._alarm = Alarm()
        wake = notices.changed = self._alarm.ring
        self._hints = Hints(_own_folders(paths), notices, wake)
        sources = wiring.sources(paths, ledger, notices, wake)
        scanner = Scanner(self._hints.watcher.enter)
        self._monitor = Monitor(scanner, ledger, file.settings.alerts, sources)
        self._sinks = wiring.sinks(paths, ledger, notices, self._obey)
        self._lookout, self._errands = Lookout(wake), Errands(paths, self._report)
        self._stopping = self._listing = self._cannot_list = False
        self._commands: list[Command] = []
        self._roots: Sequence[Root] = ()
        self._outcome: Outcome | None = None
        self._findings = Findings()
        self._listed: snapshot.Snapshot | None = None
        self._list_at = inf

    def stop(self) -> None:
        self._stopping = True
        self._alarm.ring()

    async def close(self) -> None:
        self._hints.watcher.close()
        for sink in self._sinks:
            await sink.close()
        for source in self._monitor.sources:
            await source.close()

    async def serve(self) -> None:
        monitor = self._monitor
        self._apply_settings()
        for source in monitor.sources:
            await source.start()
        self._look_around(time.time())
        self._list(time.time())
        if self._listed and self._listed["muted"]:
            self._output.tell("Alerts are still muted. `yourturn unmute` ends that.")
        self._output.ready([r.path for r in monitor.scanner.profiles if os.path.isdir(r.path)])
        gc.freeze()  # What is loaded by now stays, and need not be searched for garbage again.
        while not self._stopping and not self._output.broken:
            await self._alarm.sleep_until(min(monitor.deadline, self._file.deadline, self._list_at))
            now = time.time()
            if self._hints.waiting or monitor.polling or now >= self._file.deadline:
                self._look_around(now)
            else:
                self._tick(now)
            if now >= self._list_at or (
                self._listed and self._listed["notices"] != self._notices.current
            ):
                self._list(now)

    def _apply_settings(self) -> None:
        settings = self._file.settings
        self._monitor.alerts = settings.alerts
        self._monitor.ladder = settings.phone if settings.phone.is_set_up else None
        self._roots = self._find_roots(settings)
        for source in self._monitor.sources:
            source.configure(settings, self._roots)
        self._list_at = 0

    def _look_around(self, now: float) -> None:
        if self._file.reload(now):
            self._apply_settings()
        self._hints.deliver(self._monitor, self._roots, now, poll=self._file.settings.watch.poll)
        with inbox.receive(self._paths.inbox, now) as received:
            for request in received:
                self._obey(request)
            self._tick(now)
            if received:
                self._list(now)  # Its sender may ask for the status next.

    def _tick(self, now: float) -> None:
        commands, self._commands = self._commands, []
        found, self._findings = self._findings, self._lookout.findings
        self._monitor.presence = self._findings.presence
        outcome = self._monitor.tick(now, commands)
        self._outcome = outcome or self._outcome
        if outcome or found != self._findings:
            self._show()
        if outcome:
            self._output.happened(outcome, self._monitor.alerts)
            self._list_at = min(self._list_at, now + _LISTING_LAG)

    def _show(self) -> None:
        if not (outcome := self._outcome):
            return
        labels, settings = self._findings.labels, self._file.settings
        cards = tuple(
            replace(
                card,
                members=tuple(
                    replace(m, action=labels.get(m.session.ref, "")) for m in card.members
                ),
            )
            for card in outcome.cards
        )
        wanted = Wanted(
            settings, cards, outcome.pushes, self._listed, labels, self._findings.locked
        )
        for sink in self._sinks:
            sink.show(wanted)
        self._lookout.brief(self._brief(outcome))

    def _brief(self, outcome: Outcome) -> Brief:
        sessions = self._monitor.sessions
        # With two live sessions in a folder, a terminal found by its folder could show either.
        crowds = Counter(
            (s.provider, s.project, s.process)
            for s in (sessions.values() if outcome.probe else ())
            if s.liveness is not Liveness.ENDED and not s.parent
        )
        leases = {}
        for key in outcome.probe:
            target = listing.target(sessions[key.ref], sessions)
            alone = crowds[target.provider, target.project, target.process] <= 1
            leases[key] = Watched(target, outcome.memory.live[key].phase is Phase.SHOWN, alone)
        rows = self._listed["sessions"][:_MOST_LABELLED] if self._listed and self._listing else ()
        refs = [Ref(row["host"], row["provider"], row["session"]) for row in rows]
        listed = {ref: listing.target(sessions[ref], sessions) for ref in refs if ref in sessions}
        minds_lock = any(sink.minds_lock for sink in self._sinks)
        return Brief(self._file.settings, leases, listed, minds_lock)

    def _obey(self, request: Request) -> None:
        match request:
            case Stop():
                self.stop()
            case Open(ref):
                self._open(ref)
            case Toggle(setting, on):
                self._errands.toggle(setting, on)
            case EditSettings():
                self._errands.edit_settings()
            case Listing(is_open):
                self._listing = is_open
                self._show()
            case _:
                self._commands.append(request)
                self._alarm.ring()

    def _open(self, ref: Ref) -> None:
        self._monitor.recheck([ref], time.time())
        self._monitor.unsettle()
        self._alarm.ring()
        sessions = self._monitor.sessions
        if session := sessions.get(ref):
            lease = key_of(session, session.need).id if session.need else None
            self._errands.open(listing.target(session, sessions), lease, self._file.settings)

    def _report(self, report: Report) -> None:
        if report.lease:
            self._obey(Acknowledge((report.lease,)))
        if report.message:
            self._output.tell(report.message)
        if report.message and not report.evident:
            for sink in self._sinks:
                sink.note(report.message)

    def _list(self, now: float) -> None:
        self._list_at = inf
        listed, old = self._monitor.snapshot(now), self._listed
        listed["notices"] = dict(self._notices.current)
        self._listed = listed
        self._show()
        if listed == old:
            return
        self._output.listed(listed)
        try:
            snapshot.write(self._paths.snapshot, listed)
        except OSError as error:
            if not self._cannot_list:  # No standing notice, which would be a change to write.
                self._cannot_list = True
                message = f"Cannot write {self._paths.snapshot} ({error.strerror})."
                self._output.tell(f"{message} `status` will look for itself.")


def _own_folders(paths: Paths) -> list[Folder]:
    # The settings may be a link into a dotfiles repository.
    files = {str(paths.settings), os.path.realpath(paths.settings)}
    return [
        *(Folder(*os.path.split(file)) for file in files),
        Folder(str(paths.inbox), inbox.SUFFIX),
    ]
