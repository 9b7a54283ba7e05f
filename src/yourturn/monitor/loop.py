"""Runs the monitor in real time: waits for a file event, request or deadline, then ticks."""

from __future__ import annotations

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from math import inf
from typing import NamedTuple

from yourturn.answers.service import Answers
from yourturn.jump.execute import Visits
from yourturn.jump.plan import Targets
from yourturn.leases import resets
from yourturn.leases.rules import Presence
from yourturn.leases.values import Acknowledge, Command, Event, Mute, key_of
from yourturn.monitor import dialog
from yourturn.monitor.actions import Actions, Result
from yourturn.monitor.folder import StateFolder
from yourturn.monitor.page import PageReader
from yourturn.monitor.presence_poller import PresencePoller, PresenceQuery
from yourturn.monitor.tick import Monitor, Tick
from yourturn.monitor.upgrade import Installation
from yourturn.notices import Notices, log, log_failure
from yourturn.paths import Paths
from yourturn.scan.events import Watch
from yourturn.scan.stored_bindings import StoredBindings
from yourturn.settings.reload import SettingsFile
from yourturn.sinks import (
    Diagnose,
    EditSettings,
    Open,
    Read,
    Request,
    ShowIsland,
    Sinks,
    Stop,
    Toggle,
    Unfolded,
    Wanted,
)
from yourturn.sinks.desktop import DesktopSink
from yourturn.sinks.phone import PhoneSink
from yourturn.sinks.scripts import ScriptSink
from yourturn.sinks.terminal import Output
from yourturn.sources.hosts.source import Hosts
from yourturn.sources.registry import local_sources
from yourturn.sources.tracker import FindRoots, Tracker, roots_of_user
from yourturn.state import inbox
from yourturn.structs import replace
from yourturn.system import clock
from yourturn.system.desktop_state import ScreenLock
from yourturn.system.waking import Alarm, on_signals
from yourturn.terms import Phase, SessionRef, State

_DECIDING = "Deciding what to show"
_MAX_LABELLED = 30
_MAX_RETURN_SECONDS = 20.0  # The longest time from starting a return to acknowledging its need.
_RETRY_DELAY = 1.0  # Seconds after a tick that failed.


class Controls(NamedTuple):
    """Access to a running monitor, for the commands that try it out."""

    handle_request: Callable[[Request], None]
    desktop: DesktopSink
    actions: Actions


async def run(
    paths: Paths,
    output: Output,
    find: FindRoots = roots_of_user,
    *,
    since: float | None = None,
    installation: Installation | None = None,
    on_start: Callable[[Controls], None] = lambda controls: None,
    on_stop: Callable[[], object] = lambda: None,
) -> None:
    """Runs until told to stop, until `output` has no reader, or until an upgrade.

    `since` is when the previous monitor was last watching. `on_stop` is called before the cards
    go down with the monitor.
    """
    alarm = Alarm()
    notices = Notices(output.show_message, alarm.ring)
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(output.close)
        folder = stack.enter_context(StateFolder(paths, notices))
        log.info("Started as process %d.", os.getpid())
        file = SettingsFile(paths.settings, notices, folder.ledger.memory.providers)
        try:
            await _Loop(paths, output, find, alarm, notices, file, folder, installation).serve(
                since, on_start, on_stop
            )
        except Exception as error:
            log_failure("The monitor", error)
            raise
        log.info("Stopped.")


