"""The engine's settings, and what is known of the person's presence. Times are in seconds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import inf
from typing import Any

from msgspec import Struct, field

from yourturn import projects
from yourturn.model import Session
from yourturn.structs import replace
from yourturn.terms import Driver, Hours, Liveness, SessionRef

# Seconds without keyboard or mouse input.
ACTIVE_WITHIN = 30.0
AWAY_AFTER = 180.0
_DAY = 86_400


class Rules(Struct, frozen=True):
    """The settings that apply to one session."""

    enabled: bool = True
    subagents: bool = False
    headless: bool = False
    min_turn: float = 0.0
    preview: bool = True
    phone: bool | None = True  # None sends nothing more, but withdraws no push.
    sound: bool | str = True  # A string is the path of a sound file.
    answers: bool = False  # True if its dialogs can be answered on the island.
    # The number of the rule that set each field, if a rule did.
    set_by_rule: Mapping[str, int] = field(default_factory=dict)

    def shown(self, session: Session) -> Session:
        """Returns the session without the text that `preview = false` hides."""
        if self.preview:
            return session
        need = session.need and replace(session.need, preview="", options=())
        activity = session.activity and replace(session.activity, preview="")
        title = session.title if session.is_named else ""
        return replace(session, need=need, activity=activity, title=title)


class Rule(Struct, frozen=True):
    """Sets fields of `Rules` for the sessions that it matches. With no patterns it matches all."""

    number: int  # The rule's position in the settings file, from 1.
    sets: Mapping[str, Any]
    project: Sequence[str] = ()
    provider: Sequence[str] = ()
    host: Sequence[str] = ()
    need: Sequence[str] = ()
    is_precaution: bool = False  # True if it stands in for settings that were not understood.

    @property
    def is_narrow(self) -> bool:
        return any((self.project, self.provider, self.host, self.need))

    def matches(self, session: Session) -> bool:
        need = session.need.kind if session.need else ""
        named = (self.provider, session.provider), (self.host, session.host), (self.need, need)
        return all(
            not patterns
            or any(projects.matches_glob(name.casefold(), each.casefold()) for each in patterns)
            for patterns, name in named
        ) and (not self.project or any(projects.covers(p, session.location) for p in self.project))


class PushPolicy(Struct, frozen=True):
    """When a card follows the person to their phone."""

    after: float = 2 * 60.0
    reminders: int = 0
    remind_every: float = 10 * 60.0


class Policy(Struct, frozen=True, dict=True):
    """The settings that apply to all sessions, and the lookup of each session's `Rules`."""

    rules: Rules = field(default_factory=Rules)
    overrides: Sequence[Rule] = ()  # A later rule overrides an earlier one.
    delay: float = 2.0
    burst_window: float = 5.0
    fresh_for: float = 20 * 60.0
    remember_for: float = 12 * 3600.0
    quiet_hours: tuple[Hours, ...] = ()
    uses_presence: bool = True
    push_policy: PushPolicy | None = None  # None if no phone is set up.
    # The readable part of a newer settings file that has a mistake. It can only restrict.
    draft: Policy | None = None

    @cached_property
    def _cache(self) -> dict[object, Rules]:
        return {}

    def rules_for(self, session: Session) -> Rules:
        need = session.need and session.need.kind
        alike = session.location, session.provider, need
        if alike not in self._cache:
            matching = [rule for rule in self.overrides if rule.matches(session)]
            values = {name: value for rule in matching for name, value in rule.sets.items()}
            set_by_rule = {name: rule.number for rule in matching for name in rule.sets}
            self._cache[alike] = replace(self.rules, set_by_rule=set_by_rule, **values)
            if self.draft:
                self._cache[alike] = self.draft.restrict(self._cache[alike], session)
        return self._cache[alike]

    def restrict(self, rules: Rules, session: Session) -> Rules:
        own = self.rules_for(session)
        preview = rules.preview and own.preview and own.enabled
        may_push = self.push_policy and own.phone and own.enabled
        phone = rules.phone and (True if may_push else None)
        return replace(rules, preview=preview, phone=phone, answers=False)

    @cached_property
    def is_enabled(self) -> bool:
        """Whether any session could alert. A rule with nothing to match silences them all."""
        enabled = self.rules.enabled
        for rule in (rule for rule in self.overrides if "enabled" in rule.sets):
            enabled = rule.sets["enabled"] or (enabled and rule.is_narrow)
        return enabled

    @cached_property
    def may_answer(self) -> bool:
        """Whether any session could be answered. While the settings have a mistake, none can."""
        answers = self.rules.answers
        for rule in (rule for rule in self.overrides if "answers" in rule.sets):
            answers = rule.sets["answers"] or (answers and rule.is_narrow)
        return answers and not self.draft

    def is_silenced(self, session: Session) -> bool:
        """True if a rule turns this session's alerts off, as opposed to the global switch."""
        rules = self.rules_for(session)
        return not rules.enabled and "enabled" in rules.set_by_rule

    def is_too_short(self, session: Session) -> bool:
        need = session.need
        if not need or need.kind.blocks or need.took is None:
            return False
        return need.took < self.rules_for(session).min_turn

    def is_opted_in(self, session: Session) -> bool:
        if session.need and session.need.dialog:
            return True  # The parent or program has not answered, so only the person can.
        rules = self.rules_for(session)
        if session.driver is Driver.PARENT:
            return rules.subagents
        return rules.headless or session.driver is Driver.PERSON

    def may_be_shown(self, session: Session, now: float) -> bool:
        """True if the session could be on a card. A feed asks, as it cannot see the real cards."""
        if not session.need or session.liveness is Liveness.ENDED:
            return False
        return session.need.dialog or now < session.need.at + self.fresh_for

    def is_quiet_at(self, local_time: float) -> bool:
        return any(hours.holds(local_time % _DAY / 60) for hours in self.quiet_hours)

    def until_quiet_changes(self, local_time: float) -> float:
        waits = ((60 * edge - local_time) % _DAY for hours in self.quiet_hours for edge in hours)
        return min(filter(None, waits), default=inf)


class Presence(Struct, frozen=True):
    """The latest that the desktop said of the person. An unknown value never holds an alert."""

    idle: float | None = None
    locked: bool = False
    do_not_disturb: bool = False
    focused: frozenset[SessionRef] = frozenset()  # The sessions whose own pane has the focus.
    # The sessions whose focus has been checked, or None if nothing checks it.
    probed: frozenset[SessionRef] | None = None

    @property
    def is_active(self) -> bool:
        return self.idle is not None and self.idle < ACTIVE_WITHIN and not self.locked

    @property
    def is_away(self) -> bool:
        return self.locked or (self.idle is not None and self.idle >= AWAY_AFTER)
