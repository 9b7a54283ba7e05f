"""Every setting, with its default and the kind of value that it takes."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import Struct, field
from msgspec.structs import fields

from yourturn import durations
from yourturn.leases.rules import Policy, PushPolicy, Rule, Rules
from yourturn.settings import kinds
from yourturn.terms import Hours

_T = TypeVar("_T")
# The settings take their defaults from the engine.
_POLICY, _RULES, _PUSH_POLICY = Policy(), Rules(), PushPolicy()


class Key(NamedTuple):
    kind: Callable[[object], Any]
    shown: object  # The value in the template: the default, or an example.
    about: str
    secret: bool = False


class _Default(Struct, Generic[_T], frozen=True):
    """A default factory that also carries the `Key`, as msgspec's fields have no metadata."""

    value: _T
    key: Key

    def __call__(self) -> _T:
        return self.value


def _setting(
    default: _T,
    kind: Callable[[object], _T],
    about: str,
    *,
    secret: bool = False,
    example: object = None,
) -> _T:
    return field(default_factory=_Default(default, Key(kind, example or default, about, secret)))


class Table(Struct, frozen=True):
    def __repr__(self) -> str:
        public = (name for name, key in keys_of(type(self)).items() if not key.secret)
        return f"{type(self).__name__}({', '.join(f'{n}={getattr(self, n)!r}' for n in public)})"


def keys_of(table: type[Table]) -> dict[str, Key]:
    defaults = {each.name: each.default_factory for each in fields(table)}
    return {name: each.key for name, each in defaults.items() if isinstance(each, _Default)}


class Alerts(Table, frozen=True):
    enabled: bool = _setting(
        _RULES.enabled, kinds.switch, "false hides every card and holds new ones"
    )
    delay: float = _setting(
        _POLICY.delay, durations.parse, "how long a need must last before it alerts"
    )
    burst_window: float = _setting(
        _POLICY.burst_window, durations.parse, "how long a new card can be joined in silence"
    )
    fresh_for: float = _setting(
        _POLICY.fresh_for, durations.parse, "how long a need may alert, and its card stay"
    )
    remember_for: float = _setting(
        _POLICY.remember_for, durations.parse, "how long an ended alert is remembered"
    )
    min_turn: float = _setting(
        _RULES.min_turn, durations.parse, "a shorter finished turn is listed, but not announced"
    )
    subagents: bool = _setting(
        _RULES.subagents, kinds.switch, "alert when a subagent finishes, and list subagents"
    )
    headless: bool = _setting(
        _RULES.headless, kinds.switch, "the same for `claude -p`, `codex exec` and SDK runs"
    )
    preview: bool = _setting(True, kinds.switch, "show the command, the question or the answer")
    sound: bool = _setting(True, kinds.switch, "one chime for each interruption")
    presence: bool = _setting(
        _POLICY.uses_presence,
        kinds.switch,
        "hold back what is in view, and notice when you are away",
    )
    surface: str = _setting(
        "auto", kinds.one_of("auto", "notifications", "island"), 'or "island", or "notifications"'
    )
    quiet_hours: tuple[Hours, ...] = _setting(
        (), kinds.hours, 'such as "22:00-07:30": hold new cards and pushes back'
    )
    do_not_disturb: bool = _setting(
        True, kinds.switch, "hold them back during the system's do-not-disturb"
    )


class Island(Table, frozen=True):
    peek: float = _setting(
        8.0, durations.parse, "until finished turns fold away; 0 keeps them open"
    )
    theme: str = _setting("auto", kinds.one_of("auto", "dark", "light"), 'or "dark", or "light"')


class Answering(Table, frozen=True):
    enabled: bool = _setting(
        _RULES.answers,
        kinds.switch,
        "offer Allow once, Deny and a question's options on the island",
    )


class Sounds(Table, frozen=True):
    finished: Path | None = _setting(None, kinds.file, "a file of your own, for a finished turn")
    blocked: Path | None = _setting(None, kinds.file, "a file of your own, for a blocked agent")


