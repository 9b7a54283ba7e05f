"""Decides when each lease makes its moves. The package's docstring describes the states.

The order of the stages in `step` settles every collision: evidence first, then the person, then the
clock, and only what is left may be shown. A step looks at the sessions that changed and at the
leases that are active, so inactive leases cost nothing however many there are.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence, Set
from itertools import chain, islice, takewhile
from math import inf

from yourturn import projects
from yourturn.leases import cards, pushes, resets, timers
from yourturn.leases.rules import Presence, Rules
from yourturn.leases.transitions import NEW, TRANSITIONS, Move
from yourturn.leases.values import (
    Acknowledge,
    DeliveryHistory,
    Event,
    EventKind,
    Inputs,
    Lease,
    LeaseKey,
    MarkUnread,
    Memory,
    Mute,
    Outcome,
    Reason,
    Snooze,
    Turn,
    key_of,
)
from yourturn.model import HISTORY_TOLERANCE, RESET, Card, Member, Need, Observation, Push, Session
from yourturn.structs import replace
from yourturn.terms import Liveness, Phase, SessionRef, State

# These times are in seconds.
SEEN_AFTER = 3.0  # A finished turn counts as seen once its pane has been in view this long.
PROBE_TIMEOUT = 1.0  # An alert waits at most this long to learn whether its pane is in view.
KEEP_AFTER_RETURN = 120.0  # A stale card stays this long after the person returns.

MAX_REMEMBERED = 5000
MAX_PROVIDERS = 200
_POSTPONING = (Reason.MUTED, Reason.QUIET_HOURS, Reason.DO_NOT_DISTURB)
_SET_BY = {Reason.SILENCED: "enabled", Reason.SHORT_TURN: "min_turn"}


def decide(
    memory: Memory,
    inputs: Inputs,
    observation: Observation,
    recheck: Callable[[Set[SessionRef]], Observation],
) -> Outcome:
    """Runs `step`, and runs it again after each fresh read that a step asks for.

    A read counts for one step only, because it says nothing of a need that comes due after it.
    """
    outcome = step(memory, inputs, observation)
    unanswered: set[SessionRef] = set()
    while more := outcome.recheck - unanswered:
        observation = recheck(more)
        unanswered |= more - observation.fresh
        later = step(outcome.memory, replace(inputs, commands=()), observation)
        events, touched = outcome.events + later.events, outcome.touched | later.touched
        outcome = replace(later, events=events, touched=touched)
    return outcome


def step(memory: Memory, inputs: Inputs, observation: Observation) -> Outcome:
    clock_step = timers.clock_step(memory, observation)
    this = _Step(timers.shifted(memory, clock_step) if clock_step else memory, inputs, observation)
    if clock_step:
        this.touched.update(memory.ended, (lease.key for lease in memory.live.values()))
    this.follow_evidence()
    this.apply_commands()
    this.apply_time_and_settings()
    this.show_already_blocked()
    this.deliver()
    this.schedule_pushes()
    return this.outcome()


def shutdown_events(memory: Memory, now: float) -> list[Event]:
    """Returns a withdrawal for each shown lease. The leases are unchanged, for the next monitor."""
    shown = [
        x for ref in sorted(memory.active - memory.unconfirmed) if (x := memory.live[ref]).card
    ]
    left = (len({x.card for x in shown[n + 1 :]}) for n in range(len(shown)))
    return [
        Event(EventKind.WITHDRAWN, now, lease, Reason.STOPPED, cards=count, shift=memory.shift)
        for lease, count in zip(shown, left, strict=True)
    ]


class _Step:
    """Scratch space for one call of `step`. It changes nothing that it was given."""

    def __init__(self, memory: Memory, inputs: Inputs, observation: Observation) -> None:
        self.before, self.observation, self.now = memory, observation, observation.time
        self.turns, self.providers = memory.turns, memory.providers
        self.policy, self.commands = inputs.policy, inputs.commands
        self.live, self.ended, self.active = dict(memory.live), memory.ended, set(memory.active)
        self.cards, self.pushes = dict(memory.cards), dict(memory.pushes)
        self.muted_until, self.resets = memory.muted_until, dict(memory.resets)
        self.muted = {name: end for name, end in memory.muted_projects.items() if self.now < end}
        self.unconfirmed = frozenset(filter(self.is_unconfirmed, memory.unconfirmed))
        self.restarted = memory.unconfirmed - self.unconfirmed
        self.members = Counter(self.live[ref].card for ref in self.active - self.unconfirmed)
        self.events: list[Event] = []
        self.touched: set[LeaseKey] = set()
        self.already_blocked: list[SessionRef] = []  # These were blocked before watching began.
        self.recheck: set[SessionRef] = set()
        self.deadlines: list[float] = []  # Deadlines that the leases themselves do not show.

        self.probed = inputs.presence.probed
        presence = inputs.presence if self.policy.uses_presence else Presence()
        self.away = presence.is_away
        self.in_view = presence.focused if presence.is_active else frozenset()
        self.quiet = Reason.DO_NOT_DISTURB if inputs.presence.do_not_disturb else None
        if self.policy.is_quiet_at(local_time := self.now + inputs.utc_offset):
            self.quiet = Reason.QUIET_HOURS
        self.quiet_changes_at = self.now + self.policy.until_quiet_changes(local_time)

    # Changing a lease.

    def move(self, lease: Lease, move: Move, reason: Reason | None = None) -> Lease:
        phase, events = TRANSITIONS[move][lease.phase if lease.key.ref in self.live else NEW]
        moved = replace(
            lease,
            phase=phase,
            card=lease.card if phase is Phase.SHOWN else None,
            postponed=move is Move.HOLD and reason in _POSTPONING,
            was_missed=reason is Reason.EXPIRED,
            marked_unread=lease.marked_unread and move is Move.FILES_GONE,
        )
        self.put(moved)
        for name in events:  # A withdrawal names the card that it leaves.
            self.emit(name, lease if name is EventKind.WITHDRAWN else moved, reason)
        return moved

    def put(self, lease: Lease) -> Lease:
        if (old := self.live.get(ref := lease.key.ref)) != lease:
            if ref not in self.unconfirmed:
                self.members[old.card if old else None] -= 1
                self.members[lease.card] += 1
            self.live[ref] = lease
            self.touched.add(lease.key)
            (self.active.add if lease.is_active else self.active.discard)(ref)
        return lease

    def emit(self, name: EventKind, lease: Lease, reason: Reason | None) -> None:
        rule = None
        if reason in _SET_BY:
            rule = self.rules(lease).set_by_rule.get(_SET_BY[reason])
        cards = sum(1 for card, members in self.members.items() if card and members)
        self.events.append(Event(name, self.now, lease, reason, rule, cards, self.before.shift))

    # The evidence.

    def is_unconfirmed(self, ref: SessionRef) -> bool:
        """True while a lease from before a restart must be left alone.

        Its host's sessions are still being read, so a missing need proves nothing. The wait ends
        early if the session shows the same need, or has moved on.
        """
        if ref.host not in self.observation.awaited:
            return False
        lease, session = self.live[ref], self.observation.sessions.get(ref)
        if not session:
            return True
        moved_on = session.prompted_at > lease.arose or session.active_at > session.watched_since
        return not moved_on and self.key_for(ref) != lease.key

    def session(self, ref: SessionRef) -> Session | None:
        session = self.observation.sessions.get(ref)
        return session and resets.as_of(self.now, session)

    def key_for(self, ref: SessionRef) -> LeaseKey | None:
        session = self.session(ref)
        if not session or not session.need or (session.partial and session.need.inherited):
            return None  # The rest of a partial transcript may yet be written.
        return key_of(session, session.need)

    def follow_evidence(self) -> None:
        due = [ref for ref, at in self.resets.items() if at <= self.now and self.is_known(ref)]
        refs = sorted(self.restarted.union(self.observation.changed, due) - self.unconfirmed)
        for ref in refs:
            self.resets.pop(ref, None)
            if (session := self.session(ref)) and (at := resets.due_at(session)) < inf:
                self.resets[ref] = at
        keys = {ref: self.key_for(ref) for ref in refs}
        over = [lease for ref in refs if (lease := self.live.get(ref)) and lease.key != keys[ref]]
        if over:
            self.ended = {**self.ended, **{lease.key: self.end(lease) for lease in over}}
        for key in filter(None, keys.values()):
            self.follow(key, *self.evidence(key))
        self.follow_turns(refs)
        if len(self.providers) < MAX_PROVIDERS:
            self.providers |= {ref.provider for ref in refs}

    def is_known(self, ref: SessionRef) -> bool:
        return ref in self.observation.sessions or ref.host not in self.observation.awaited

    def follow_turns(self, refs: Sequence[SessionRef]) -> None:
        """Records running turns, so that one that ends while no monitor runs is left unread."""
        begun, over = {}, set()
        for session in filter(None, map(self.observation.sessions.get, refs)):
            if session.partial or session.state is State.UNKNOWN:
                continue
            if session.state is State.WORKING or (session.need and session.need.dialog):
                if not self.before.saw_turn_begin(session) and self.policy.is_opted_in(session):
                    begun[session.ref] = Turn(session.prompted_at, self.now)
            elif session.ref in self.turns:
                over.add(session.ref)
        if begun or over:
            oldest = self.now - self.policy.remember_for
            self.turns = begun | {
                ref: turn
                for ref, turn in self.turns.items()
                if ref not in over and ref not in begun
                if turn.seen_at > oldest
                or ref in self.observation.sessions
                or not self.is_known(ref)
            }

    def end(self, lease: Lease) -> Lease:
        session = self.session(ref := lease.key.ref)
        if session and session.liveness is Liveness.ENDED:
            lease = self.move(replace(lease, push=None), Move.END, Reason.CLOSED)
        elif session and not session.partial:
            is_due = self.key_for(ref) == lease.key._replace(request=RESET)
            reason = Reason.RESET_DUE if is_due else Reason.ANSWERED
            lease = self.move(replace(lease, push=None), Move.END, reason)
        else:
            lost = self.move(lease, Move.FILES_GONE, Reason.GONE)
            lease = replace(lost, postponed=lease.postponed, was_missed=lease.was_missed)
        del self.live[ref]
        self.active.discard(ref)
        self.touched.add(lease.key)
        return replace(lease, ended=self.now)

    def follow(self, key: LeaseKey, session: Session, need: Need) -> None:
        lease, old = self.live.get(key.ref), self.is_history(session, need)
        if key in self.ended:
            self.ended = dict(self.ended)
            past = self.ended.pop(key)
            # A need can vanish and return. If it never alerted, it starts again as a new one.
            is_unannounced = past.phase is Phase.PENDING and not past.has_interrupted
            lease = None if is_unannounced else replace(past, ended=None)
            # If its lease ended under this monitor, the need is not history, however old it is.
            old = old and (past.ended or 0) < session.watched_since
        if not lease:
            self.begin(key, session, need, old=old)
            return
        if need.recurs and need.at > lease.arose:
            lease = self.renew(lease, session, need)
        # A dialog may outlast the record that showed it to be a plan.
        lease = self.put(replace(lease, arose=need.at, variant=need.variant or lease.variant))
        if key.ref in self.restarted and lease.phase is Phase.PENDING:
            self.move(
                replace(lease, due=self.now + self.policy.delay), Move.START_DELAY, Reason.RESTARTED
            )

    def renew(self, lease: Lease, session: Session, need: Need) -> Lease:
        """Renews a lease for the next turn that an agent's timer has run.

        A quiet lease starts again if it has never interrupted, or if it expired unread. It never
        interrupts twice, and a dismissed card stays dismissed.
        """
        if lease.phase is not Phase.QUIET or (lease.has_interrupted and not lease.was_missed):
            return replace(lease, fresh_from=max(lease.fresh_from, min(need.at, self.now)))
        self.live.pop(lease.key.ref, None)
        self.begin(lease.key, session, need, old=self.is_history(session, need))
        return replace(
            self.live[lease.key.ref], has_interrupted=lease.has_interrupted, push=lease.push
        )

    def begin(self, key: LeaseKey, session: Session, need: Need, *, old: bool) -> None:
        lease = Lease(key, session.project, Phase.QUIET, need.at, min(need.at, self.now))
        lease = replace(lease, variant=need.variant)
        awaited_reset = need.is_reset and key.ref in self.before.resets
        # The reset may have come during sleep, so it is fresh from now.
        if awaited_reset and not old:
            lease = replace(lease, fresh_from=self.now)
        expired = self.has_expired(lease)
        if not self.policy.is_opted_in(session):
            self.move(lease, Move.IGNORE)
        elif need.inherited or (not old and self.is_copy(lease)):
            self.move(lease, Move.BASELINE, Reason.COPIED)
        elif not old and self.policy.is_too_short(session):
            self.move(lease, Move.BASELINE, Reason.SHORT_TURN)
        elif not old and not expired:
            self.move(replace(lease, due=self.now + self.policy.delay), Move.START_DELAY)
        elif need.kind.blocks and session.liveness is Liveness.ALIVE and not expired:
            self.already_blocked.append(self.move(lease, Move.FIND_BLOCKED).key.ref)
        elif old:
            lease = self.move(lease, Move.BASELINE, Reason.ALREADY_WAITING)
            missed = self.before.saw_turn_begin(session) and not self.policy.is_too_short(session)
            self.put(replace(lease, was_missed=missed or awaited_reset))
        else:
            self.move(lease, Move.BASELINE, Reason.EXPIRED)

    def is_history(self, session: Session, need: Need) -> bool:
        # During a host's first scan, a need is history unless it arose after watching began.
        if session.host in self.observation.awaited:
            return not session.watched_since < need.at < self.now + HISTORY_TOLERANCE
        return need.at < session.watched_since - HISTORY_TOLERANCE

    def is_copy(self, lease: Lease) -> bool:
        """True if another session had the same need, which a fork or a sync tool then copied."""
        return any(
            other.key.session != lease.key.session
            and other.key._replace(session=lease.key.session) == lease.key
            for other in chain(self.live.values(), self.ended.values())
            if other.arose == lease.arose and not self.is_coincidence(lease, other)
        )

    def is_coincidence(self, lease: Lease, other: Lease) -> bool:
        """True if two turns only happened to end at the same time.

        Turns whose id is their end time then have the same id. A copy would also have the same
        duration.
        """
        is_named_by_time = lease.key.turn == str(lease.arose)
        if not is_named_by_time or self.key_for(other.key.ref) != other.key:
            return False
        own, theirs = (self.observation.sessions[each.key.ref].need for each in (lease, other))
        return bool(own and theirs and own.took and theirs.took and own.took != theirs.took)

    def evidence(self, key: LeaseKey) -> tuple[Session, Need]:
        unconfirmed = key.ref in self.unconfirmed
        session = self.live[key.ref].placeholder_session if unconfirmed else self.session(key.ref)
        assert session
        assert session.need
        return session, session.need

    def rules(self, lease: Lease) -> Rules:
        return self.policy.rules_for(self.evidence(lease.key)[0])

    def active_leases(self) -> list[Lease]:
        return [self.live[ref] for ref in sorted(self.active)]

    # The person's commands.

    def apply_commands(self) -> None:
        for command in self.commands:
            if isinstance(command, Mute):
                self.mute(command)
                continue
            for lease in [each for each in self.live.values() if each.key.id in command.leases]:
                match command:
                    case Acknowledge():
                        self.move(replace(lease, push=None), Move.DROP, Reason.ACKNOWLEDGED)
                    case MarkUnread() if not lease.is_unread:
                        self.put(replace(lease, marked_unread=True))
                    case Snooze(duration=duration):
                        due = self.now + duration
                        lease = replace(
                            lease, due=due, fresh_from=due, push=None, has_interrupted=False
                        )
                        self.move(lease, Move.SNOOZE, Reason.SNOOZED)

    def mute(self, command: Mute) -> None:
        project, end = command.project, self.now + command.duration
        if project:
            same = projects.normalize(project)
            self.muted = {
                n: until for n, until in self.muted.items() if projects.normalize(n) != same
            }
            self.muted |= {project: end} if command.duration else {}
        elif command.duration:
            self.muted_until = end
        else:
            self.muted_until, self.muted = 0.0, {}

    # The clock, the settings and the person's presence.

    def apply_time_and_settings(self) -> None:
        for lease in self.active_leases():
            if lease.key.ref in self.unconfirmed:
                continue
            if lease.push and self.rules(lease).phone is False:
                lease = self.put(replace(lease, push=None))
            lease = self.put(self.with_presence(lease))
            session, need = self.evidence(lease.key)
            if not self.policy.is_opted_in(session):
                self.move(replace(lease, push=None), Move.DROP, Reason.NOT_OPTED_IN)
            elif lease.viewed_since and self.now >= lease.viewed_since + SEEN_AFTER:
                self.move(replace(lease, push=None), Move.DROP, Reason.SEEN)
            elif lease.phase is Phase.QUIET:
                continue
            elif self.has_expired(lease):
                may_be_open = need.dialog and not self.is_reachable(lease)
                self.move(lease, Move.HOLD_EXPIRED if may_be_open else Move.DROP, Reason.EXPIRED)
            elif lease.phase is Phase.SHOWN:
                self.keep_or_hide(lease)
            elif self.is_due(lease):
                self.hold_or_release(lease)

    def with_presence(self, lease: Lease) -> Lease:
        viewed_since, kept_until = None, lease.kept_until
        in_view = lease.key.ref in self.in_view and self.is_due(lease)
        if in_view and self.ends_when_seen(lease):
            viewed_since = lease.viewed_since or self.now
        if self.away and lease.phase is Phase.SHOWN:
            kept_until = inf
        elif kept_until == inf:
            kept_until = self.now + KEEP_AFTER_RETURN
        return replace(lease, viewed_since=viewed_since, kept_until=kept_until)

    def ends_when_seen(self, lease: Lease) -> bool:
        """False if marked unread: that is often done with the pane in view, and has to last."""
        return self.evidence(lease.key)[1].ends_when_seen and not lease.marked_unread

    def keep_or_hide(self, lease: Lease) -> None:
        if silence := self.silence(lease):
            # A muted card interrupts again when the mute ends. One that was switched off returns
            # silently.
            self.move(
                replace(lease, has_interrupted=silence is not Reason.MUTED), Move.HOLD, silence
            )
        elif lease.key.ref in self.restarted:
            self.move(lease, Move.RESTORE, Reason.RESTARTED)

    def hold_or_release(self, lease: Lease) -> None:
        in_view = Reason.IN_VIEW if lease.key.ref in self.in_view else None
        hold = self.silence(lease) or in_view or self.quiet
        if lease.postponed and hold not in _POSTPONING:
            lease = replace(
                lease,
                fresh_from=self.now,
                has_interrupted=lease.has_interrupted or not self.is_fresh(lease),
            )
        if hold:
            self.move(lease, Move.HOLD, hold)
        elif lease.phase is not Phase.PENDING:
            self.move(replace(lease, due=self.now), Move.RELEASE)

    def silence(self, lease: Lease) -> Reason | None:
        session = self.evidence(lease.key)[0]
        if not self.rules(lease).enabled:
            return Reason.SILENCED if self.policy.is_silenced(session) else Reason.DISABLED
        here = any(projects.covers(name, session.location) for name in self.muted)
        return Reason.MUTED if here or self.now < self.muted_until else None

    def is_due(self, lease: Lease) -> bool:
        return lease.phase not in (Phase.PENDING, Phase.SNOOZED) or lease.due <= self.now

    def is_fresh(self, lease: Lease) -> bool:
        return self.now < lease.fresh_from + self.policy.fresh_for

    def has_expired(self, lease: Lease) -> bool:
        """True if the lease is too old to show. A live agent's open dialog never expires."""
        session, need = self.evidence(lease.key)
        if lease.postponed or (need.dialog and session.liveness is Liveness.ALIVE):
            return False
        return not (self.is_fresh(lease) or (lease.card and self.now < lease.kept_until))

    def is_reachable(self, lease: Lease) -> bool:
        """False while the session's state is unknown, as when its host is out of reach."""
        return self.evidence(lease.key)[0].state is not State.UNKNOWN

    # Cards.

    def show_already_blocked(self) -> None:
        """Silently shows the needs that were already blocking when watching began.

        A long first scan finds them one by one, and they still share a card.
        """
        if found := [
            x for ref in self.already_blocked if (x := self.live[ref]).phase is Phase.PENDING
        ]:
            session = self.evidence(found[0].key)[0]
            began = session.watched_since if session.host in self.observation.awaited else inf
            card = cards.newest(self.cards, lambda x: x.arrived >= began and not x.interruptions)
            self.show([replace(lease, has_interrupted=True) for lease in found], card, None)

    def deliver(self) -> None:
        active = self.active_leases()
        pending = [x for x in active if x.phase is Phase.PENDING and self.is_reachable(x)]
        due = [lease for lease in pending if lease.due <= self.now and self.was_probed(lease)]
        if not due:
            return
        members = cards.grouped(active, lambda lease: lease.card)
        visible = {name: self.cards[name] for name in members}
        card = cards.newest(visible, lambda x: self.now - x.arrived < self.policy.burst_window)
        burst_end = min(lease.due for lease in due) + self.policy.delay
        if not card and any(self.now < lease.due <= burst_end for lease in pending):
            return  # The rest of the burst is on its way, and its own deadline will wake us.
        if due := self.require_fresh_read(due):
            eligible = [
                lease for lease in due if self.is_fresh(lease) and not lease.has_interrupted
            ]
            leader = cards.choose_leader(eligible, members[card] if card else ())
            self.show(due, card, leader)

    def was_probed(self, lease: Lease) -> bool:
        if self.probed is None or lease.key.ref in self.probed:
            return True
        self.deadlines.append(lease.due + PROBE_TIMEOUT)
        return self.now >= lease.due + PROBE_TIMEOUT

    def require_fresh_read(self, leases: Sequence[Lease]) -> list[Lease]:
        """Returns the leases whose sessions were just read, and asks for the rest to be read."""
        self.recheck |= {lease.key.ref for lease in leases} - self.observation.fresh
        return [lease for lease in leases if lease.key.ref in self.observation.fresh]

    def show(self, leases: list[Lease], card: str | None, leader: Lease | None) -> None:
        """Puts `leases` on `card`, or on a new card. The `leader` interrupts, if there is one."""
        leases = sorted(leases, key=lambda x: (x is leader, cards.rank(x)), reverse=True)
        is_joined, card = bool(card), card or cards.name_for(leases[0], self.now)
        history = self.cards.get(card, DeliveryHistory(self.now))
        self.cards[card] = history.interrupted(self.now) if leader else history
        for lease in leases:
            is_folded = leader or (is_joined and not lease.has_interrupted)
            move = Move.DELIVER if lease is leader else Move.FOLD if is_folded else Move.RESTORE
            self.move(replace(lease, card=card, has_interrupted=True), move)

    # Pushes.

    def schedule_pushes(self) -> None:
        if not (push_policy := self.policy.push_policy) or self.quiet:
            return
        for name, members in cards.grouped(self.active_leases(), lambda lease: lease.card).items():
            unpushed = [lease for lease in members if not lease.push and self.is_reachable(lease)]
            if waiting := [x for x in unpushed if self.is_fresh(x) and self.rules(x).phone]:
                card, after = self.cards[name], -inf if self.away else push_policy.after
                self.push_if_due(pushes.first_push(card, members, waiting, self.pushes, after))
        shown = [lease for lease in self.active_leases() if lease.card and self.is_reachable(lease)]
        shown = [x for x in shown if self.rules(x).phone and not self.evidence(x.key)[1].resumes]
        for due_push in list(pushes.reminders(shown, self.pushes, push_policy)):
            self.push_if_due(due_push)
        self.deadlines += [
            due_push.due for due_push in pushes.reminders(shown, self.pushes, push_policy)
        ]

    def push_if_due(self, due_push: pushes.DuePush) -> None:
        if due_push.due > self.now:
            self.deadlines.append(due_push.due)
        elif leases := self.require_fresh_read(due_push.leases):
            if due_push.replaces and not cards.blocked(leases):
                # The blocking need has not been read again yet, so the rest join the existing push.
                due_push = due_push._replace(push=due_push.replaces[0].push)
            name, push = pushes.record_push(self.pushes, due_push, leases[0], self.now)
            self.pushes[name] = push
            for lease in (*leases, *due_push.replaces):
                self.put(replace(lease, push=name))
            for lease in leases:
                self.emit(due_push.name, lease, Reason.AWAY if self.away else None)

    def push(self, name: str, leases: Sequence[Lease]) -> Push:
        """Builds a push. If an outage delays it, it must not ring when muted or stale."""
        history = self.pushes[name]
        stale_at = history.latest + self.policy.fresh_for
        self.deadlines.append(stale_at)
        shown = any(lease.card and self.is_reachable(lease) for lease in leases)
        allowed = all(self.rules(lease).phone for lease in leases)
        may_ring = shown and allowed and not self.quiet and self.now < stale_at
        card = self.card(name, history, leases)
        return Push(card, self.policy.burst_window, may_ring, private=not allowed)

    # The result.

    def card(self, name: str, history: DeliveryHistory, leases: Sequence[Lease]) -> Card:
        return Card(name, tuple(map(self.member, leases)), history.interruptions)

    def member(self, lease: Lease) -> Member:
        session = (rules := self.rules(lease)).shown(self.evidence(lease.key)[0])
        assert session.need
        return Member(lease.key.id, session, session.need, sound=rules.sound)

    def may_be_seen(self, lease: Lease) -> bool:
        session = self.evidence(lease.key)[0]
        is_there = session.liveness is Liveness.ALIVE and self.ends_when_seen(lease)
        return is_there and lease.is_unread and not self.policy.is_silenced(session)

    def outcome(self) -> Outcome:
        active = self.active_leases()
        confirmed = [lease for lease in active if lease.key.ref not in self.unconfirmed]
        on_cards = cards.grouped(confirmed, lambda lease: lease.card)
        on_pushes = cards.grouped(active, lambda lease: lease.push)
        named = {lease.card for lease in active}
        self.cards = {name: history for name, history in self.cards.items() if name in named}
        self.pushes = {name: history for name, history in self.pushes.items() if name in on_pushes}
        order = sorted(on_cards, key=lambda name: cards.urgency(on_cards[name]))
        drawn = [self.card(name, self.cards[name], on_cards[name]) for name in order]
        pushed = [self.push(name, on_pushes[name]) for name in self.pushes]
        self.prune_ended()
        visible = (Phase.PENDING, Phase.HELD, Phase.SHOWN)
        probed = frozenset(
            x.key.ref for x in confirmed if x.phase in visible and not self.silence(x)
        )
        return Outcome(
            memory=Memory(
                live=self.live,
                ended=self.ended,
                cards=self.cards,
                pushes=self.pushes,
                muted_until=self.muted_until,
                muted_projects=self.muted,
                resets=self.resets,
                turns=self.turns,
                providers=self.providers,
                time=self.now,
                shift=self.before.shift,
                adjustment=self.observation.adjustment,
                active=frozenset(self.active),
                unconfirmed=self.unconfirmed,
            ),
            cards=tuple(drawn),
            undecided=frozenset(self.cards.keys() - on_cards.keys()),
            pushes=tuple(pushed),
            events=tuple(self.events),
            touched=frozenset(self.touched),
            recheck=frozenset(self.recheck),
            probe=probed,
            clear_if_seen=frozenset(x.key.ref for x in confirmed if self.may_be_seen(x)) - probed,
            deadline=self.deadline(confirmed),
        )

    def prune_ended(self) -> None:
        def is_forgotten(lease: Lease) -> bool:
            kept_until = (lease.ended or 0) + self.policy.remember_for
            return self.now >= kept_until and not self.is_fresh(lease)

        leases = iter(self.ended.values())
        excess = list(islice(leases, max(0, len(self.ended) - MAX_REMEMBERED)))
        if forgotten := [lease.key for lease in (*excess, *takewhile(is_forgotten, leases))]:
            self.ended = dict(self.ended)
            self.touched.update(self.ended.pop(key).key for key in forgotten)

    def deadline(self, leases: Sequence[Lease]) -> float:
        deadlines = [self.muted_until, *self.muted.values(), *self.resets.values(), *self.deadlines]
        for lease in leases:
            deadlines.append((lease.viewed_since or inf) + SEEN_AFTER)
            if lease.phase is not Phase.QUIET:
                deadlines += [lease.due, lease.fresh_from + self.policy.fresh_for, lease.kept_until]
                deadlines.append(self.quiet_changes_at)
        return min((at for at in deadlines if at > self.now), default=inf)