class _Loop:
    def __init__(
        self,
        paths: Paths,
        output: Output,
        find: FindRoots,
        alarm: Alarm,
        notices: Notices,
        file: SettingsFile,
        folder: StateFolder,
        installation: Installation | None,
    ) -> None:
        self._installation = installation
        self._paths, self._output, self._alarm = paths, output, alarm
        self._notices, self._file, self._folder = notices, file, folder
        ledger, wake = folder.ledger, alarm.ring
        last_known = [ledger.memory.live[ref].placeholder_session for ref in ledger.memory.active]
        sources = local_sources(paths, paths.state, notices, wake)
        self._hosts = Hosts(last_known, notices, wake)
        sources.append(self._hosts)
        own = [
            Watch(str(paths.settings)),
            *folder.watches,
            *(installation.watches if installation else ()),
        ]
        self._tracker = Tracker(
            notices, sources, wake, own, find, bindings=StoredBindings(paths.bindings)
        )
        self._monitor = Monitor(self._tracker, ledger, notices)
        self._targets = Targets(self._tracker.sessions)
        lock = ScreenLock(wake)
        self._presence_poller = PresencePoller(notices, wake, lock)
        self._actions = Actions(paths, notices, self._finish)
        self._answers = answers = Answers(paths, notices, lock, wake)
        desktop = DesktopSink(paths, ledger, notices, self._handle_request, lock, answers.click)
        self._desktop = desktop
        phone = PhoneSink(ledger, notices)
        self._sinks = Sinks([desktop, phone, output, ScriptSink(notices)], notices)
        self._page = PageReader(notices, desktop.fill_page)
        self._dialog: dialog.Dialog | None = None
        self._commands: list[Command] = []
        # Each session to return to, and the activation token of its click.
        self._opening: dict[SessionRef, str] = {}
        self._latest: Tick | None = None
        self._shown_for: object = None
        self._is_stopping = self._is_unfolded = False

    async def serve(
        self,
        since: float | None,
        on_start: Callable[[Controls], None],
        on_stop: Callable[[], object],
    ) -> None:
        on_start(Controls(self._handle_request, self._desktop, self._actions))
        on_signals(lambda: self._handle_request(Stop()))
        asyncio.get_running_loop().set_exception_handler(self._catch)
        try:
            await self._sinks.start()
            self._tracker.configure(self._file.settings, since)
            await self._tracker.start()
            self._tracker.hint(str(self._paths.inbox))
            while not self._is_stopping and not self._output.broken:
                deadline = min(
                    self._iterate(clock.steady()), self._file.deadline, self._folder.deadline
                )
                deadline = min(deadline, clock.steady() + self._notices.update())
                if not self._is_stopping:
                    await self._alarm.sleep_until(self._tracker.next_deadline(deadline))
        finally:
            on_stop()
            self._presence_poller.close()
            await self._answers.close()
            with self._notices.guard(_DECIDING):
                self._sinks.on_events(self._monitor.stop(), Wanted(self._file.settings))
            await self._sinks.close(but=self._output)
            await self._tracker.aclose()

    def _iterate(self, now: float) -> float:
        """Does one round, and returns when the next is due. Both times are by the steady clock."""
        receiving: contextlib.AbstractContextManager[list[inbox.InboxCommand]]
        receiving = contextlib.nullcontext([])
        if self._tracker.has_file_events or min(self._file.deadline, self._folder.deadline) < inf:
            self._folder.keep(now)
            if self._installation:
                self._installation.check(self._notices, self._stop)
            if self._file.reload(now):
                self._tracker.configure(self._file.settings)
                self._folder.forget_earlier_lists()
            receiving = inbox.receive(self._paths.inbox, has_island=self._desktop.has_island)
        with self._notices.guard(_DECIDING):
            with receiving as received:
                for request in received:
                    self._handle_request(request)
                self._tick()
            return min(self._monitor.deadline, self._dialog.until if self._dialog else inf)
        self._sinks.show(Wanted(self._file.settings))  # The tick failed, so any card may be wrong.
        self._answers.forget_clicks()
        self._shown_for = None
        return now + _RETRY_DELAY

    def _tick(self) -> None:
        commands, opening, self._commands, self._opening = self._commands, self._opening, [], {}
        settings, presence_report = self._file.settings, self._presence_poller.report
        reread = self._answers.take_rereads().union(opening)
        tick = self._monitor.tick(settings, presence_report.presence, commands, reread)
        answered, offers = self._answer(tick), self._answers.offers
        was_ready = self._latest and self._latest.is_ready
        if tick:
            self._latest = tick
            self._targets.update(tick.changed)
            self._folder.publish(tick)
            self._file.have_seen(tick.outcome.memory.providers, clock.steady())
        for session in filter(None, map(self._tracker.sessions.get, opening)):
            need = resets.as_of(time.time(), session).need
            lease = key_of(session, need).id if need else None
            self._actions.open(self._targets.of(session), lease, settings, opening[session.ref])
        self._page.follow(self._tracker.sessions, settings)
        returning, returned_to = (
            self._actions.returning,
            self._follow_dialog(presence_report.presence),
        )
        opened, announced = (self._is_unfolded, self._page.ref), self._notices.announced
        view_state = presence_report, opened, returning, returned_to, offers, announced
        if not self._latest or not (tick or self._shown_for != view_state):
            return
        self._shown_for = view_state
        outcome, snapshot = self._latest.outcome, self._latest.snapshot
        wanted = Wanted.of(
            settings,
            outcome,
            snapshot,
            presence_report.labels,
            presence_report.presence,
            presence_report.no_return_reasons,
        )
        self._sinks.show(
            replace(wanted, returning=returning, returned_to=returned_to, offers=offers)
        )
        self._sinks.on_events([*(outcome.events if tick else ()), *answered], wanted)
        self._presence_poller.set_query(self._presence_query(self._latest))
        if self._latest.is_ready and not was_ready:
            if snapshot.muted:
                self._output.show_message("Alerts are still muted. `yourturn unmute` ends that.")
            log.info("Ready, with %d sessions.", len(self._tracker.sessions))
            self._sinks.ready()

    def _answer(self, tick: Tick | None) -> list[Event]:
        """Runs straight after the tick, so that each click is checked against a fresh read."""
        changed, policy = tick.changed if tick else frozenset(), self._file.settings.policy
        has_island = self._desktop.has_island if self._latest else None
        sent = self._answers.update(self._tracker.sessions, changed, policy, has_island=has_island)
        return [event for each in sent for event in self._monitor.answered(*each)]

    def _note_return(self, lease: str) -> None:
        """Starts following the dialog, if this acknowledgement came from a return to it.

        Every return, in any process, records its visit and then acknowledges the need.
        """
        if self._latest and self._desktop.has_island:
            since = time.time() - Visits(self._paths.visits, ()).last(lease)
            if 0 <= since < _MAX_RETURN_SECONDS:
                views = self._latest.snapshot.sessions
                self._dialog = dialog.arrived_at(lease, views, clock.steady())

    def _follow_dialog(self, presence: Presence) -> str:
        """Returns the lease of the dialog that the person has returned to, or an empty string."""
        if self._dialog and self._latest:
            views = self._latest.snapshot.sessions
            self._dialog = dialog.followed(self._dialog, views, presence, clock.steady())
        return self._dialog.lease if self._dialog else ""

    def _presence_query(self, tick: Tick) -> PresenceQuery:
        sessions, live, probed = (
            self._tracker.sessions,
            tick.outcome.memory.live,
            tick.outcome.probe,
        )
        listed = tick.snapshot.sessions[:_MAX_LABELLED]
        viewed = probed | tick.outcome.clear_if_seen
        returned_to = {self._dialog.ref} if self._dialog else set()
        on_page = {self._page.ref} if self._page.ref and self._page.ref in sessions else set()
        labelled = viewed.union(returned_to, on_page, (v.ref for v in listed if self._is_unfolded))
        ending = {ref for ref in viewed if (need := sessions[ref].need) and need.ends_when_seen}
        is_counting = any(view.state is not State.IDLE for view in listed[:1])
        is_on_screen = is_counting or bool(tick.snapshot.notices)
        shows_agent_text = bool(tick.outcome.cards or on_page) or self._is_unfolded
        return PresenceQuery(
            self._file.settings,
            {ref: self._targets.of(sessions[ref]) for ref in labelled},
            probed,
            frozenset(ref for ref in probed if live[ref].phase is not Phase.SHOWN),
            frozenset(ending | returned_to),
            shows_agent_text or (self._desktop.has_island and is_on_screen),
            shows_agent_text,
        )

    def _handle_request(self, request: Request) -> None:
        unmutes = isinstance(request, Mute) and not request.duration
        log.info("Asked: %s.", "Unmute" if unmutes else inbox.kind_name(type(request)))
        match request:
            case Stop():
                if self._installation:
                    self._installation.cancel()
                self._stop()
            case Open(ref, token):
                self._opening[ref] = token
            case Toggle(setting, on):
                self._actions.toggle(setting, on)
            case EditSettings():
                self._actions.edit_settings()
            case Diagnose():
                self._actions.diagnose()
            case inbox.ReportPermissions(app):
                self._actions.report_permissions(app)
            case inbox.Select(host, provider, session, login):
                self._hosts.select(SessionRef(host, provider, session), login)
            case ShowIsland():
                self._desktop.show_list()
            case Unfolded(is_open):
                self._is_unfolded = is_open
            case Read():
                self._page.ask(request)
            case Acknowledge((lease,)):
                self._note_return(lease)
                self._commands.append(request)
            case _:
                self._commands.append(request)
        self._alarm.ring()

    def _stop(self) -> None:
        self._is_stopping = True
        self._alarm.ring()

    def _finish(self, result: Result) -> None:
        if result.lease:
            self._handle_request(Acknowledge((result.lease,)))
        if result.message:
            self._output.show_message(result.message)
        if result.message and not result.is_self_evident:
            self._sinks.note(result.message)
        self._alarm.ring()

    def _catch(self, loop: asyncio.AbstractEventLoop, context: dict[str, object]) -> None:
        if isinstance(error := context.get("exception"), Exception):
            self._notices.failed("A task of the monitor's", error)