class Opening(Table, frozen=True):
    terminal: tuple[str, ...] = _setting(
        (), kinds.command, 'for resuming, such as ["alacritty", "-e"]'
    )


class Watching(Table, frozen=True):
    poll: bool = _setting(False, kinds.switch, "poll as well as listening for file events")


class Phone(Table, frozen=True):
    after: float = _setting(
        _PUSH_POLICY.after, durations.parse, "how long a card goes unanswered before it is pushed"
    )
    reminders: int = _setting(
        _PUSH_POLICY.reminders, kinds.count, "how often a blocked agent is pushed again"
    )
    remind_every: float = _setting(
        _PUSH_POLICY.remind_every, durations.parse, "the time between reminders"
    )
    url: str = _setting(
        "", kinds.topic_url, "an ntfy topic; `yourturn phone setup` makes one", secret=True
    )
    token: str = _setting("", kinds.token, "for an ntfy server that wants one", secret=True)
    apprise: tuple[str, ...] = _setting(
        (), kinds.urls, "other services, as Apprise URLs", secret=True
    )
    details: bool = _setting(False, kinds.switch, "send the title and the preview too")

    @property
    def is_set_up(self) -> bool:
        return bool(self.url or self.apprise)


class Host(Table, frozen=True):
    name: str = _setting("", kinds.host_name, "what to call another machine", example="build")
    ssh: str = _setting("", kinds.destination, "where ssh finds it", example="me@build.example")
    command: tuple[str, ...] = _setting(
        (), kinds.command, "in place of ssh: a command that runs `yourturn feed` there"
    )


class Script(Table, frozen=True):
    number: int  # The entry's position in the file, from 1.
    on: tuple[str, ...] = _setting(
        (),
        kinds.events,
        "without this, every event",
        example=["delivered", "restored", "withdrawn"],
    )
    run: tuple[str, ...] = _setting(
        (), kinds.command, "the event is a JSON line on its input", secret=True, example=["my-lamp"]
    )


class Settings(Struct, frozen=True, dict=True):
    alerts: Alerts = field(default_factory=Alerts)
    island: Island = field(default_factory=Island)
    answers: Answering = field(default_factory=Answering)
    sounds: Sounds = field(default_factory=Sounds)
    open: Opening = field(default_factory=Opening)
    watch: Watching = field(default_factory=Watching)
    phone: Phone = field(default_factory=Phone)
    folders: Mapping[str, tuple[Path, ...]] = field(default_factory=dict)
    hosts: tuple[Host, ...] = ()
    rules: tuple[Rule, ...] = ()
    scripts: tuple[Script, ...] = ()
    draft: "Settings | None" = None  # The readable part of a newer file that has a mistake.

    @property
    def restricts(self) -> bool:
        """True if these settings hold back any preview, push or alert."""
        alerts, keys = self.alerts, ("enabled", "preview", "phone")
        by_rule = any(not rule.sets.get(key, True) for rule in self.rules for key in keys)
        for_all = not (alerts.enabled and alerts.preview) or bool(alerts.quiet_hours)
        return by_rule or for_all or bool(self.draft and self.draft.restricts)

    @functools.cached_property
    def policy(self) -> Policy:
        """All that the lease engine is told of the settings."""
        alerts, phone = self.alerts, self.phone
        push_policy = PushPolicy(phone.after, phone.reminders, phone.remind_every)
        return Policy(
            rules=Rules(
                enabled=alerts.enabled,
                subagents=alerts.subagents,
                headless=alerts.headless,
                min_turn=alerts.min_turn,
                preview=alerts.preview,
                sound=alerts.sound,
                answers=self.answers.enabled,
            ),
            overrides=self.rules,
            delay=alerts.delay,
            burst_window=alerts.burst_window,
            fresh_for=alerts.fresh_for,
            remember_for=alerts.remember_for,
            quiet_hours=alerts.quiet_hours,
            uses_presence=alerts.presence,
            push_policy=push_policy if phone.is_set_up else None,
            draft=self.draft.policy if self.draft else None,
        )
