"""The lease engine alone, driven as a story: this happens now, that is expected then."""

from msgspec.structs import fields

from yourturn.leases.engine import decide
from yourturn.leases.rules import AWAY_AFTER, Policy, Presence, Rule, Rules
from yourturn.leases.values import Inputs, Memory, key_of
from yourturn.model import Need, Observation, Session
from yourturn.structs import replace
from yourturn.terms import LOCAL, Liveness, NeedKind, SessionRef, State

EPOCH = 1_000_000.0
_MATCHES = {"project", "provider", "host", "need"}


class Timeline:
    """Times count from the first start. `log` holds (time, event, session)."""

    def __init__(self, *, running=True, **settings):
        self.policy, self.memory = Policy(), Memory()
        self.sessions, self.log, self.events, self.outcome = {}, [], [], None
        self.now = self.watched_since = EPOCH
        self.running, self.turns, self.presence = False, 0, Presence()
        self.awaited, self.utc_offset, self._seen = frozenset(), 0.0, {}
        self.adjustment = 0.0
        self.set(**settings)
        if running:
            self.start()

    def start(self, *, walking=False):
        """While it is `walking`, not every session is known yet."""
        self.running, self.watched_since, self._seen = True, self.now, {}
        stored, self.adjustment = replace(self.memory, active=frozenset()), 0.0
        self.memory, self.awaited = stored.restarted(), self.awaited | {LOCAL}
        self.step()
        if not walking:
            self.walked()

    def walked(self):
        self.awaited -= {LOCAL}
        self.step()

    def stop(self):
        self.running = False

    def step(self, *commands, fresh=frozenset()):
        if not self.running:
            return
        inputs = Inputs(self.policy, commands, self.presence, self.utc_offset)
        self.outcome = decide(self.memory, inputs, self.observation(fresh), self.recheck)
        self.memory = self.outcome.memory
        self.events += self.outcome.events
        for event in self.outcome.events:
            self.log.append((round(self.now - EPOCH, 3), event.name, event.lease.key.session))

    def observation(self, fresh):
        old, self._seen = (
            self._seen,
            {
                ref: replace(session, watched_since=self.watched_since)
                for ref, session in self.sessions.items()
            },
        )
        changed = {ref for ref in {*old, *self._seen} if old.get(ref) != self._seen.get(ref)}
        return Observation(
            self.now, self._seen, changed, frozenset(fresh), self.awaited, self.adjustment
        )

    def recheck(self, refs):
        self.before_recheck()
        return self.observation(refs)

    def before_recheck(self):
        """For a test to change what the fresh read will find."""

    def at(self, t):
        while self.running and self.outcome.deadline <= EPOCH + t:
            self.now = self.outcome.deadline
            self.step()
        self.now = EPOCH + t
        return self

    def sleep_until(self, t):
        self.now = EPOCH + t
        return self

    def set_clock(self, by):
        """Later times are by the new clock."""
        self.now += by
        self.adjustment += by
        self.watched_since = min(self.watched_since, self.now)
        self.step()
        return self

    def put(self, name, need, **fields):
        fields = {"liveness": Liveness.ALIVE, "project": f"/{name}", "provider": "claude", **fields}
        state = State.WAITING if need else State.WORKING
        session = Session(
            id=name, state=state, since=self.now, active_at=self.now, need=need, **fields
        )
        self.sessions[session.ref] = session
        self.step()
        return need

    def needs(self, name, kind, *, ago=0, dialog=False, inherited=False, took=None, **fields):
        self.turns += 1
        need = Need(kind, f"t{self.turns}", self.now - ago, dialog=dialog, inherited=inherited)
        need = replace(need, took=took, preview="text", options=("yes",))
        return self.put(name, need, **fields)

    def finish(self, name, **options):
        return self.needs(name, NeedKind.FINISHED, **options)

    def block(self, name, **options):
        return self.needs(name, NeedKind.APPROVAL, dialog=True, **options)

    def reply(self, name):
        self.put(name, None, prompted_at=self.now)

    def set(self, **settings):
        own = {
            each.name: settings.pop(each.name) for each in fields(Rules) if each.name in settings
        }
        self.policy = replace(self.policy, rules=replace(self.policy.rules, **own), **settings)
        self.step()

    def sense(self, *in_view, away=False, **facts):
        focused = frozenset(ref for ref in self.sessions if ref.session in in_view)
        facts = {"idle": AWAY_AFTER if away else 0, "focused": focused, **facts}
        self.presence = Presence(**facts)
        self.step()

    def lease(self, name):
        session = self.sessions[SessionRef(LOCAL, "claude", name)]
        return (key_of(session, session.need).id,)

    def rule(self, *rules):
        """Each is a table of the settings, with one pattern for each thing that it matches."""

        def made(number, table):
            matches = {key: (table[key],) for key in table.keys() & _MATCHES}
            return Rule(number, {key: table[key] for key in table.keys() - _MATCHES}, **matches)

        self.set(overrides=[made(*each) for each in enumerate(rules, 1)])

    @property
    def unread(self):
        return {ref.session for ref, lease in self.memory.live.items() if lease.is_unread}

    def when(self, *names):
        return [(t, session) for t, name, session in self.log if name in names]

    @property
    def cards(self):
        return [[member.session.id for member in card.members] for card in self.outcome.cards]
