"""Summarises the sessions for a status bar. Each format escapes text for its own bar."""

from __future__ import annotations

import json
import re
import sys
import time
from collections.abc import Callable

from yourturn import wording
from yourturn.state.snapshot import SessionView, Snapshot
from yourturn.terms import Running, State
from yourturn.text import plain

_MAX_LISTED = 20


class _Summary:
    def __init__(self, snapshot: Snapshot, running: Running) -> None:
        rows = snapshot.sessions
        self.waiting = [row for row in rows if row.blocked or row.unread]
        self.working = [row for row in rows if row.state in (State.WORKING, State.STALLED)]
        self.listed = [*self.waiting, *self.working][:_MAX_LISTED]
        self.blocked = [row for row in self.waiting if row.blocked]
        self.unread = [row for row in self.waiting if not row.blocked]
        is_quiet = snapshot.do_not_disturb or bool(snapshot.at(time.time()).quiet_hours)
        muted = snapshot.muted or not snapshot.enabled or is_quiet
        self.silence = ["muted"] * muted if running is Running.YES else [running.value]

    @property
    def wanted(self) -> tuple[str, str]:
        """The texts for blocked and for unread sessions. Only the most urgent one is named."""
        named = self.blocked or self.unread
        more = f" +{len(named) - 1}" if named[1:] else ""
        first = f"{named[0].place}{more}" if named else ""
        unread = f"● {len(self.unread) if self.blocked else first}" if self.unread else ""
        return f"◆ {first}" if self.blocked else "", unread

    @property
    def entries(self) -> list[str]:
        entries = list(map(_entry, self.listed))
        marks = wording.disambiguators(entries, [row.session for row in self.listed])
        return [entry + mark for entry, mark in zip(entries, marks, strict=True)]

    @property
    def rest(self) -> list[str]:
        return [f"◌ {len(self.working)}"] * bool(self.working) + self.silence

    @property
    def line(self) -> str:
        return " ".join(filter(None, [*self.wanted, *self.rest]))


def _entry(row: SessionView) -> str:
    about = " · ".join(filter(None, (row.agent, row.title[:60], wording.branch(row.branch))))
    activity = plain(row.activity, 60)
    label = f"{row.label}, muted" if row.muted else row.label
    return f"{row.place}: {label} ({about})" + (f" · {activity}" if activity else "")


def _plain(summary: _Summary) -> str:
    counts = {"waiting": summary.waiting, "working": summary.working}
    parts = [f"{len(rows)} {state}" for state, rows in counts.items() if rows]
    return ", ".join(parts + summary.silence)


def _tmux(summary: _Summary) -> str:
    # tmux expands the output as a format and then reads styles in it. Doubling "#" escapes only the
    # first pass, so "#[" is broken up too.
    texts = (text.replace("#", "##").replace("#[", "# [") for text in summary.wanted)
    # Each text brings its own background, as no one colour reads on every bar, or on tmux's green.
    coloured = zip(("colour214", "colour117"), texts, strict=True)
    wanted = [f"#[fg=colour16,bg={colour}]{text}#[default]" for colour, text in coloured if text]
    return " ".join(wanted + summary.rest)


def _waybar(summary: _Summary) -> str:
    def pango(text: str) -> str:
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    states = {"blocked": summary.blocked, "waiting": summary.waiting, "working": summary.working}
    state = next((name for name, holds in states.items() if holds), "idle")
    tooltip = "\n".join(summary.entries)
    return json.dumps(
        {"text": pango(summary.line), "tooltip": pango(tooltip), "class": state, "alt": state}
    )


def _swiftbar(summary: _Summary) -> str:
    def item(text: str) -> str:
        # A "|" begins parameters, which can run commands, and leading dashes make submenus.
        return (
            re.sub("^[-~]", "\u200b\\g<0>", text.replace("|", "¦"))
            + " | emojize=false symbolize=false"
        )

    lines = [item(summary.line or "○"), "---"]
    for row, entry in zip(summary.listed, summary.entries, strict=True):
        # SwiftBar passes parameters to a shell, so only words that need no quoting are used.
        safe = re.fullmatch(r"\w[\w.-]*", row.session, re.ASCII)
        runnable = safe and re.fullmatch(r"[\w./+-]+", sys.executable, re.ASCII)
        words = enumerate(("-Pm", "yourturn", "open", row.session), 1)
        action = (
            f" bash={sys.executable} {' '.join(f'param{n}={w}' for n, w in words)} terminal=false"
        )
        lines.append(item(entry) + (action if runnable else ""))
    return "\n".join(lines)


FORMATS: dict[str, Callable[[_Summary], str]] = {
    "tmux": _tmux,
    "waybar": _waybar,
    "swiftbar": _swiftbar,
    "plain": _plain,
}


def render(snapshot: Snapshot, name: str, running: Running) -> str:
    return FORMATS[name](_Summary(snapshot, running))
