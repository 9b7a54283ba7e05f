"""Draws the list of sessions in a terminal. Agents' text goes in as `Text`, never as markup."""

from __future__ import annotations

import os
from collections.abc import Sequence

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from yourturn import durations, wording
from yourturn.control.snapshot import Row, Snapshot
from yourturn.text import plain

# By need or state. The marks differ in shape too, for terminals and eyes without colour.
_LOOKS = {
    "approval": ("◆", "needs approval", "bold yellow"),
    "question": ("◆", "has a question", "bold yellow"),
    "error": ("▲", "error", "bold red"),
    "finished": ("●", "your turn", "bold cyan"),
    "working": ("◌", "working", ""),
    "stalled": ("◌", "stalled", "magenta"),
    "unknown": ("?", "unknown", "dim"),
    "idle": ("·", "idle", "dim"),
}
_SHORT_ID = 8
_UNLIMITED = 200  # Columns, where the output is no terminal.


def console() -> Console:
    result = Console(markup=False, highlight=False, emoji=False)
    if not result.is_terminal and "COLUMNS" not in os.environ:
        result.width = _UNLIMITED
    return result


def draw(
    snapshot: Snapshot, now: float, *, footer: str = "", height: int | None = None
) -> RenderableType:
    """`height` makes it a live view: it fits the screen, and counts no seconds."""
    rows = _fitting(snapshot["sessions"], height)
    parts: list[RenderableType] = [
        _table(rows, now, live=bool(height)) if rows else Text("No sessions in the last 12 hours.")
    ]
    if hidden := len(snapshot["sessions"]) - len(rows):
        parts.append(Text(f"  and {hidden} more; `yourturn status` lists them all", "dim"))
    if not snapshot["enabled"]:
        parts.append(Text("Alerts are off in the settings.", "yellow"))
    elif snapshot["muted"]:
        until = snapshot["muted_until"]
        end = (
            f"the mute ends {wording.moment(until, now)}" if until else "`yourturn unmute` ends it"
        )
        parts.append(Text(f"Muted; {end}.", "yellow"))
    if footer:
        parts += [Text(), Text(footer, "dim")]
    return Group(*parts)


def _fitting(rows: Sequence[Row], height: int | None) -> Sequence[Row]:
    if height is None:
        return rows
    room = height - 5  # For the heading and all that may follow the table.
    for count, row in enumerate(rows):
        room -= 2 if row["detail"] else 1
        if room < 0:
            return rows[: max(1, count)]
    return rows


def _table(rows: Sequence[Row], now: float, *, live: bool) -> Table:
    table = Table(box=None, header_style="dim", pad_edge=False)
    table.add_column("  STATE", no_wrap=True)
    table.add_column("FOR", no_wrap=True, justify="right")
    table.add_column("PROJECT", no_wrap=True, max_width=20)
    table.add_column("AGENT", no_wrap=True)
    table.add_column("SESSION", no_wrap=True)
    table.add_column("TITLE", max_width=70)  # The one column that gives way.
    ids = [row["session"] for row in rows]
    for row in rows:
        mark, label, style = _LOOKS[row["need"] or row["state"]]
        if row["phase"] == "snoozed":
            label, style = "snoozed", "dim"
        elif row["alive"] is False and not row["need"]:
            label = "closed"
        title = Text(plain(row["title"]), no_wrap=True, overflow="ellipsis")
        if row["detail"]:
            title.append("\n" + plain(row["detail"]), "dim")
        age = now - row["since"]
        table.add_row(
            Text(f"{mark} {label}", style),
            Text("<1m" if live and age < 60 else durations.brief(age)),
            Text(wording.project(row["project"]), "bold" if row["need"] else ""),
            Text(plain(row["agent"])),
            Text(plain(_short_id(row["session"], ids)), "dim"),
            title,
            style="dim" if row["state"] == "idle" else None,
        )
    return table


def _short_id(name: str, names: Sequence[str]) -> str:
    """Long enough to type as SESSION. Codex's ids begin with the time, so they can share much."""
    rivals = [other for other in names if other != name and other.startswith(name[:_SHORT_ID])]
    prefixes = (name[:length] for length in range(_SHORT_ID, len(name)))
    return next((p for p in prefixes if not any(rival.startswith(p) for rival in rivals)), name)
