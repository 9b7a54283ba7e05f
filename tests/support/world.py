"""The monitor with real files, processes and ledger, but on a made-up clock and with no sinks."""

import contextlib
from pathlib import Path
from unittest import mock

from tests.support.fake_agents import Claude, Codex, OpenCode
from yourturn.leases.rules import Presence
from yourturn.leases.values import Memory
from yourturn.monitor.tick import Monitor
from yourturn.notices import Notices
from yourturn.providers import PROVIDERS
from yourturn.scan.events import Watcher
from yourturn.scan.profile import Root
from yourturn.scan.scanner import Scanner
from yourturn.scan.stored_bindings import StoredBindings
from yourturn.settings import Alerts, Settings, Watching
from yourturn.sources.reports import Reports
from yourturn.sources.tracker import Tracker
from yourturn.state.ledger import Ledger
from yourturn.state.listing import Listing
from yourturn.structs import replace
from yourturn.terms import Instant


def snapshot_of(sessions, now, memory=None, settings=None):
    """The list that a monitor would make of `sessions`."""
    by_ref = {session.ref: session for session in sessions}
    listing = Listing(Notices(), by_ref)
    listing.update(by_ref, memory or Memory(), settings or Settings(), now)
    assert not listing.snapshot.notices
    return listing.snapshot


def stored(memory):
    """As much of the engine's memory as a ledger keeps."""
    return replace(memory, active=frozenset(), unconfirmed=frozenset(), time=0.0, adjustment=None)


def scanner():
    return Scanner(Notices(), Watcher(), StoredBindings())


def reported(folder, now):
    """The sessions that the reports in `folder` tell of."""
    source, now = Reports(folder), Instant(now)
    source.keep(set(), now)
    source.hint(None, now)
    source.check_liveness(source.update({}, set()), now)
    source.update({}, set())
    return list(source.sessions.values())


def _roots(home, agents):
    return [
        Root(name, str(home / root))
        for name in agents
        for root in (PROVIDERS[name].root, *PROVIDERS[name].other_roots)
    ]


class World(contextlib.ExitStack):
    """It watches only the folders of `agents`, as each adds to every one of thousands of ticks."""

    def __init__(self, home, agents=PROVIDERS, *, now=1_800_000_000.0, polling=True):
        super().__init__()
        self.home, self.now, self.polling = home, now, polling
        self.roots = _roots(home, agents)
        self.callback(self._check_that_all_was_watched)
        self.events, self.cards, self.messages = [], (), []
        self.monitor = self.ledger = None
        self.sources = list
        self.titles = {}  # Those of the terminals, by the pid of a process in each.
        # Or each start would write megabytes to the disk.
        self.enter_context(mock.patch("yourturn.state.ledger.RESERVE", 0))
        self.callback(self.stop)
        self.start()

    def start(self, **alerts):
        """Starts again, if need be."""
        self.stop()
        self.settings = Settings(Alerts(**alerts), watch=Watching(self.polling))
        self.adjustment = 0.0
        self.notices = Notices(self.messages.append, clock=lambda: self.clock().steady)
        self.ledger = Ledger(self.home / "ledger.sqlite", self.notices)
        self.tracker = Tracker(
            self.notices,
            self.sources(),
            find=lambda _: self.roots,
            clock=self.clock,
            bindings=StoredBindings(self.home / "bindings.json"),
            read_titles=self._read_titles,
        )
        self.monitor = Monitor(self.tracker, self.ledger, self.notices)
        self.tracker.configure(self.settings)
        self.tick()
        self.run_until(self.now)

    def _read_titles(self, pids):
        return {pid: self.titles[pid] for pid in pids if pid in self.titles}

    def clock(self):
        return Instant(self.now, self.adjustment)

    def set_clock(self, by):
        """To change `now` alone is to let time pass, as in a sleep."""
        self.now += by
        self.adjustment += by
        self.deadline += by

    def stop(self):
        if self.ledger:
            self.ledger.close()
        self.monitor = self.ledger = None

    def _check_that_all_was_watched(self):
        """Or a test that expects silence would pass for the wrong reason."""
        for root in _roots(self.home, PROVIDERS.keys() - {root.provider for root in self.roots}):
            if not any(Path(each.path).is_relative_to(root.path) for each in self.roots):
                assert not Path(root.path).exists(), f"{root.provider} is not among the `agents`"

    def claude(self, *args, **options):
        return self.enter_context(Claude(self.home, *args, clock=lambda: self.now, **options))

    def codex(self, *args, **options):
        return self.enter_context(Codex(self.home, *args, clock=lambda: self.now, **options))

    def opencode(self, **options):
        return self.enter_context(OpenCode(self.home, clock=lambda: self.now, **options))

    def tick(self, *commands, reread=frozenset()):
        if tick := self.monitor.tick(self.settings, Presence(), commands, reread):
            self.events += [event.to_json() for event in tick.outcome.events]
            self.cards, self.snapshot = tick.outcome.cards, tick.snapshot
        soonest = min(self.monitor.deadline, self.clock().steady + self.notices.update())
        self.deadline = self.tracker.next_deadline(soonest) + self.adjustment

    def hint(self, path):
        """Does what a file event would."""
        self.tracker.hint(str(path))
        self.tick()
        self.run_until(self.now)

    def notice_exits(self):
        """Does at once what the system's notice of an exit would."""
        self.tracker._on_exit(set(self.tracker.sessions))
        self.tick()

    def run_until(self, moment):
        while self.monitor and self.deadline <= moment:
            self.now = max(self.now, self.deadline)
            self.tick()
        self.now = max(self.now, moment)

    def wait(self, seconds=3):
        """By default, long enough for a poll and the delay."""
        self.run_until(self.now + seconds)

    def named(self, *names):
        return [event for event in self.events if event["event"] in names]

    @property
    def alerts(self):
        """The kind of need of every alert so far."""
        return [event["need"] for event in self.named("delivered", "folded")]

    @property
    def shown(self):
        return [member for card in self.cards for member in card.members]

    @property
    def rows(self):
        return [view._asdict() for view in self.snapshot.sessions]

    @property
    def skipped(self):
        return sum(p.skipped.total() for p in self.tracker.scanner.profiles.values())
