"""Every setting, with its default and the kind of value that it takes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from yourturn.leases.values import Ladder, Rules
from yourturn.settings import kinds
from yourturn.settings.kinds import Hours

_T = TypeVar("_T")


def _setting(default: _T, kind: Callable[[object], _T], *, secret: bool = False) -> _T:
    """Switches, durations and counts need no such wrapper; their type says it all."""
    metadata: dict[str, Any] = {"kind": kind, "secret": secret}
    return field(default=default, repr=not secret, metadata=metadata)


@dataclass(frozen=True, slots=True)
class Alerts(Rules):
    preview: bool = True
    sound: bool = True
    presence: bool = True
    surface: str = _setting("auto", kinds.one_of("auto", "notifications", "island"))
    quiet_hours: tuple[Hours, ...] = _setting((), kinds.hours)
    do_not_disturb: bool = True


@dataclass(frozen=True, slots=True)
class Sounds:
    finished: Path | None = _setting(None, kinds.file)
    blocked: Path | None = _setting(None, kinds.file)


@dataclass(frozen=True, slots=True)
class Open:
    terminal: tuple[str, ...] = _setting((), kinds.command)


@dataclass(frozen=True, slots=True)
class Watch:
    poll: bool = False


@dataclass(frozen=True, slots=True)
class Phone(Ladder):
    url: str = _setting("", kinds.topic_url, secret=True)
    token: str = _setting("", kinds.token, secret=True)
    apprise: tuple[str, ...] = _setting((), kinds.urls, secret=True)
    details: bool = False

    @property
    def is_set_up(self) -> bool:
        return bool(self.url or self.apprise)


@dataclass(frozen=True, slots=True)
class Host:
    name: str = _setting("", kinds.host_name)
    ssh: str = _setting("", kinds.destination)
    command: tuple[str, ...] = _setting((), kinds.command)


@dataclass(frozen=True, slots=True)
class Settings:
    alerts: Alerts = field(default_factory=Alerts)
    sounds: Sounds = field(default_factory=Sounds)
    open: Open = field(default_factory=Open)
    watch: Watch = field(default_factory=Watch)
    phone: Phone = field(default_factory=Phone)
    folders: Mapping[str, tuple[Path, ...]] = field(default_factory=dict)
    hosts: tuple[Host, ...] = ()
